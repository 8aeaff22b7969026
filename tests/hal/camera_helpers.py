"""Polling of a camera in tests."""

from transom.benchmarks.waiting import wait_until
from transom.hal.camera.base import CameraError

POLL_INTERVAL_S = 0.005


def wait_for_capture(camera):
    """Return the next frame, ignoring errors before it."""

    def read_capture():
        try:
            return camera.read(0.05)
        except CameraError:
            return None

    return wait_until(read_capture, interval_s=POLL_INTERVAL_S)


def wait_for_error(camera, error_type=CameraError, containing=""):
    """Return the next `error_type` that `camera.read` raises with `containing` in its message."""

    def read_error():
        try:
            camera.read(0.1)
        except CameraError as error:
            if isinstance(error, error_type) and containing in str(error):
                return error
        return None

    return wait_until(read_error, interval_s=POLL_INTERVAL_S)
