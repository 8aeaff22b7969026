"""A test harness per camera source. Each shows colour bars, and a live one can be disconnected."""

import importlib.util
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import cv2

from tests.hal.fakes import picamera2
from tests.hal.fakes.argus import check_argus_properties
from tests.hal.fakes.images import draw_colour_bars
from tests.support.commands import build_settings, require_or_skip
from transom.appliance.service import camera_factory
from transom.hal.camera.jetson import JetsonSource, build_argus_pipeline
from transom.hal.camera.live import RecoveryTimeouts
from transom.hal.clock import BootClock
from transom.tools.local_broker import LOOPBACK, find_free_port

FPS = 20
REAL_VIDEO_CAPTURE = cv2.VideoCapture
FAST_RETRY_TIMEOUTS = RecoveryTimeouts(min_retry_delay_s=0.02, max_retry_delay_s=0.1)


def require_gstreamer():
    require_or_skip(importlib.util.find_spec("gi"), "PyGObject and GStreamer")


class CameraHarness(ExitStack):
    """A subclass's `set_up` prepares the source and returns its `camera` settings."""

    def __init__(self, directory, monkeypatch):
        super().__init__()
        self.camera_config = self.set_up(directory, monkeypatch)

    def open_camera(self, **overrides):
        config = {"fps": FPS, "size": [162, 122]} | self.camera_config | overrides
        settings = build_settings(camera=config).camera
        camera = camera_factory.open_camera(settings, BootClock(), FAST_RETRY_TIMEOUTS)
        return self.enter_context(closing(camera))


class FileHarness(CameraHarness):
    def set_up(self, directory, monkeypatch):
        for name in ("1.png", "2.png"):
            cv2.imwrite(str(directory / name), draw_colour_bars(160, 120))
        return {"source": "file", "path": directory, "loop": True}


class PiHarness(CameraHarness):
    def set_up(self, directory, monkeypatch):
        self.module = picamera2.CameraModule()
        monkeypatch.setitem(sys.modules, "picamera2", picamera2)
        monkeypatch.setattr(picamera2.Picamera2, "modules", [self.module])
        return {"source": "picamera"}

    def disconnect(self):
        self.module.is_connected = False

    def connect(self):
        self.module.is_connected = True


class JetsonHarness(CameraHarness):
    """The real pipeline in real GStreamer, with test elements instead of NVIDIA's two elements."""

    def set_up(self, directory, monkeypatch):
        require_gstreamer()
        self.source_description = "videotestsrc is-live=true pattern=smpte100 ! identity name=cable"
        self._cable = None
        self._drop_probability = 0.0
        parse_pipeline = JetsonSource._parse_pipeline

        def parse_pipeline_with_cable(source):
            pipeline = parse_pipeline(source)
            self._cable = pipeline.get_by_name("cable")
            self._cable.set_property("drop-probability", self._drop_probability)
            return pipeline

        def build_test_pipeline(*arguments):
            description = build_argus_pipeline(*arguments)
            check_argus_properties(description)
            description = re.sub(r"^nvarguscamerasrc [^!]*", f"{self.source_description} ", description)
            return description.replace("(memory:NVMM)", "").replace("nvvidconv", "videoconvert")

        monkeypatch.setattr(JetsonSource, "_parse_pipeline", parse_pipeline_with_cable)
        monkeypatch.setattr(camera_factory, "build_argus_pipeline", build_test_pipeline)
        monkeypatch.setattr("transom.hal.camera.jetson.FRAME_TIMEOUT_S", 0.5)
        monkeypatch.setattr("transom.hal.camera.jetson.FIRST_FRAME_TIMEOUT_S", 1)
        return {"source": "jetson"}

    def disconnect(self):
        self._set_drop_probability(1.0)

    def connect(self):
        self._set_drop_probability(0.0)

    def _set_drop_probability(self, probability):
        self._drop_probability = probability
        if self._cable:
            self._cable.set_property("drop-probability", probability)


class FakeWebcam:
    """Replaces `cv2.VideoCapture`. Like most webcams, it ignores the requested size and rate.

    A real capture, which is not open, checks the arguments of `set` and `get`.
    """

    def __init__(self, device):
        self.controls = {}
        self.rejected_controls = set()
        self._device = device

    def __call__(self, name, backend):
        assert (name, backend) == (str(self._device), cv2.CAP_V4L2)
        return self

    def isOpened(self):  # noqa: N802
        return True

    def set(self, control, value):
        REAL_VIDEO_CAPTURE().set(control, value)
        self.controls[control] = value
        return control not in self.rejected_controls

    def get(self, control):
        REAL_VIDEO_CAPTURE().get(control)
        return {cv2.CAP_PROP_POS_MSEC: time.monotonic() * 1000}[control]

    def grab(self):
        time.sleep(1 / 60)
        return self._device.exists()

    def retrieve(self):
        return True, draw_colour_bars(320, 240)

    def release(self):
        pass


class UsbHarness(CameraHarness):
    def set_up(self, directory, monkeypatch):
        self._device = directory / "video0"
        self.webcam = FakeWebcam(self._device)
        monkeypatch.setattr(cv2, "VideoCapture", self.webcam)
        self.connect()
        return {"source": "usb", "device": self._device}

    def disconnect(self):
        self._device.unlink()

    def connect(self):
        self._device.touch()


class RtspHarness(CameraHarness):
    PASSWORD = "s3cr3t @:/#?%41+é"

    def set_up(self, directory, monkeypatch):
        require_gstreamer()
        self.port = find_free_port()
        password_path = directory / "camera.secret"
        password_path.write_bytes(f"\ufeff{self.PASSWORD}\r\n".encode())
        self.connect()
        self.callback(self.disconnect)
        url = f"rtsp://{LOOPBACK}:{self.port}/door"
        return {"source": "rtsp", "url": url, "username": "admin", "password_file": password_path}

    def disconnect(self):
        self.server.kill()
        self.server.wait()

    def connect(self, pixel_aspect_ratio="1/1"):
        script = Path(__file__).with_name("rtsp_server.py")
        command = [sys.executable, script, str(self.port), "admin", self.PASSWORD, pixel_aspect_ratio]
        self.server = subprocess.Popen(command, stdout=subprocess.PIPE)
        with self.server.stdout as output:
            require_or_skip(output.readline(), "GStreamer's RTSP server")


HARNESSES = {
    "file": FileHarness,
    "picamera": PiHarness,
    "jetson": JetsonHarness,
    "usb": UsbHarness,
    "rtsp": RtspHarness,
}
