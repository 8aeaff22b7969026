import cv2
import numpy as np
import pytest

from tests.support.commands import DOOR, build_settings, write_config
from transom.tools.commissioning.snapshot import MARKER_COLOUR, draw_overlay


def test_person_marker_has_configured_shoulder_width():
    settings = build_settings(scene={"shoulder_width": 0.12}, lines={"door": DOOR})
    overlay = draw_overlay(np.zeros((480, 640), np.uint8), settings)
    marker_columns = np.flatnonzero((overlay[234] == MARKER_COLOUR).all(axis=1))
    assert np.ptp(marker_columns) == pytest.approx(0.12 * 640, abs=3)


def test_snapshot_opens_camera_when_service_is_stopped(tmp_path, run_command):
    frame_directory = tmp_path / "frames"
    frame_directory.mkdir()
    cv2.imwrite(str(frame_directory / "0.bmp"), np.zeros((48, 64, 3), np.uint8))
    config_path = write_config(tmp_path, camera={"source": "file", "path": frame_directory})
    assert run_command("snapshot", tmp_path / "view.PNG", "--config", config_path).exit_status == 0
    assert (tmp_path / "view.PNG").read_bytes().startswith(b"\x89PNG")
