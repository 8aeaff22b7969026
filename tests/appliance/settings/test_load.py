import re

import numpy as np
import pytest

from transom.appliance.settings.load import load_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.common.errors import SettingsError

VALID_CONFIG = """\
device: {site: high-street, id: front-door, timezone: Europe/Berlin}
scene:
  shoulder_width: 0.12
lines:
  door:
    points: [[0, 0.5], [1, 0.5]]
    inside: [0.5, 0.2]
detector: {method: gaussian-mixture, shadows: true}
budget:
  latency_ms: 50
"""


@pytest.fixture
def load_content(tmp_path):
    def write_and_load(content):
        path = tmp_path / "site.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_settings(path, SERVICE_REQUIREMENTS)

    return write_and_load


@pytest.mark.parametrize(
    ("original", "replacement"),
    [
        ("\n", "\r\n"),
        ("\n", "\t\n\t\n"),
        (": ", ":\t"),
        ("  ", "\u00a0\u00a0"),
        ("0.12", ".12"),
        ("0.12", "0,12"),
        ("0.12", "12e-2"),
        ("0.12", "\u201c0.12\u201d"),
        ("50", "050"),
        ("true", "YES"),
        ("shoulder_width", "Shoulder-Width"),
        ("gaussian-mixture", "Gaussian_Mixture"),
        ("Europe/Berlin", "europe/berlin"),
        ("{method: gaussian-mixture, shadows: true}", "gaussian-mixture"),
        ("device:", "---\n# Front door\ndevice:"),
        ("budget:", "mqtt:\nzones:\nbudget:"),
    ],
)
def test_equivalent_spelling_gives_equal_settings(load_content, original, replacement):
    assert load_content(VALID_CONFIG.replace(original, replacement)) == load_content(VALID_CONFIG)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encoding_gives_equal_settings(load_content, encoding):
    assert load_content(VALID_CONFIG.encode(encoding)) == load_content(VALID_CONFIG)


@pytest.mark.parametrize("name", ["no", "010", "1.10", "2024-13-01", "null", "Tür 1", "मुख्य"])
def test_line_name_is_not_reinterpreted(load_content, name):
    assert list(load_content(VALID_CONFIG.replace("  door:", f"  {name}:")).lines) == [name]


@pytest.mark.parametrize(
    ("original", "replacement", "expected_pattern"),
    [
        (
            "shoulder_width",
            "sholder_width",
            r":3: scene.sholder_width: unknown key; did you mean `shoulder_w",
        ),
        ("budget:", "scene:", r":9: scene: already given on line 2"),
        ("50", "-1", r":10: budget.latency_ms: is -1, and must be at least 1"),
        ("50", "50ms", r":10: budget.latency_ms: `50ms` is not a number"),
        ("50", ".nan", r":10: budget.latency_ms: `.nan` is not a number"),
        ("50", "1,000", r":10: budget.latency_ms: `1,000` is not a number"),
        ("50", "", r":10: budget.latency_ms: has no value"),
        ("0.12", "40", r":3: scene.shoulder_width: is 40.*fractions.*not pixels"),
        ("[1, 0.5]", "[640, 0.5]", r":6: lines.door.points\[1\]\[0\]: is 640.*not pixels"),
        ("[1, 0.5]", "[0, 0.5]", r":6: lines.door.points: the line has no length"),
        ("[1, 0.5]]", "[1, 0.5], [1, 0.9], [0.2, 0.3]]", r":6: lines.door.points: the line crosses itself"),
        ("[0.5, 0.2]", "[0.3, 0.5]", r":7: lines.door.inside: .*lies on the line"),
        ("[0.5, 0.2]", "[0,5, 0,2]", r":7: lines.door.inside: has 4 values; give 2, with a point"),
        ("    inside: [0.5, 0.2]\n", "", r":5: lines.door.inside: is missing"),
        ("  door:", "  a/b:", r":5: lines.a/b: 'a/b' cannot be used"),
        ("high-street", "'#'", r":1: device.site: '#' cannot be used"),
        ("Europe/Berlin", "Berlin", r":1: device.timezone: .*like Europe/Berlin"),
        ("gaussian-mixture", "gausian-mixture", r":8: detector.method: .*did you mean `gaussian-mixture`"),
        ("shadows: true", "shadow: true", r":8: detector.shadow: unknown key; did you mean `shadows`"),
        ("latency_ms: 50", "memory_mb: 100", r":10: budget.memory_mb: is 100, and these settings need \d+"),
        ("  shoulder", "\tshoulder", r":3: .*indented with a tab"),
        ("width: 0.12", "width:0.12", r":2: scene: .*space after the colon"),
        ("[1, 0.5]]", "[1, 0.5]", r":6: .*bracket"),
        ("shoulder_width: 0.12", "lens: 90", r":3: scene.lens: add `height_m`"),
        ("device:", "```yaml\ndevice:", r":1: .*Markdown code fence"),
        ("budget:", "---\nbudget:", r":10: a second document"),
        (VALID_CONFIG, "# nothing\n", r":1: the file is empty"),
    ],
)
def test_error_names_file_line_key_fix(load_content, original, replacement, expected_pattern):
    with pytest.raises(SettingsError, match=rf"site\.yaml{expected_pattern}"):
        load_content(VALID_CONFIG.replace(original, replacement))


def test_all_errors_are_reported_in_line_order(load_content):
    with pytest.raises(SettingsError) as raised:
        load_content(VALID_CONFIG.replace("0.12", "40").replace("50", "fast").replace("site:", "sight:"))
    assert re.findall(r"yaml:(\d+)", str(raised.value)) == ["1", "3", "10"]


def test_latin1_file_is_rejected_with_line_number(load_content):
    with pytest.raises(SettingsError, match=r":5: not UTF-8"):
        load_content(VALID_CONFIG.replace("  door", "  tür").encode("latin-1"))


@pytest.mark.parametrize(
    "content",
    [
        "scene: " + "[" * 100_000,
        "scene: &a [*a]",
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
        "#" * 300_000,
    ],
    ids=["deep", "recursive", "exponential", "large"],
)
def test_file_over_size_limits_is_rejected(load_content, content):
    with pytest.raises(SettingsError, match=r"levels|larger than"):
        load_content(content)


def test_relative_paths_resolve_against_config_directory(load_content, tmp_path):
    settings = load_content(VALID_CONFIG + "camera: {source: file, path: clips/a.mp4}\n")
    assert (settings.camera.path, settings.state_dir) == (tmp_path / "clips/a.mp4", tmp_path / "state")


def test_settings_are_immutable(load_content):
    with pytest.raises(AttributeError):
        load_content(VALID_CONFIG).budget.latency_ms = 1


@pytest.mark.slow
def test_random_typos_give_settings_or_error_with_line_number(load_content):
    rng = np.random.default_rng(0)
    inserted_bytes = list(b" \t\n:,-[]{}#&*!?|'\"%0e.\0\xe9")
    messages = []
    for _ in range(400):
        content = bytearray(VALID_CONFIG.encode())
        for index in rng.integers(0, len(content) - 8, 2):
            content[index : index + rng.integers(3)] = [rng.choice(inserted_bytes)]
        try:
            load_content(bytes(content))
        except SettingsError as error:
            messages.append(str(error))
    assert len(messages) > 200
    assert all(re.match(r".*site\.yaml:\d+: ", message) for message in messages)
