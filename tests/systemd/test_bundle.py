"""`install.sh --bundle`."""

import io
import tarfile

import pytest

pytestmark = pytest.mark.slow

FILES = {"transom.yaml": "settings", "Café l'été.front door.secret": "password", "ca.crt": "certificate"}


def write_bundle(board, files, prefix=""):
    """Return the path of a bundle of `files`. A content of None makes a symbolic link."""
    path = board.clone / "a:bundle.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        if prefix:
            archive.add(board.clone, arcname=".", recursive=False)
        for name, content in files.items():
            member = tarfile.TarInfo(prefix + name)
            member.mode = 0o4777
            member.size = len(content or "")
            if content is None:
                member.type = tarfile.SYMTYPE
                member.linkname = "transom.yaml"
            archive.addfile(member, io.BytesIO((content or "").encode()))
    return path


@pytest.mark.parametrize("prefix", ["", "./"])
def test_bundle_is_installed_whole_and_private(board, prefix):
    result = board.install_version("first", "--bundle", write_bundle(board, FILES, prefix))
    assert result.returncode == 0, result.stderr
    paths = [path for path in board.config_path.parent.iterdir() if path.name != "state"]
    assert {path.name: path.read_text() for path in paths} == FILES
    assert {path.stat().st_mode & 0o7777 for path in paths} == {0o640}
    assert board.config_path.parent.stat().st_mode & 0o7777 == 0o2750


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"ca.crt": "certificate"}, "contains no transom.yaml"),
        (FILES | {"../passwd": "text"}, "may not write"),
        (FILES | {"state": "text"}, "may not write"),
        (FILES | {"link": None}, "only regular files"),
        ({"transom.yaml": "invalid"}, "does not accept the new settings"),
    ],
)
def test_invalid_bundle_installs_no_settings(board, files, expected_message):
    result = board.install_version("first", "--bundle", write_bundle(board, files))
    assert result.returncode == 1
    assert expected_message in result.stderr
    assert not board.config_path.exists()


def test_truncated_bundle_is_rejected(board):
    path = write_bundle(board, FILES)
    path.write_bytes(path.read_bytes()[:-20])
    assert "cannot read" in board.install_version("first", "--bundle", path).stderr


def test_bundle_is_repeatable_but_does_not_replace_edited_settings(board):
    arguments = ("first", "--bundle", write_bundle(board, FILES))
    assert [board.install_version(*arguments).returncode for _ in range(2)] == [0, 0]
    board.config_path.write_text("edited")
    assert "differs from the bundle's" in board.install_version(*arguments).stderr
    assert board.config_path.read_text() == "edited"
