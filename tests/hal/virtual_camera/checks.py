"""`PiSource` on the real picamera2 and libcamera, and the fake's tables against libcamera's."""

import faulthandler
from contextlib import closing, suppress
from importlib.metadata import version
from itertools import islice
from unittest.mock import Mock

import libcamera
import numpy as np

from tests.hal.fakes.picamera2 import CONTROL_TYPES
from tests.hal.virtual_camera.adapters import SIZE, import_picamera2
from transom.hal.camera import picamera
from transom.hal.camera.source import CaptureOptions

TIMEOUT_S = 120
PYTHON_TYPES = {"Bool": bool, "Float": float, "Integer32": int, "Integer64": int}
MANUAL_OPTIONS = CaptureOptions(SIZE, 15, exposure_ms=8.5, gain=2, white_balance="daylight", mains_hz=60)


class RecordingSource(picamera.PiSource):
    def __init__(self, options):
        super().__init__(0, options, focus_m=2)

    def _start_camera(self, camera):
        self.camera = camera
        super()._start_camera(camera)


def check_frames(source):
    with closing(source.stream_frames()) as raw_frames:
        frames = [(frame.timestamp_s, frame.decode()) for frame in islice(raw_frames, 10)]
    timestamps_s, images = zip(*frames, strict=True)
    assert len(images) == 10
    assert np.diff(timestamps_s).min() > 0
    # The virtual pipeline has only NV12: the luma rows, then half as many chroma rows.
    assert images[-1].shape == (SIZE[1] * 3 // 2, SIZE[0])
    assert len(np.unique(images[-1][0])) >= 7, "expected the luma of the colour bars"


def check_stalled_stream_ends(source):
    raw_frames = source.stream_frames()
    next(raw_frames)
    # As after a cable failure, no further request completes.
    source.camera.camera = Mock(wraps=source.camera.camera, queue_request=Mock())
    assert sum(1 for _ in raw_frames) <= picamera.BUFFER_COUNT


def check_control_values(source):
    """The virtual pipeline advertises almost no control, but a request converts the value of any."""
    with closing(source.stream_frames()) as raw_frames:
        next(raw_frames)
        request = source.camera.camera.create_request()
        for name, value in source._build_controls(set(CONTROL_TYPES)).items():
            request.set_control(getattr(libcamera.controls, name), value)
        with suppress(RuntimeError, TypeError):
            request.set_control(libcamera.controls.ExposureTime, 8500.5)
            raise AssertionError("libcamera accepted a float for an integer control, which the fake rejects")


def check_constants():
    controls = libcamera.controls
    assert int(controls.AeExposureModeEnum.Short) == picamera.EXPOSURE_MODE_SHORT
    assert int(controls.AeFlickerModeEnum.Manual) == picamera.FLICKER_MODE_MANUAL
    for name, number in picamera.AWB_MODES.items():
        assert int(getattr(controls.AwbModeEnum, name.title())) == number, name
    for name, fake_type in CONTROL_TYPES.items():
        control = getattr(controls, name)
        element_type = PYTHON_TYPES[control.type.name]
        assert fake_type == ((element_type,) * control.size if control.isArray else element_type), name


def main():
    faulthandler.enable()
    faulthandler.dump_traceback_later(TIMEOUT_S, exit=True)
    import_picamera2()
    check_constants()
    source = RecordingSource(CaptureOptions(SIZE, 15))
    check_frames(source)
    check_stalled_stream_ends(source)
    check_frames(source)
    check_control_values(source)
    check_control_values(RecordingSource(MANUAL_OPTIONS))
    libcamera_version = libcamera.CameraManager.singleton().version
    print(f"PASSED with picamera2 {version('picamera2')} and libcamera {libcamera_version}")


if __name__ == "__main__":
    main()
