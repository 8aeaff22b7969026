import json
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tests.hal.camera_helpers import wait_for_capture
from tests.hal.fakes.sources import RtspHarness
from tests.support.commands import ROOT, build_settings
from transom.appliance.service.camera_factory import open_camera
from transom.appliance.service.camera_manager import CameraManager
from transom.appliance.service.camera_monitor import RTSP_MIN_DURATION_S
from transom.appliance.service.platform import Platform
from transom.benchmarks.waiting import wait_until
from transom.hal.camera.base import CameraError
from transom.hal.clock import BootClock

pytestmark = [pytest.mark.camera, pytest.mark.slow]

# Runs in a subprocess, so that FFmpeg's own output is captured too. The file decoder enables FFmpeg's log.
PRINT_ERRORS_SCRIPT = """
import json, logging, sys
import transom.hal.camera.video_decoder
from tests.hal.camera_helpers import wait_for_error
from tests.support.commands import build_settings
from transom.appliance.service.camera_factory import open_camera
from transom.hal.clock import BootClock
logging.basicConfig(level=logging.DEBUG)
for config in json.load(sys.stdin):
    camera = open_camera(build_settings(camera=config).camera, BootClock())
    print(wait_for_error(camera))
    camera.close()
"""


@pytest.fixture
def harness(tmp_path, monkeypatch):
    with RtspHarness(tmp_path, monkeypatch) as running_harness:
        yield running_harness


@pytest.fixture
def manager(harness):
    """A camera manager that has received a frame."""
    with closing(CameraManager(build_settings(camera=harness.camera_config), Platform())) as manager:
        wait_for_state(manager, "clear", "ok")
        yield manager


def read_state(manager):
    """Read one frame. Return its visibility, or None without a frame, and the monitor's state."""
    capture = manager.read_capture()
    return capture and manager.assess_visibility(capture, has_people=False), manager.monitor.state


def wait_for_state(manager, visibility, state):
    wait_until(lambda: read_state(manager) == (visibility, state), interval_s=0)


def test_stalled_stream_is_reported_until_it_resumes(harness, manager):
    harness.server.send_signal(signal.SIGSTOP)
    wait_for_state(manager, None, "stalled")
    assert f"RTSP camera 127.0.0.1:{harness.port}: no frames received" in manager.monitor.detail
    harness.server.send_signal(signal.SIGCONT)
    wait_for_state(manager, "clear", "ok")


def test_frozen_stream_is_reported_and_reopened(harness, manager, monkeypatch):
    monkeypatch.setitem(RTSP_MIN_DURATION_S, "frozen", 2.0)

    def freeze_and_read_state():
        harness.server.send_signal(signal.SIGUSR1)
        return read_state(manager)

    wait_until(lambda: freeze_and_read_state() == ("blind", "frozen"), interval_s=0)
    wait_for_state(manager, "clear", "ok")


def test_credentials_in_the_url_are_used(harness):
    url = f"RTSP://admin:s3cr3t @:%2F#?%2541+é@127.0.0.1:{harness.port}/door"
    camera = harness.open_camera(url=url, username=None, password_file=None)
    assert wait_for_capture(camera).image.shape == (90, 162, 3)


def test_non_square_pixels_are_corrected(harness):
    harness.disconnect()
    harness.connect(pixel_aspect_ratio="2/1")
    assert wait_for_capture(harness.open_camera(size=[640, 480])).image.shape == (180, 640, 3)


def test_errors_and_logs_contain_no_password(harness):
    address = f"127.0.0.1:{harness.port}"
    configs = [
        {"source": "rtsp", "url": f"rtsp://admin:s3cr3t-but-wrong@{address}/door"},
        harness.camera_config | {"url": f"rtsp://{address}/user=admin_password=s3cr3t?token=s3cr3t"},
    ]
    result = subprocess.run(
        [sys.executable, "-c", PRINT_ERRORS_SCRIPT],
        input=json.dumps(configs, default=str),
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.count(f"{address}: rejected the request") == 2
    assert result.stdout.count("check the user name") == 2
    assert "s3cr3t" not in result.stdout + result.stderr


def test_open_names_an_unreadable_password_file(tmp_path):
    config = {
        "source": "rtsp",
        "url": "rtsp://127.0.0.1/door",
        "username": "admin",
        "password_file": tmp_path / "absent",
    }
    with pytest.raises(CameraError, match=r"password.*absent: No such file"):
        open_camera(build_settings(camera=config).camera, BootClock())
