import pytest

from tests.support.motion_capture import require_motion_directory
from transom.common.errors import TransomError
from transom.tools.pose.acclaim import read_motion


@pytest.mark.footage
@pytest.mark.parametrize(
    ("truncated_name", "size_bytes", "expected_message"),
    [("02_01.amc", 9000, "02_01.amc"), ("02.asf", 900, "not an Acclaim skeleton")],
)
def test_read_motion_names_truncated_file(tmp_path, truncated_name, size_bytes, expected_message):
    for name in ("02.asf", "02_01.amc"):
        content = (require_motion_directory() / "CMU-02" / name).read_bytes()
        (tmp_path / name).write_bytes(content[:size_bytes] if name == truncated_name else content)
    with pytest.raises(TransomError, match=expected_message):
        read_motion(tmp_path / "02_01.amc", 120)


def test_read_motion_raises_when_skeleton_is_missing(tmp_path):
    (tmp_path / "walk.amc").write_text("")
    with pytest.raises(TransomError, match=r"expected one skeleton.*found 0"):
        read_motion(tmp_path / "walk.amc", 120)
