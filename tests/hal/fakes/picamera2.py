"""A fake of the picamera2 package. test_picamera.py compares its signatures with the real ones.

It has the constraints of the real package: rows are padded, buffers are reused, controls must be advertised
and of the right type, and `close` blocks behind a capture that timed out. Where the real package's source is
installed, its own code checks the stream's configuration.
"""

import ast
import runpy
import time
from concurrent.futures import TimeoutError
from contextlib import contextmanager
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import SimpleNamespace
from typing import ClassVar

import numpy as np

from tests.hal.fakes.images import draw_colour_bars

ROW_ALIGNMENT = 64
# tests/hal/virtual_camera/checks.py compares these with libcamera's. A tuple is an array of that length.
CONTROL_TYPES = {
    "AeExposureMode": int,
    "AeFlickerMode": int,
    "AeFlickerPeriod": int,
    "AnalogueGain": float,
    "AwbEnable": bool,
    "AwbMode": int,
    "ColourGains": (float, float),
    "ExposureTime": int,
    "FrameDurationLimits": (int, int),
    "LensPosition": float,
}
DEFAULT_CONTROLS = CONTROL_TYPES.keys() - {"LensPosition"}
COLOUR_GAINS = (1.5, 2.25)


@cache
def load_stream_config_check():
    """Return the real `Picamera2.check_stream_config`, or None. Importing it would need libcamera."""
    spec = PathFinder.find_spec("picamera2")
    if spec is None:
        return None
    source_path = Path(spec.origin).with_name("picamera2.py")
    nodes = ast.walk(ast.parse(source_path.read_text()))
    function = next(node for node in nodes if getattr(node, "name", None) == "check_stream_config")
    namespace = {"formats": SimpleNamespace(**runpy.run_path(source_path.with_name("formats.py")))}
    exec(compile(ast.Module([function], []), source_path, "exec"), namespace)
    return namespace["check_stream_config"]


def has_control_type(value, control_type):
    if isinstance(control_type, tuple):
        return len(value) == len(control_type) and all(map(has_control_type, value, control_type))
    return isinstance(value, int | control_type)


def make_mode(size, bit_depth, fps, crop_limits):
    return {"size": size, "bit_depth": bit_depth, "fps": fps, "crop_limits": crop_limits}


# As `rpicam-hello --list-cameras` lists them.
IMX219 = [
    make_mode(size, bit_depth, fps, crop)
    for bit_depth in (8, 10)
    for size, fps, crop in [
        ((640, 480), 206.65, (1000, 752, 1280, 960)),
        ((1640, 1232), 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 21.19, (0, 0, 3280, 2464)),
    ]
]
IMX708 = [
    make_mode((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
    make_mode((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
    make_mode((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
]
IMX477 = [
    make_mode((1332, 990), 10, 120.05, (696, 528, 2664, 1980)),
    make_mode((2028, 1080), 12, 50.03, (0, 440, 4056, 2160)),
    make_mode((2028, 1520), 12, 40.01, (0, 0, 4056, 3040)),
    make_mode((4056, 3040), 12, 10.0, (0, 0, 4056, 3040)),
]


class CameraModule:
    """The hardware, which a test connects, disconnects and inspects."""

    def __init__(self, modes=IMX219, controls=DEFAULT_CONTROLS):
        self.modes = modes
        self.controls = set(controls)
        self.is_connected = True
        self.owner = None


class Picamera2:
    modules: ClassVar[list[CameraModule]] = []

    @staticmethod
    def global_camera_info():
        return [{"Num": number} for number in range(len(Picamera2.modules))]

    def __init__(self, camera_num=0, verbose_console=None, tuning=None, allocator=None):
        self._module = self.modules[camera_num]
        if self._module.owner:
            raise RuntimeError("Camera __init__ sequence did not complete.")
        self._module.owner = self
        self._pending_job_count = 0
        self.camera_config = {}
        self.controls = {}
        self.started = False

    @property
    def sensor_modes(self):
        return self._module.modes

    @property
    def camera_controls(self):
        return dict.fromkeys(self._module.controls)

    def create_video_configuration(
        self,
        main=None,
        lores=None,
        raw=None,
        transform=None,
        colour_space=None,
        buffer_count=6,
        controls=None,
        display="main",
        encode="main",
        queue=True,
        sensor=None,
        use_case="video",
    ):
        return {"main": main, "sensor": sensor, "controls": {"FrameDurationLimits": (33333, 33333)}}

    def configure(self, camera_config=None):
        if check_stream_config := load_stream_config_check():
            check_stream_config(self, camera_config["main"], "main")
        self.camera_config = camera_config
        self.controls = dict(camera_config["controls"])

    def set_controls(self, controls):
        for name in controls.keys() - self._module.controls:
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        for name, value in controls.items():
            if not has_control_type(value, CONTROL_TYPES[name]):
                raise RuntimeError(f"Unable to cast {value!r} to the type of {name}")
        self.controls |= controls

    def start(self, config=None, show_preview=False):
        self.started = True

    @contextmanager
    def captured_request(self, wait=None, flush=None):
        assert self.started
        self._pending_job_count += 1
        time.sleep(self.controls["FrameDurationLimits"][0] / 1e6)
        if not self._module.is_connected:
            assert wait, "without a timeout, the real call blocks forever"
            raise TimeoutError
        self._pending_job_count -= 1
        request = CompletedRequest(None, self)
        try:
            yield request
        finally:
            request.release()

    def cancel_all_and_flush(self):
        self._pending_job_count = 0

    def close(self):
        assert not self._pending_job_count, "with a pending job, the real call blocks forever"
        self._module.owner = None


class CompletedRequest:
    def __init__(self, request, picam2):
        main = picam2.camera_config["main"]
        width, height = main["size"]
        self._timestamp_ns = time.monotonic_ns()
        stride = -(-3 * width // ROW_ALIGNMENT) * ROW_ALIGNMENT
        self._pixels = np.zeros((height, stride), np.uint8)[:, : 3 * width].reshape(height, width, 3)
        channel_step = {"RGB888": 1, "BGR888": -1}[main["format"]]
        self._pixels[:] = draw_colour_bars(width, height)[..., ::channel_step]

    def get_metadata(self):
        return {"SensorTimestamp": self._timestamp_ns, "ColourGains": COLOUR_GAINS}

    def release(self):
        self._pixels[:] = 0


class MappedArray:
    def __init__(self, request, stream, reshape=True, write=True):
        self._request = request

    def __enter__(self):
        return self

    def __exit__(self, exc_type, exc_value, exc_traceback):
        pass

    @property
    def array(self):
        return self._request._pixels
