import socket
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pytest

from tests.support.commands import build_settings, write_config
from tests.support.scripted_detector import RouteDetector
from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.frame_broadcaster import FrameBroadcaster
from transom.appliance.control.image_access import ImageGuard
from transom.appliance.control.protocol import SOCKET_NAME, open_socket_address
from transom.appliance.control.server import ControlServer
from transom.appliance.control.settings_file import SettingsFile, find_state_dir
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.privacy import PrivacySettings
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing
from transom.hal.camera.base import Capture

IMAGE = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
CAPTURE = Capture(1.0, IMAGE, 0)


@pytest.fixture(scope="module")
def pipeline():
    """A pipeline that has processed one frame with a person at (0.5, 0.1)."""
    settings = build_settings()
    detector = RouteDetector([[(0, 0.5, 0.1), (9, 0.5, 0.1)]], settings.scene.create_view((640, 480)))
    pipeline = create_pipeline(settings, (640, 480), detector=detector)
    pipeline.process_frame(CAPTURE)
    return pipeline


@pytest.fixture
def client(tmp_path):
    """A client whose state directory is too long for `sun_path`, and has a stale socket file."""
    client = ServiceClient(write_config(tmp_path, state_dir="s" * 150))
    client.state_dir.mkdir()
    (client.state_dir / SOCKET_NAME).touch()
    return client


def create_server(client):
    settings_file = SettingsFile(client.state_dir.parent / "site.yaml", ())
    actions = {"echo": lambda arguments: arguments}
    return ControlServer(
        client.state_dir, settings_file, lambda: (None, None), actions, ImageGuard(PrivacySettings())
    )


@pytest.fixture
def server(client):
    with create_server(client) as server:
        yield server


@contextmanager
def connect_raw_socket(client):
    with socket.socket(socket.AF_UNIX) as connection, open_socket_address(client.state_dir) as address:
        connection.connect(address)
        yield connection


def test_status_has_no_frame_age_before_first_frame(server, client):
    assert client.get_status().frame_age_s is None


def test_action_receives_request_arguments(server, client):
    assert client.send_request("echo", area="Café") == {"area": "Café"}


def test_unknown_action_is_rejected(server, client):
    with pytest.raises(TransomError, match="does not support the action 'unknown'"):
        client.send_request("unknown")


def test_client_reports_not_running_after_server_closes(client):
    with create_server(client):
        client.get_status()
    with pytest.raises(ServiceUnavailableError, match="not running"):
        client.get_status()


@pytest.mark.parametrize("line", [b"hello\n", b"\xff\n", b"[" * 4096, b'{"v":2,"ask":"status"}\n'])
def test_malformed_request_gets_error_without_stopping_server(server, client, line):
    with connect_raw_socket(client) as connection:
        connection.sendall(line)
        assert b'"error":"' in connection.recv(4096)
    assert client.get_status().frame_count == 0


@pytest.mark.slow
@pytest.mark.parametrize("include_images", [True, False])
def test_stream_has_pixels_only_when_requested(server, client, pipeline, include_images):
    with closing(client.stream_frames(image_purpose="preview" if include_images else None)) as frames:
        assert next(frames) is None
        server.broadcaster.publish_frame(CAPTURE, pipeline, is_image_usable=True)
        frame = next(filter(None, frames))
    assert frame.pixels == (IMAGE.tobytes() if include_images else b"")
    assert frame.message.detections.points == [(0.5, 0.1)]


def test_ninth_client_is_rejected(server, client):
    with ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(connect_raw_socket(client))
        with pytest.raises(TransomError, match="connected already"):
            client.get_status()


def test_slow_subscriber_loses_frames_but_no_events(pipeline):
    broadcaster = FrameBroadcaster()
    with broadcaster.subscribe(include_images=True) as subscriber:
        for track_id in range(50):
            broadcaster.publish_event(Crossing(1.0, "door", "in", track_id, 0.5, 0.5))
            broadcaster.publish_frame(CAPTURE, pipeline, is_image_usable=True)
        messages = [frame.message for frame in iter(lambda: subscriber.dequeue_frame(0), None)]
    # Four images of 640x480x3 bytes fit in the 4 MiB limit.
    assert len(messages) == 4
    assert messages[-1].dropped_frame_count == 46
    assert [event["track"] for message in messages for event in message.events] == list(range(50))


@pytest.mark.parametrize(
    ("content", "expected_directory"),
    [("lines: [", "state"), ("state_dir:\nx: 1", "state"), ("x: {\nState-Dir: 'a b'  # here", "a b")],
)
def test_state_dir_is_found_in_invalid_file(tmp_path, content, expected_directory):
    (tmp_path / "site.yaml").write_text(content)
    assert find_state_dir(tmp_path / "site.yaml") == tmp_path / expected_directory
