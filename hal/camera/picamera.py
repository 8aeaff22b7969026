"""A Raspberry Pi camera module, read through picamera2."""

import atexit
import logging
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from numpy.typing import NDArray

from transom.hal.camera.base import CameraError
from transom.hal.camera.source import (
    FIRST_FRAME_TIMEOUT_S,
    FRAME_TIMEOUT_S,
    CaptureOptions,
    RawFrame,
    fit_size,
)

BGR_FORMAT = "RGB888"  # libcamera names the bytes from last to first.
BUFFER_COUNT = 4
# A mode with this fraction of the largest sensor area has the full view. Binning can lose a few rows.
MIN_FULL_VIEW_FRACTION = 0.99
AWB_MODES = {"incandescent": 1, "fluorescent": 3, "daylight": 5}
FLICKER_MODE_MANUAL = 1
EXPOSURE_MODE_SHORT = 1
"""Raises the gain before the exposure time. The default mode reaches 60 ms indoors, which blurs walkers."""
AWB_SETTLING_FRAME_COUNT = 60

SensorMode = dict[str, Any]
log = logging.getLogger(__name__)


def select_full_view_mode(modes: list[SensorMode], options: CaptureOptions) -> SensorMode:
    """Return the smallest mode with the full field of view that best meets `options.fps` and `options.size`.

    For a small output size, libcamera itself would select a mode that shows only the centre.

    Raises:
        CameraError: `modes` has no raw sensor mode, as for a USB camera.
    """

    def compute_area(mode: SensorMode) -> int:
        _, _, width, height = mode["crop_limits"]
        return int(width * height)

    def compute_sort_key(mode: SensorMode) -> tuple[float, ...]:
        width = mode["size"][0]
        fps_deficit = max(options.fps - mode["fps"], 0)
        width_deficit = max(options.size[0] - width, 0)
        return fps_deficit, width_deficit, width, -mode["bit_depth"]

    raw_modes = [mode for mode in modes if "crop_limits" in mode]
    if not raw_modes:
        raise CameraError("not a camera module; for a webcam, set `camera.source: usb`")
    min_area = MIN_FULL_VIEW_FRACTION * max(map(compute_area, raw_modes))
    return min((mode for mode in raw_modes if compute_area(mode) >= min_area), key=compute_sort_key)


class PiSource:
    """A `FrameSource` for camera module `number`, focused at `focus_m` metres if it has a focus motor."""

    remedy = "stop any other program that uses it, or power off and reseat both ends of its ribbon cable"
    is_on_board = True
    can_reconnect_driver = True

    def __init__(self, number: int, options: CaptureOptions, focus_m: float) -> None:
        try:
            import picamera2
        except (ImportError, ValueError) as error:  # An incompatible NumPy causes the ValueError.
            raise CameraError(
                f"cannot import picamera2 ({error}); on a Raspberry Pi run systemd/install.sh, "
                "elsewhere set `camera.source` to usb, rtsp or file"
            ) from None
        self.name = f"Pi camera {number}"
        self._picamera2 = picamera2
        self._number = number
        self._options = options
        self._focus_m = focus_m
        self._sensor_mode: SensorMode | None = None

    def stream_frames(self) -> Generator[RawFrame, None, None]:
        if self._number >= len(self._picamera2.Picamera2.global_camera_info()):
            raise CameraError("not found; power off, reseat its ribbon cable, and see `rpicam-hello --list`")
        camera = self._picamera2.Picamera2(self._number)
        atexit.unregister(camera.close)  # With a hung driver, it would block the process from exiting.
        try:
            self._start_camera(camera)
            timeout_s = FIRST_FRAME_TIMEOUT_S
            with suppress(self._picamera2.TimeoutError):
                for frame_index in count():
                    with camera.captured_request(wait=timeout_s) as request:
                        metadata = request.get_metadata()
                        if frame_index == AWB_SETTLING_FRAME_COUNT:
                            self._lock_white_balance(camera, metadata)
                        yield RawFrame(metadata["SensorTimestamp"] / 1e9, partial(self._copy_image, request))
                    timeout_s = FRAME_TIMEOUT_S
        finally:
            camera.cancel_all_and_flush()  # Otherwise `close` blocks behind a capture that timed out.
            camera.close()

    def _start_camera(self, camera: Any) -> None:
        # The mode is cached because `sensor_modes` configures each mode in turn, which is slow.
        if self._sensor_mode is None:
            self._sensor_mode = select_full_view_mode(camera.sensor_modes, self._options)
        mode = self._sensor_mode
        # An aspect ratio other than the sensor's would crop the view.
        output_size = fit_size(mode["size"], self._options.size)
        configuration = camera.create_video_configuration(
            main={"size": output_size, "format": BGR_FORMAT},
            raw=None,
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            buffer_count=BUFFER_COUNT,
        )
        camera.configure(configuration)
        camera.set_controls(self._build_controls(set(camera.camera_controls)))
        camera.start()
        log.info("%s: sensor mode %dx%d, sensor area %s", self.name, *mode["size"], mode["crop_limits"])

    def _build_controls(self, supported_names: set[str]) -> dict[str, Any]:
        options = self._options
        frame_period_us = round(1e6 / options.fps)
        controls: dict[str, Any] = {"FrameDurationLimits": (frame_period_us, frame_period_us)}
        if options.exposure_ms:
            controls["ExposureTime"] = round(options.exposure_ms * 1000)
        else:
            controls["AeExposureMode"] = EXPOSURE_MODE_SHORT
        if options.gain:
            controls["AnalogueGain"] = options.gain
        if options.white_balance in AWB_MODES:
            controls["AwbMode"] = AWB_MODES[options.white_balance]
        if options.mains_hz:
            controls["AeFlickerMode"] = FLICKER_MODE_MANUAL
            # Lamps flicker at twice the mains frequency.
            controls["AeFlickerPeriod"] = round(1e6 / options.mains_hz / 2)
        if "LensPosition" in supported_names:
            controls["LensPosition"] = 1 / self._focus_m
        for name in sorted(controls.keys() - supported_names):
            log.warning("%s has no %s control, so that setting has no effect", self.name, name)
        return {name: value for name, value in controls.items() if name in supported_names}

    def _lock_white_balance(self, camera: Any, metadata: dict[str, Any]) -> None:
        """Fix the current gains, because an `AwbMode` only narrows the range in which they vary."""
        is_supported = "ColourGains" in metadata and "ColourGains" in camera.camera_controls
        if self._options.white_balance in AWB_MODES and is_supported:
            camera.set_controls({"AwbEnable": False, "ColourGains": metadata["ColourGains"]})

    def _copy_image(self, request: Any) -> NDArray[Any]:
        """Copy the image out of the padded buffer, which returns to the driver with `request`."""
        with self._picamera2.MappedArray(request, "main", write=False) as mapped:
            image: NDArray[Any] = mapped.array.copy()
        return image
