"""Checks of the camera's image and frame rate."""

from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from transom.algorithms.types import Image
from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.control.trial import has_recent_frame
from transom.appliance.service.camera_factory import open_camera
from transom.appliance.settings.camera import CameraSettings
from transom.hal.camera.base import CameraError, EndOfRecordingError
from transom.hal.clock import BootClock
from transom.tools.commissioning.status import has_frame_rate
from transom.tools.diagnostics.result import CheckResult

SAMPLE_DURATION_S = 2.0
READ_TIMEOUT_S = 0.1
MIN_FPS = 5
MIN_MEAN_LEVEL = 12
MIN_LEVEL_STD = 3
"""An image whose channels all have a lower standard deviation is blank."""


class _CameraSample(NamedTuple):
    first_image: Image
    last_image: Image
    fps: float


def check_camera_via_service(status: ServiceStatus) -> CheckResult:
    """Check the camera from the status of the service that has it open."""
    if not has_recent_frame(status):
        remedy = "see its report above, or `journalctl -u transom`"
        return CheckResult("FAIL", "camera", f"the service receives no frames; {remedy}")
    state = status.health.get("camera", "starting")
    if state in ("starting", "ok") and not status.has_usable_image:
        return CheckResult(
            "FAIL", "camera", "has delivered no usable image; inspect it with `transom snapshot`"
        )
    if state == "starting" or (state == "ok" and not has_frame_rate(status)):
        return CheckResult("ok", "camera", "the service has received its first frames")
    if state != "ok":
        return CheckResult("FAIL", "camera", f"is {state}; inspect it with `transom snapshot`")
    return _check_frame_rate("in use by the service", status.health["fps"])


def check_camera_directly(settings: CameraSettings) -> CheckResult:
    """Open the camera, and check `SAMPLE_DURATION_S` of its frames."""
    try:
        sample = _sample_camera(settings)
    except CameraError as error:
        return CheckResult("FAIL", "camera", str(error))
    if sample is None:
        return CheckResult("FAIL", "camera", "the file has fewer than 2 frames; set another `camera.path`")
    image = sample.last_image
    if image.mean() < MIN_MEAN_LEVEL or image.std(axis=(0, 1)).max() < MIN_LEVEL_STD:
        return CheckResult("FAIL", "camera", "its image is dark or blank; uncover the lens, or add light")
    height, width = image.shape[:2]
    summary = f"{settings.source}, {width}x{height}"
    if settings.source != "file" and np.array_equal(sample.first_image, image):
        return CheckResult(
            "warn", "camera", f"{summary}, but the image does not change; wave at it, and try again"
        )
    return _check_frame_rate(summary, sample.fps)


def _sample_camera(settings: CameraSettings) -> _CameraSample | None:
    """Return None if the source ends before its second frame."""
    timestamps: list[float] = []
    first_image = None
    with closing(open_camera(settings, BootClock())) as camera, suppress(EndOfRecordingError):
        while len(timestamps) < 2 or timestamps[-1] - timestamps[0] < SAMPLE_DURATION_S:
            capture = camera.read(READ_TIMEOUT_S)
            if capture is None:
                continue
            timestamps.append(capture.t)
            last_image = capture.image.copy()
            if first_image is None:
                first_image = last_image
    if first_image is None or len(timestamps) < 2:
        return None
    return _CameraSample(first_image, last_image, (len(timestamps) - 1) / (timestamps[-1] - timestamps[0]))


def _check_frame_rate(description: str, fps: float) -> CheckResult:
    summary = f"{description}, {fps:.1f} frames a second"
    if round(fps) >= MIN_FPS:
        return CheckResult("ok", "camera", summary)
    remedy = "raise `camera.fps`, add light, or lower `camera.size`"
    return CheckResult("warn", "camera", f"{summary}, and counting needs {MIN_FPS}; {remedy}")
