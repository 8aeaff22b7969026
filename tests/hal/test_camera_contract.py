"""The behaviour that all camera sources share."""

import threading
import time
from typing import get_args

import numpy as np
import pytest

from tests.hal.camera_helpers import wait_for_capture, wait_for_error
from tests.hal.fakes.images import BAR_COLOURS, read_bar_colours
from tests.hal.fakes.sources import FPS, HARNESSES
from transom.appliance.settings.camera import CameraSettings
from transom.benchmarks.waiting import wait_until
from transom.hal.camera.base import CameraError

pytestmark = pytest.mark.slow

LIVE_SOURCES = [
    "picamera",
    "usb",
    pytest.param("jetson", marks=pytest.mark.camera),
    pytest.param("rtsp", marks=pytest.mark.camera),
]
ALL_SOURCES = ["file", *LIVE_SOURCES]


@pytest.fixture
def harness(source, tmp_path, monkeypatch):
    with HARNESSES[source](tmp_path, monkeypatch) as running_harness:
        yield running_harness


@pytest.fixture(scope="module", params=ALL_SOURCES)
def captures(request, tmp_path_factory):
    """Ten consecutive frames of each source."""
    directory = tmp_path_factory.mktemp("camera")
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        HARNESSES[request.param](directory, monkeypatch) as harness,
    ):
        camera = harness.open_camera()
        return [wait_for_capture(camera) for _ in range(10)]


def test_every_source_has_a_harness():
    source_type, *_ = get_args(CameraSettings.__annotations__["source"])
    assert set(get_args(source_type)) == set(HARNESSES)


def test_images_are_contiguous_uint8_of_one_size_within_camera_size(captures):
    ((height, width, _),) = {capture.image.shape for capture in captures}
    assert width <= 162
    assert height <= 122
    for capture in captures:
        assert capture.image.dtype == np.uint8
        assert capture.image.flags.c_contiguous


def test_images_are_bgr(captures):
    for capture in captures:
        assert read_bar_colours(capture.image[len(capture.image) // 2]) == BAR_COLOURS


def test_capture_time_is_within_one_second_before_arrival(captures):
    for capture in captures:
        assert 0 <= capture.arrival_time_s - capture.t <= 1


def test_capture_times_increase_at_no_more_than_camera_fps(captures):
    times = [capture.t for capture in captures]
    assert min(np.diff(times)) > 0
    assert times[-1] - times[0] > (len(times) - 2) / FPS


@pytest.mark.parametrize("source", ALL_SOURCES)
def test_read_returns_newest_frame_after_a_pause(harness):
    camera = harness.open_camera()
    for _ in range(3):
        wait_for_capture(camera)
    dropped_before = camera.dropped_frames
    pause_start_s = time.monotonic()
    time.sleep(8 / FPS)
    assert pause_start_s < wait_for_capture(camera).arrival_time_s <= time.monotonic()
    assert camera.dropped_frames > dropped_before


@pytest.mark.parametrize("source", ALL_SOURCES)
def test_rotate_setting_rotates_images(harness):
    image = wait_for_capture(harness.open_camera(rotate=270)).image
    height, width, _ = image.shape
    assert height > width
    assert read_bar_colours(image[::-1, width // 2]) == BAR_COLOURS


@pytest.mark.parametrize("source", ALL_SOURCES)
def test_close_ends_capture_thread(harness):
    camera = harness.open_camera()
    wait_for_capture(camera)
    camera.close()
    wait_until(lambda: all(thread.name != "camera" for thread in threading.enumerate()))


@pytest.mark.parametrize("source", LIVE_SOURCES)
def test_read_raises_until_disconnected_camera_returns(harness):
    harness.disconnect()
    camera = harness.open_camera()
    wait_for_error(camera)
    harness.connect()
    capture_before = wait_for_capture(camera)

    harness.disconnect()
    assert "\n" not in str(wait_for_error(camera, containing="; "))
    for _ in range(3):
        with pytest.raises(CameraError):
            camera.read(0.01)

    harness.connect()
    capture_after = wait_for_capture(camera)
    assert capture_after.t > capture_before.t
    assert capture_after.image.shape == capture_before.image.shape
    camera.read(0)  # No longer raises.
