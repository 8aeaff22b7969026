"""A Jetson CSI camera, read through Argus and GStreamer. PyPI's OpenCV is built without GStreamer."""

import math
from collections.abc import Generator
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.hal.camera.base import CameraError
from transom.hal.camera.source import FIRST_FRAME_TIMEOUT_S, FRAME_TIMEOUT_S, CaptureOptions, RawFrame, Size

WHITE_BALANCE_MODES = {"auto": 1, "incandescent": 2, "fluorescent": 3, "daylight": 5}
ANTIBANDING_MODES_BY_MAINS_HZ = {None: 1, 50: 2, 60: 3}
MIN_EXPOSURE_NS = 34_000
"""nvarguscamerasrc ignores a range that starts lower."""
MAX_AUTO_EXPOSURE_NS = 20_000_000
"""A walker moves 3 cm in this time. Argus would otherwise expose for up to a whole frame."""
BYTES_PER_PIXEL = 4  # BGRx: nvvidconv has no three-byte format.
POLL_INTERVAL_S = 0.1
SETUP_REMEDY = (
    "on a Jetson run systemd/install.sh, elsewhere set `camera.source` to picamera, usb, rtsp or file"
)


def build_argus_pipeline(number: int, sensor_mode: int, options: CaptureOptions) -> str:
    """Return the GStreamer pipeline description for camera `number`.

    `sensor_mode` is explicit because, for a small output size, Argus selects a mode with a cropped view.
    """
    properties = [
        f"sensor-id={number}",
        f"sensor-mode={sensor_mode}",
        f"wbmode={WHITE_BALANCE_MODES[options.white_balance]}",
        f"aeantibanding={ANTIBANDING_MODES_BY_MAINS_HZ[options.mains_hz]}",
    ]
    if options.exposure_ms:
        exposure_ns = round(options.exposure_ms * 1e6)
        properties.append(f'exposuretimerange="{exposure_ns} {exposure_ns}"')
    else:
        properties.append(f'exposuretimerange="{MIN_EXPOSURE_NS} {MAX_AUTO_EXPOSURE_NS}"')
    if options.gain:
        properties.append(f'gainrange="{options.gain:g} {options.gain:g}" ispdigitalgainrange="1 1"')
    width, height = options.size
    size_caps = f"width={width},height={height}"
    return (
        f"nvarguscamerasrc {' '.join(properties)}"
        f" ! video/x-raw(memory:NVMM),format=NV12,{size_caps},framerate={math.ceil(options.fps)}/1"
        f" ! nvvidconv ! video/x-raw,format=BGRx,{size_caps}"
        " ! appsink name=sink max-buffers=1 drop=true sync=false"
    )


def load_gstreamer() -> Any:
    """Return the initialized `Gst` module, or raise `CameraError`."""
    try:
        import gi

        gi.require_version("Gst", "1.0")
        from gi.repository import Gst
    except (ImportError, ValueError) as error:
        raise CameraError(f"cannot import GStreamer ({error}); {SETUP_REMEDY}") from None
    Gst.init([])
    return Gst


class JetsonSource:
    """A `FrameSource` for a pipeline `description` whose appsink, `sink`, delivers BGRx frames of `size`."""

    remedy = (
        "keep `camera.fps` within the sensor mode's rate, restart nvargus-daemon, "
        "or power off and reseat the ribbon cable"
    )
    is_on_board = True
    can_reconnect_driver = False  # The plug-in connects to Argus once, when it is loaded.

    def __init__(self, number: int, description: str, size: Size) -> None:
        self.name = f"Jetson camera {number}"
        self._gst = load_gstreamer()
        self._description = description
        self._size = size
        self._parse_pipeline()  # Reports a missing plug-in at start-up.

    def stream_frames(self) -> Generator[RawFrame, None, None]:
        pipeline = self._parse_pipeline()
        try:
            pipeline.set_state(self._gst.State.PLAYING)
            timeout_s = FIRST_FRAME_TIMEOUT_S
            while (sample := self._pull_sample(pipeline, timeout_s)) is not None:
                buffer = sample.get_buffer()
                timestamp_s = (pipeline.get_base_time() + buffer.pts) / 1e9
                yield RawFrame(timestamp_s, partial(self._copy_image, buffer))
                timeout_s = FRAME_TIMEOUT_S
        finally:
            pipeline.set_state(self._gst.State.NULL)

    def _parse_pipeline(self) -> Any:
        from gi.repository import GLib

        try:
            return self._gst.parse_launch_full(self._description, None, self._gst.ParseFlags.FATAL_ERRORS)
        except GLib.Error as error:
            raise CameraError(f"GStreamer cannot open the camera ({error.message}); {SETUP_REMEDY}") from None

    def _pull_sample(self, pipeline: Any, timeout_s: float) -> Any:
        """Return the next sample, or None after `timeout_s`. Polls, because errors do not wake the sink."""
        sink = pipeline.get_by_name("sink")
        bus = pipeline.get_bus()
        for _ in range(math.ceil(timeout_s / POLL_INTERVAL_S)):
            sample = sink.emit("try-pull-sample", round(POLL_INTERVAL_S * 1e9))
            # This also discards all other messages, which would accumulate on the bus.
            error_message = bus.pop_filtered(self._gst.MessageType.ERROR)
            if error_message:
                error, _ = error_message.parse_error()
                raise CameraError(f"{error.message.rstrip('.')}; {self.remedy}")
            if sample is not None:
                return sample
        return None

    def _copy_image(self, buffer: Any) -> NDArray[Any]:
        width, height = self._size
        padded_rows = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8).reshape(height, -1)
        pixels = padded_rows[:, : width * BYTES_PER_PIXEL].reshape(height, width, BYTES_PER_PIXEL)
        return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)
