"""What `transom apply` prints and rejects when a draft changes or omits keys."""

import io
import re

import pytest
import yaml

from tests.support.commands import DOOR, write_config
from transom.appliance.settings.load import load_settings

TRIANGLE = [[0.6, 0.1], [0.9, 0.1], [0.9, 0.4]]
OMISSIONS = [
    # The path of the mapping, the keys that the draft repeats, the omitted key, and its configured value.
    (["camera"], {"fps": 10}, "rotate", 180),
    (["camera"], {"fps": 10}, "mirror", True),
    (["device"], {"site": "shop"}, "timezone", "Europe/Berlin"),
    (["scene"], {"shoulder_width": 0.2}, "ignore", [TRIANGLE]),
    (["lines", "Front Door"], DOOR, "count", "visits"),
    (["zones", "till"], {"points": TRIANGLE}, "kind", "staff"),
    (["zones", "till"], {"points": TRIANGLE}, "min_stay_s", 5),
    (["occupancy", "shop"], {"capacity": 5}, "lines", ["door"]),
    (["occupancy", "shop"], {"capacity": 5}, "reversed", ["door"]),
    (["occupancy", "shop"], {"capacity": 5}, "reset_at", "22:30"),
]
parametrize_omissions = pytest.mark.parametrize(
    ("path", "other_keys", "key", "value"), OMISSIONS, ids=[key for _, _, key, _ in OMISSIONS]
)


def nest(path, value):
    for name in reversed(path):
        value = {name: value}
    return value


@pytest.fixture
def apply_draft(tmp_path, run_command):
    def apply(config_path, sections, *options):
        (tmp_path / "draft.yaml").write_text(yaml.safe_dump(sections))
        return run_command("apply", tmp_path / "draft.yaml", "--config", config_path, *options)

    return apply


@parametrize_omissions
def test_draft_that_omits_count_affecting_key_is_rejected(
    tmp_path, apply_draft, path, other_keys, key, value
):
    config_path = write_config(tmp_path, **nest(path, other_keys | {key: value}))
    original_content = config_path.read_bytes()
    result = apply_draft(config_path, nest(path, other_keys))
    assert result.exit_status == 2
    assert f"draft.yaml: {'.'.join(path)}.{key}: the draft omits it" in result.stderr
    assert config_path.read_bytes() == original_content


@parametrize_omissions
def test_both_suggested_fixes_for_omitted_key_work(tmp_path, apply_draft, path, other_keys, key, value):
    default_settings = load_settings(write_config(tmp_path, **nest(path, other_keys)))
    config_path = write_config(tmp_path, **nest(path, other_keys | {key: value}))
    original_settings = load_settings(config_path)
    keep_fix, reset_fix = re.findall("`(.*?)`", apply_draft(config_path, nest(path, other_keys)).stderr)
    for fix, expected_settings in ((keep_fix, original_settings), (reset_fix, default_settings)):
        assert apply_draft(config_path, nest(path, other_keys | yaml.safe_load(fix))).exit_status == 0
        assert load_settings(config_path) == expected_settings


def test_blank_section_resets_rotation(tmp_path, apply_draft):
    result = apply_draft(write_config(tmp_path, camera={"rotate": 180}), {"camera": None})
    assert result.stdout.splitlines()[1:] == ["  camera.rotate: 180 -> 0"]


def test_whole_draft_resets_rotation(tmp_path, apply_draft):
    sections = {"scene": {"shoulder_width": 0.12}, "lines": {"door": DOOR}, "camera": {"fps": 15}}
    result = apply_draft(write_config(tmp_path, camera={"rotate": 180}), sections, "--whole")
    assert result.stdout.splitlines()[1:] == ["  camera.rotate: 180 -> 0"]


def test_every_change_is_printed_including_omitted_keys(tmp_path, apply_draft):
    config_path = write_config(
        tmp_path,
        camera={"fps": 10, "mains_hz": 50},
        lines={"door": DOOR, "back": DOOR},
        detector={"method": "centre-net", "threshold": 0.25},
    )
    draft = {
        "camera": {"size": [320, 240]},
        "lines": {"door": DOOR | {"one_way": "in"}, "side": DOOR},
        "detector": {"threshold": 0.75},
        "mqtt": {"url": "mqtt://localhost"},
    }
    assert apply_draft(config_path, draft).stdout.splitlines()[1:] == [
        "  camera.fps: 10.0 -> 15",
        "  camera.size: [640, 480] -> [320, 240]",
        "  camera.mains_hz: removed",
        '  lines.door.one_way: unset -> "in"',
        "  lines.back: removed",
        "  lines.side: added",
        "  detector.threshold: 0.25 -> 0.75",
        "  mqtt: added",
    ]


def test_changed_camera_url_is_printed_without_password(tmp_path, apply_draft):
    config_path = write_config(tmp_path, camera={"source": "rtsp", "url": "rtsp://a:s3cr3t@door.test"})
    result = apply_draft(config_path, {"camera": {"source": "rtsp", "url": "rtsp://a:s3cr3t2@door.test"}})
    assert result.stdout.splitlines()[1:] == ["  camera.url: changed"]


def test_merge_from_standard_input_keeps_omitted_keys(tmp_path, run_command, monkeypatch):
    config_path = write_config(tmp_path, camera={"source": "usb", "rotate": 180})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"camera: {fps: 10}")))
    result = run_command("apply", "-", "--merge", "--config", config_path)
    assert result.stdout.splitlines()[1:] == ["  camera.fps: 15 -> 10.0"]
    camera = load_settings(config_path).camera
    assert (camera.source, camera.rotate, camera.fps) == ("usb", 180, 10)


def test_dry_run_prints_difference_and_writes_nothing(tmp_path, apply_draft):
    config_path = write_config(tmp_path)
    original_content = config_path.read_bytes()
    result = apply_draft(config_path, {"counts": {"interval_s": 300}}, "--dry-run")
    assert result.stdout == "  counts.interval_s: 60 -> 300\n"
    assert config_path.read_bytes() == original_content


def test_rollback_restores_earlier_settings_but_keeps_image_ban(tmp_path, apply_draft, run_command):
    config_path = write_config(tmp_path)
    assert "no change to roll back" in run_command("apply", "--rollback", "--config", config_path).stderr
    apply_draft(config_path, {"counts": {"interval_s": 300}, "privacy": {"forbid_images": True}})
    result = run_command("apply", "--rollback", "--config", config_path)
    assert result.stdout.splitlines()[1:] == ["  counts.interval_s: 300 -> 60"]
    assert load_settings(config_path).privacy.forbid_images
