"""The validation page's routes and `transom recordings`, called in this process, with a real service."""

import json
from contextlib import closing
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import cv2
import msgspec
import numpy as np
import pytest

from tests.tools.validation.conftest import FPS, LINES
from transom.appliance.control.client import ServiceClient
from transom.common.errors import TransomError
from transom.tools.cli import main
from transom.tools.validation.page import create_validation_page

pytestmark = pytest.mark.slow

ROUTES_WITH_IMAGES_OR_COUNTS = ("list", "schedule", "open", "frames", "review", "certificate")


@pytest.fixture
def recording_id(device):
    return device.add_recording()


@pytest.fixture
def config_path(device, tmp_path):
    """A copy of the service's settings file, which a test may change."""
    path = tmp_path / "site.yaml"
    path.write_text(device.config_path.read_text())
    update_config(path, state_dir=str(device.store.directory.parent))
    return path


@pytest.fixture
def call_route(config_path, recording_id):
    routes = create_validation_page(config_path).routes
    return lambda path, **fields: routes[path](msgspec.json.encode({"id": recording_id} | fields))


def update_config(path, **sections):
    path.write_text(json.dumps(json.loads(path.read_text()) | sections))


def build_marking(revision, line="door"):
    return {"revision": revision, "marks": [{"t": revision, "line": line, "dir": "in"}]}


def test_delayed_save_does_not_replace_later_marks(call_route):
    call_route("save", marking=build_marking(2))
    assert call_route("save", marking=build_marking(1)).revision == 2
    assert call_route("tally").data == b"time,direction,line\n2.000,in,door\n"


def test_marks_follow_renamed_line(call_route, config_path):
    call_route("save", marking=build_marking(1))
    update_config(config_path, lines={"front": LINES["door"] | {"former_names": ["door"]}})
    assert call_route("tally").data.endswith(b",front\n")


def test_line_name_cannot_be_spreadsheet_formula(call_route):
    with pytest.raises(msgspec.ValidationError, match=r"marks\[0\].line"):
        call_route("save", marking=build_marking(1, line="=1+1"))


def test_save_does_not_follow_symbolic_link(call_route, device, recording_id, tmp_path):
    (device.store.get_directory(recording_id) / "tally.csv").symlink_to(tmp_path / "other")
    with pytest.raises(TransomError, match="symbolic link"):
        call_route("save", marking=build_marking(1))
    assert not (tmp_path / "other").exists()


def test_frames_have_configured_orientation_and_are_audited(call_route, config_path):
    with closing(ServiceClient(config_path).stream_frames(image_purpose=None)) as stream:
        next(stream)
        (upright,) = call_route("frames", indices=[2 * FPS])
        events = (event for frame in filter(None, stream) for event in frame.message.events)
        frame_budget = zip(range(200), events, strict=False)
        assert any(event.get("purpose") == "playback" for _, event in frame_budget)
    update_config(config_path, camera={"rotate": 90})
    (rotated,) = call_route("frames", indices=[2 * FPS])
    upright_image, rotated_image = (
        cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0) for jpeg in (upright, rotated)
    )
    assert cv2.absdiff(cv2.rotate(upright_image, cv2.ROTATE_90_CLOCKWISE), rotated_image).mean() < 3


@pytest.mark.parametrize("index", [-1, 10**6])
def test_frame_index_outside_recording_is_rejected(call_route, index):
    with pytest.raises(TransomError, match="frame index must be from 0 to"):
        call_route("frames", indices=[index])


@pytest.mark.parametrize("path", ROUTES_WITH_IMAGES_OR_COUNTS)
def test_route_obeys_ban_before_service_has_reloaded(call_route, config_path, path):
    update_config(config_path, privacy={"forbid_images": True})
    with pytest.raises(TransomError, match="forbid_images"):
        call_route(path, indices=[0], durationS=60, includeImages=True)


def test_command_schedules_in_device_time_zone_and_cancels(device, capsys):
    start = (datetime.now(ZoneInfo("Europe/Berlin")) + timedelta(days=2)).replace(
        hour=11, second=0, microsecond=0
    )
    command = ["recordings", "--config", str(device.config_path)]
    assert main([*command, "--add", "10", "--at", f"{start:%Y-%m-%d %H:%M}"]) == 0
    recording = device.store.list_recordings()[-1]
    assert (recording.start_ts, recording.duration_s) == (start.timestamp(), 600)
    assert f"{recording.id}  {start:%Y-%m-%d %H:%M}  10 min  scheduled" in capsys.readouterr().out
    assert main([*command, "--delete", recording.id.upper()]) == 0
    assert recording.id not in device.store.list_ids()
    assert main([*command, "--add", "10", "--at", "01/02/2027"]) == 1
    assert "is not a date and time like" in capsys.readouterr().err
