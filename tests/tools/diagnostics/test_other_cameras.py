from pathlib import Path

import pytest

from tests.support.commands import write_config
from transom.appliance.settings.load import load_settings
from transom.common.config.default_paths import find_unit_name
from transom.tools.diagnostics import other_cameras


@pytest.mark.parametrize(("side_id", "expected_statuses"), [("front", ["FAIL"]), ("side", [])])
def test_cameras_with_one_name_both_fail(tmp_path, monkeypatch, side_id, expected_statuses):
    side_directory = tmp_path / "cameras/side"
    side_directory.mkdir(parents=True)
    first_path = write_config(tmp_path, device={"id": "front"})
    side_path = write_config(side_directory, device={"id": side_id})
    monkeypatch.setattr(other_cameras, "DEFAULT_CONFIG_PATH", first_path)
    monkeypatch.setattr(other_cameras, "FURTHER_CAMERAS_DIRECTORY", side_directory.parent)
    for path in (first_path, side_path):
        results = other_cameras.check_other_cameras(load_settings(path), path)
        assert [result.status for result in results] == expected_statuses


@pytest.mark.parametrize(
    ("path", "expected_unit"),
    [("/etc/transom/transom.yaml", "transom"), ("/etc/transom/cameras/side/transom.yaml", "transom@side")],
)
def test_unit_name_follows_the_config_path(path, expected_unit):
    assert find_unit_name(Path(path)) == expected_unit
