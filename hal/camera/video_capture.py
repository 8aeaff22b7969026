"""A USB camera, read through OpenCV's V4L2 back end."""

import logging
import math
import os
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from transom.hal.camera.base import CameraError
from transom.hal.camera.opencv_logging import silence_opencv_log
from transom.hal.camera.source import FRAME_TIMEOUT_S, CaptureOptions, RawFrame

V4L2_EXPOSURE_MANUAL = 1
V4L2_EXPOSURE_APERTURE_PRIORITY = 3
V4L2_EXPOSURE_UNITS_PER_MS = 10
COLOUR_TEMPERATURES_K = {"incandescent": 2800, "fluorescent": 4000, "daylight": 6000}
# USB 2 carries larger frames at the full rate only as MJPEG.
MAX_UNCOMPRESSED_PIXELS = 640 * 480

os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")
log = logging.getLogger(__name__)


class UsbSource:
    """A `FrameSource` for the V4L2 `device`."""

    remedy = "stop any other program that uses it, reconnect it, or set another `camera.device`"
    is_on_board = False
    can_reconnect_driver = True

    def __init__(self, device: Path, options: CaptureOptions) -> None:
        silence_opencv_log()
        self.name = f"USB camera {device}"
        self._device = device
        self._options = options

    def stream_frames(self) -> Generator[RawFrame, None, None]:
        if not self._device.exists():
            raise CameraError("not found; connect it, and set `camera.device` to its name in /dev/v4l/by-id")
        if not os.access(self._device, os.R_OK | os.W_OK):
            raise CameraError("permission denied; add the user to the group `video`")
        video = cv2.VideoCapture(str(self._device), cv2.CAP_V4L2)
        try:
            if not video.isOpened():
                raise CameraError(f"is busy, or is not a camera; {self.remedy}")
            self._configure_device(video)
            yield from _grab_frames(video)
        finally:
            video.release()

    def _configure_device(self, video: cv2.VideoCapture) -> None:
        options = self._options
        width, height = options.size
        if width * height > MAX_UNCOMPRESSED_PIXELS:
            video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        video.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        video.set(cv2.CAP_PROP_FPS, options.fps)
        # A webcam retains manual settings, so automatic modes are also set explicitly.
        exposure_mode = V4L2_EXPOSURE_MANUAL if options.exposure_ms else V4L2_EXPOSURE_APERTURE_PRIORITY
        video.set(cv2.CAP_PROP_AUTO_EXPOSURE, exposure_mode)
        video.set(cv2.CAP_PROP_AUTO_WB, float(options.white_balance == "auto"))
        if options.exposure_ms:
            exposure = round(options.exposure_ms * V4L2_EXPOSURE_UNITS_PER_MS)
            self._set_control(video, "exposure_ms", cv2.CAP_PROP_EXPOSURE, exposure)
        if options.white_balance in COLOUR_TEMPERATURES_K:
            temperature_k = COLOUR_TEMPERATURES_K[options.white_balance]
            self._set_control(video, "white_balance", cv2.CAP_PROP_WB_TEMPERATURE, temperature_k)

    def _set_control(self, video: cv2.VideoCapture, settings_key: str, control: int, value: int) -> None:
        if not video.set(control, value):
            log.warning("%s rejects `camera.%s`, so that setting has no effect", self.name, settings_key)


def _grab_frames(video: cv2.VideoCapture) -> Generator[RawFrame, None, None]:
    def decode_frame() -> NDArray[Any]:
        is_decoded, image = video.retrieve()
        if not is_decoded:
            raise CameraError("its frames cannot be decoded; check its cable and its video format")
        return image

    # A frame that arrives after the timeout is stale, so it must not count as progress.
    deadline_s = math.inf
    while video.grab() and time.monotonic() < deadline_s:
        yield RawFrame(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, decode_frame)
        deadline_s = time.monotonic() + FRAME_TIMEOUT_S
