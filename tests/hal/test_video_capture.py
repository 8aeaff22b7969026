from contextlib import closing
from itertools import islice

import cv2
import pytest

from tests.hal.camera_helpers import wait_for_capture, wait_for_error
from tests.hal.fakes.sources import UsbHarness
from tests.support.commands import build_settings
from transom.appliance.service.camera_factory import open_camera
from transom.hal.camera.source import CaptureOptions
from transom.hal.camera.video_capture import UsbSource
from transom.hal.clock import BootClock


@pytest.fixture
def harness(tmp_path, monkeypatch):
    with UsbHarness(tmp_path, monkeypatch) as running_harness:
        yield running_harness


@pytest.mark.parametrize(
    ("is_present", "expected"), [(False, "not found; connect it"), (True, "is busy, or is not a camera")]
)
def test_real_v4l2_rejects_a_path_that_is_not_a_camera(tmp_path, is_present, expected):
    device = tmp_path / "video0"
    if is_present:
        device.touch()
    settings = build_settings(camera={"source": "usb", "device": device}).camera
    with closing(open_camera(settings, BootClock())) as camera:
        assert expected in str(wait_for_error(camera))


def test_camera_resets_controls_to_automatic_by_default(harness):
    wait_for_capture(harness.open_camera(size=[640, 480], fps=15))
    assert harness.webcam.controls == {
        cv2.CAP_PROP_FRAME_WIDTH: 640,
        cv2.CAP_PROP_FRAME_HEIGHT: 480,
        cv2.CAP_PROP_FPS: 15,
        cv2.CAP_PROP_AUTO_EXPOSURE: 3,
        cv2.CAP_PROP_AUTO_WB: True,
    }


def test_camera_sets_a_control_for_each_manual_setting(harness):
    wait_for_capture(harness.open_camera(size=[1280, 720], exposure_ms=8, white_balance="fluorescent"))
    expected = {
        cv2.CAP_PROP_FOURCC: int.from_bytes(b"MJPG", "little"),
        cv2.CAP_PROP_AUTO_EXPOSURE: 1,
        cv2.CAP_PROP_EXPOSURE: 80,
        cv2.CAP_PROP_AUTO_WB: False,
        cv2.CAP_PROP_WB_TEMPERATURE: 4000,
    }
    assert expected.items() <= harness.webcam.controls.items()


def test_only_a_rejected_control_is_logged(harness, caplog):
    harness.webcam.rejected_controls = {cv2.CAP_PROP_WB_TEMPERATURE}
    wait_for_capture(harness.open_camera(exposure_ms=8, white_balance="fluorescent"))
    assert "rejects `camera.white_balance`" in caplog.text
    assert "exposure_ms" not in caplog.text


def test_stream_ends_when_a_frame_arrives_after_the_timeout(harness, monkeypatch):
    # The fake webcam takes 1/60 s per frame.
    monkeypatch.setattr("transom.hal.camera.video_capture.FRAME_TIMEOUT_S", 0.01)
    source = UsbSource(harness.camera_config["device"], CaptureOptions((160, 120), 15))
    assert len(list(islice(source.stream_frames(), 5))) == 1
