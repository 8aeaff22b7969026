import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hal.camera_helpers import wait_for_capture, wait_for_error
from tests.hal.fakes.argus import check_argus_properties
from tests.hal.fakes.sources import JetsonHarness, require_gstreamer
from tests.support.commands import build_settings
from transom.common.errors import SettingsError
from transom.hal.camera.base import CameraError
from transom.hal.camera.jetson import JetsonSource, build_argus_pipeline, load_gstreamer
from transom.hal.camera.source import CaptureOptions

DEFAULT_OPTIONS = CaptureOptions((640, 480), 15)
MANUAL_OPTIONS = CaptureOptions(
    (640, 360), 12.5, exposure_ms=8.5, gain=2, white_balance="daylight", mains_hz=50
)


@pytest.fixture
def gst_without_argus():
    require_gstreamer()
    gst = load_gstreamer()
    if gst.ElementFactory.find("nvarguscamerasrc"):
        pytest.skip("this machine is a Jetson")
    return gst


def test_pipeline_limits_automatic_exposure_to_20_ms_by_default():
    assert build_argus_pipeline(0, 0, DEFAULT_OPTIONS).startswith(
        "nvarguscamerasrc sensor-id=0 sensor-mode=0 wbmode=1 aeantibanding=1"
        ' exposuretimerange="34000 20000000" ! '
    )


def test_pipeline_has_a_property_for_each_manual_option():
    assert build_argus_pipeline(1, 3, MANUAL_OPTIONS).startswith(
        "nvarguscamerasrc sensor-id=1 sensor-mode=3 wbmode=5 aeantibanding=2"
        ' exposuretimerange="8500000 8500000" gainrange="2 2" ispdigitalgainrange="1 1"'
        " ! video/x-raw(memory:NVMM),format=NV12,width=640,height=360,framerate=13/1 ! "
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(exposure_ms=st.none() | st.floats(0.01, 400), gain=st.none() | st.floats(0.5, 70))
def test_valid_settings_are_within_the_limits_of_argus(exposure_ms, gain):
    try:
        camera = build_settings(
            camera={"source": "jetson", "fps": 4, "exposure_ms": exposure_ms, "gain": gain}
        ).camera
    except SettingsError:
        return
    options = CaptureOptions(camera.size, camera.fps, camera.exposure_ms, camera.gain)
    check_argus_properties(build_argus_pipeline(0, 0, options))


@pytest.mark.camera
@pytest.mark.parametrize("options", [DEFAULT_OPTIONS, MANUAL_OPTIONS])
def test_pipeline_parses_except_for_nvidia_elements(gst_without_argus, options):
    from gi.repository import GLib

    gst = gst_without_argus
    context = gst.ParseContext()
    with pytest.raises(GLib.Error, match="no element"):
        gst.parse_launch_full(build_argus_pipeline(0, 0, options), context, gst.ParseFlags.FATAL_ERRORS)
    assert context.get_missing_elements() == ["nvarguscamerasrc", "nvvidconv"]


@pytest.mark.camera
@pytest.mark.usefixtures("gst_without_argus")
def test_source_names_remedy_when_element_is_missing():
    with pytest.raises(CameraError, match=r"no element .* set `camera.source`"):
        JetsonSource(0, build_argus_pipeline(0, 0, DEFAULT_OPTIONS), DEFAULT_OPTIONS.size)


@pytest.mark.camera
@pytest.mark.slow
def test_camera_recovers_after_pipeline_error(tmp_path, monkeypatch):
    with JetsonHarness(tmp_path, monkeypatch) as harness:
        harness.source_description += " error-after=3"
        camera = harness.open_camera()
        assert "Jetson camera 0: Failed after iterations as requested; " in str(wait_for_error(camera))
        assert wait_for_capture(camera).image.shape == (122, 162, 3)
