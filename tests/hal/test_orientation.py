import cv2
import numpy as np
import pytest

from tests.support.commands import build_settings
from transom.appliance.service.camera_factory import open_camera, open_oriented_recording
from transom.hal.camera.orientation import Orientation
from transom.hal.clock import LockstepClock

IMAGE = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)


def test_apply_rotates_clockwise_before_mirroring():
    image = np.array([[1, 2, 3], [4, 5, 6]], np.uint8)
    assert Orientation(90).apply(image).tolist() == [[4, 1], [5, 2], [6, 3]]
    assert Orientation(90, mirror=True).apply(image).tolist() == [[1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_undo_inverts_apply(rotate, mirror):
    orientation = Orientation(rotate, mirror)
    assert np.array_equal(orientation.undo(orientation.apply(IMAGE)), IMAGE)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
def test_service_and_replay_apply_the_configured_orientation(tmp_path, rotate, mirror):
    cv2.imwrite(str(tmp_path / "1.png"), IMAGE)
    config = {"source": "file", "path": tmp_path, "rotate": rotate, "mirror": mirror}
    settings = build_settings(camera=config).camera
    rotated = np.rot90(IMAGE, -rotate // 90)
    expected = rotated[:, ::-1] if mirror else rotated

    (replayed,) = open_oriented_recording(tmp_path, settings).read_captures(settings.fps)
    assert np.array_equal(replayed.image, expected)
    assert np.array_equal(open_camera(settings, LockstepClock()).read(1).image, expected)
