import ast
import importlib.machinery
import inspect
import sys
from pathlib import Path

import pytest

from tests.hal.camera_helpers import wait_for_capture, wait_for_error
from tests.hal.fakes import picamera2
from tests.hal.fakes.sources import PiHarness
from tests.support.commands import require_or_skip
from transom.hal.camera.base import CameraError


@pytest.fixture
def harness(tmp_path, monkeypatch):
    with PiHarness(tmp_path, monkeypatch) as running_harness:
        yield running_harness


@pytest.fixture(scope="module")
def real_package_path():
    """The package is parsed and not imported, because importing it needs libcamera."""
    spec = importlib.machinery.PathFinder.find_spec("picamera2")
    require_or_skip(spec, "picamera2's source (pip install --no-deps picamera2)")
    return Path(spec.origin).parent


def parse_signatures(source, class_name):
    """Return each method's parameter names, number of defaults and decorators."""
    (class_node,) = (node for node in ast.parse(source).body if getattr(node, "name", None) == class_name)
    signatures = {}
    for method in (node for node in class_node.body if isinstance(node, ast.FunctionDef)):
        decorators = [ast.unparse(decorator).rpartition(".")[2] for decorator in method.decorator_list]
        parameter_names = [argument.arg for argument in method.args.args + method.args.kwonlyargs]
        signatures[method.name] = (parameter_names, len(method.args.defaults), decorators)
    return signatures


@pytest.mark.camera
@pytest.mark.parametrize(
    ("file_name", "class_name"),
    [("picamera2.py", "Picamera2"), ("request.py", "CompletedRequest"), ("request.py", "MappedArray")],
)
def test_fake_has_the_real_signatures(real_package_path, file_name, class_name):
    fake_signatures = parse_signatures(inspect.getsource(picamera2), class_name)
    real_signatures = parse_signatures((real_package_path / file_name).read_text(), class_name)
    assert fake_signatures == {method: real_signatures.get(method) for method in fake_signatures}


@pytest.mark.camera
def test_real_package_exports_the_names_in_use(real_package_path):
    module = ast.parse((real_package_path / "__init__.py").read_text())
    exported_names = {alias.name for node in module.body for alias in getattr(node, "names", ())}
    assert {"Picamera2", "MappedArray", "TimeoutError"} <= exported_names


@pytest.mark.camera
def test_real_package_has_the_dictionary_keys_in_use(real_package_path):
    nodes = ast.walk(ast.parse((real_package_path / "picamera2.py").read_text()))
    constants = {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert {*picamera2.IMX219[0], "output_size", "SensorTimestamp", "FrameDurationLimits"} <= constants


@pytest.mark.parametrize(
    ("modes", "overrides", "expected_mode", "expected_shape"),
    [
        (picamera2.IMX219, {}, ((1640, 1232), 10), (480, 638, 3)),
        (picamera2.IMX219, {"fps": 100}, ((1640, 1232), 10), (480, 638, 3)),
        (picamera2.IMX219, {"size": [1920, 480]}, ((3280, 2464), 10), (480, 638, 3)),
        (picamera2.IMX708, {}, ((2304, 1296), 10), (360, 640, 3)),
        (picamera2.IMX477, {}, ((2028, 1520), 12), (480, 640, 3)),
    ],
)
def test_camera_selects_a_mode_with_the_full_view(harness, modes, overrides, expected_mode, expected_shape):
    harness.module.modes = modes
    camera = harness.open_camera(**{"size": [640, 480]} | overrides)
    assert wait_for_capture(camera).image.shape == expected_shape
    sensor_config = harness.module.owner.camera_config["sensor"]
    assert (sensor_config["output_size"], sensor_config["bit_depth"]) == expected_mode


def test_camera_sets_only_the_frame_rate_and_short_exposures_by_default(harness):
    wait_for_capture(harness.open_camera(fps=15))
    assert harness.module.owner.controls == {"FrameDurationLimits": (66667, 66667), "AeExposureMode": 1}


def test_camera_sets_a_control_for_each_manual_setting(harness):
    harness.module.controls.add("LensPosition")
    camera = harness.open_camera(exposure_ms=8.5, gain=2, white_balance="daylight", mains_hz=60, focus_m=1.25)
    wait_for_capture(camera)
    assert harness.module.owner.controls == {
        "FrameDurationLimits": (50000, 50000),
        "ExposureTime": 8500,
        "AnalogueGain": 2,
        "AwbMode": 5,
        "AeFlickerMode": 1,
        "AeFlickerPeriod": 8333,
        "LensPosition": 0.8,
    }


@pytest.mark.parametrize(
    ("white_balance", "expected_gains"), [("auto", None), ("daylight", picamera2.COLOUR_GAINS)]
)
def test_fixed_white_balance_locks_the_settled_gains(harness, monkeypatch, white_balance, expected_gains):
    monkeypatch.setattr("transom.hal.camera.picamera.AWB_SETTLING_FRAME_COUNT", 1)
    camera = harness.open_camera(white_balance=white_balance)
    for _ in range(2):
        wait_for_capture(camera)
    assert harness.module.owner.controls.get("ColourGains") == expected_gains


@pytest.mark.camera
@pytest.mark.usefixtures("real_package_path", "harness")
def test_fake_rejects_a_stream_that_the_real_package_rejects():
    camera = picamera2.Picamera2()
    with pytest.raises(RuntimeError, match="should be even"):
        camera.configure(camera.create_video_configuration({"size": (161, 120), "format": "RGB888"}))


def test_unsupported_control_is_logged_and_skipped(harness, caplog):
    harness.module.controls.remove("AwbMode")
    wait_for_capture(harness.open_camera(white_balance="daylight"))
    assert "has no AwbMode control" in caplog.text


def test_error_names_a_missing_camera(harness):
    assert "Pi camera 1: not found" in str(wait_for_error(harness.open_camera(number=1)))


def test_error_names_a_busy_camera(harness):
    harness.module.owner = "another program"
    assert "stop any other program" in str(wait_for_error(harness.open_camera()))


def test_error_suggests_usb_source_for_a_webcam(harness):
    harness.module.modes = [{"format": "MJPEG"}]
    assert "set `camera.source: usb`" in str(wait_for_error(harness.open_camera()))


def test_open_names_remedy_when_picamera2_is_missing(harness, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(CameraError, match=r"cannot import picamera2 .* set `camera.source`"):
        harness.open_camera()
