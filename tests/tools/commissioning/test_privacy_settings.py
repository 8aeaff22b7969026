"""The `privacy` section, on a real service that publishes to a real broker."""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import paho.mqtt.client as mqtt
import pytest

from tests.server.api.helpers import get_items, open_api
from tests.support.commands import require_or_skip, write_config
from tests.tools.commissioning.doorway import TIMEOUT_S, run_service
from transom.appliance.control.client import ServiceClient, get_user_name
from transom.appliance.recording.store import RecordingStore
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError
from transom.server.db.base import open_database
from transom.server.ingest.decoder import RawMessage
from transom.server.ingest.store import MessageStore
from transom.tools.cli import main
from transom.tools.local_broker import LocalBroker, find_mosquitto

pytestmark = [pytest.mark.slow, pytest.mark.broker]

FORBIDDEN_TEXT = "privacy.forbid_images is true"


class Device(NamedTuple):
    config_path: Path
    client: ServiceClient
    messages: list[RawMessage]
    stopped_snapshot_ts: float

    def list_events(self, event_type=None):
        events = [json.loads(message.payload) for message in self.messages]
        return [event for event in events if event_type in (None, event["type"])]

    def set_privacy(self, **privacy):
        previous_digest = self.client.get_status().settings.digest
        self.config_path.write_text(
            json.dumps(json.loads(self.config_path.read_text()) | {"privacy": privacy})
        )
        self.client.send_request("reload")
        wait_until(lambda: self.client.get_status().settings.digest != previous_digest, TIMEOUT_S)


@pytest.fixture(scope="module")
def device(tmp_path_factory, doorway_frames):
    """A service with `counts_only`. One snapshot was taken before it started."""
    require_or_skip(find_mosquitto(), "Mosquitto")
    directory = tmp_path_factory.mktemp("privacy")
    with LocalBroker(tmp_path_factory.mktemp("broker")) as broker:
        config_path = write_config(
            directory,
            device={"site": "shop", "id": "front"},
            camera={"source": "file", "path": doorway_frames, "loop": True},
            zones={"mat": {"points": [[0, 0.2], [1, 0.2], [1, 0.8], [0, 0.8]], "min_stay_s": 0}},
            counts={"interval_s": 1},
            mqtt={"url": broker.url},
            privacy={"counts_only": True},
        )
        snapshot_ts = time.time()
        assert main(["snapshot", str(directory / "stopped.jpg"), "--config", str(config_path)]) == 0
        messages = []
        subscriber = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        subscriber.on_message = lambda _, __, message: messages.append(
            RawMessage(message.topic, message.payload)
        )
        subscriber.connect("127.0.0.1", broker.port)
        subscriber.subscribe([("transom/+/+/events", 1), ("transom/+/+/counts", 1)])
        subscriber.loop_start()
        with run_service(config_path):
            yield Device(config_path, ServiceClient(config_path), messages, snapshot_ts)
        subscriber.loop_stop()


def test_counts_only_sends_counts_without_track_or_position(device):
    wait_until(lambda: any(event["out"] for event in device.list_events("zone_counts")), TIMEOUT_S)
    wait_until(lambda: len(device.list_events("crossing")) >= 4, TIMEOUT_S)
    event_types = {event["type"] for event in device.list_events()}
    assert event_types == {"clock", "crossing", "counts", "zone_counts", "image_access"}
    assert {(event["track"], event["x"], event["y"]) for event in device.list_events("crossing")} == {
        (0, 0, 0)
    }
    assert b"track_path" not in b"".join(
        path.read_bytes() for path in device.client.state_dir.glob("outbox*")
    )


def test_every_image_access_is_listed_by_the_server(device, run_command, tmp_path):
    config = ("--config", device.config_path)
    assert run_command("snapshot", tmp_path / "live.jpg", *config).exit_status == 0
    recorded = run_command("record", tmp_path / "clip.mkv", "--seconds", 0.5, *config)
    assert run_command("record", tmp_path / "detections.jsonl", "--seconds", 0.2, *config).exit_status == 0
    device.client.send_request("schedule_recording", id="0000000a", duration_s=1, user="installer")
    wait_until(
        lambda: sum(not event["active"] for event in device.list_events("image_access")) == 4, TIMEOUT_S
    )

    with open_api(str(tmp_path / "counts.db")) as api:
        with open_database(api.target, write=True) as database:
            MessageStore(database).store_batch(list(device.messages), time.time())
        items = get_items(api.create_client("viewer", ("shop",)), "image-accesses", site="shop")
    assert [(item["purpose"], item["user"]) for item in items] == [
        ("validation", "installer"),
        ("recording", get_user_name()),
        ("snapshot", get_user_name()),
        ("snapshot", get_user_name()),
    ]
    assert items[1]["images"] >= int(recorded.stdout.split(" frames")[0].split()[-1]) > 0
    assert items[3]["images"] == 1
    assert device.list_events("image_access")[0]["taken_ts"] == pytest.approx(
        device.stopped_snapshot_ts, abs=30
    )
    assert list(device.client.state_dir.glob("image-access-*")) == []


def test_ban_ends_running_stream_deletes_recordings_and_rejects_requests(device):
    store = RecordingStore(device.client.state_dir)
    device.client.send_request("schedule_recording", id="0000000b", duration_s=600, user="installer")
    wait_until(lambda: store.get_size_bytes("0000000b"), TIMEOUT_S)
    with closing(device.client.stream_frames(image_purpose="preview")) as frames:
        assert next(filter(None, frames)).pixels
        device.set_privacy(forbid_images=True)
        with pytest.raises(TransomError, match=FORBIDDEN_TEXT):
            [next(frames) for _ in range(100)]
    wait_until(lambda: store.list_ids() == [], TIMEOUT_S)

    with pytest.raises(TransomError, match=FORBIDDEN_TEXT):
        next(device.client.stream_frames(image_purpose="other"))
    with pytest.raises(TransomError, match=FORBIDDEN_TEXT):
        device.client.send_request("schedule_recording", id="0000000c", duration_s=1, user="installer")
    with pytest.raises(TransomError, match=FORBIDDEN_TEXT):
        device.client.send_request("report_image_access", purpose="playback")
    with closing(device.client.stream_frames(image_purpose=None)) as frames:
        assert next(filter(None, frames)).pixels == b""


@pytest.mark.parametrize(
    "arguments",
    [
        "snapshot out.jpg",
        "snapshot out.jpg --from FRAMES",
        "record out.mkv",
        "calibrate",
        "replay FRAMES --render out.mp4",
    ],
)
def test_ban_applies_while_service_is_stopped(tmp_path, doorway_frames, run_command, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    camera = {"source": "file", "path": doorway_frames}
    config_path = write_config(tmp_path, camera=camera, privacy={"forbid_images": True})
    result = run_command(*arguments.replace("FRAMES", str(doorway_frames)).split(), "--config", config_path)
    assert (result.exit_status, FORBIDDEN_TEXT in result.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == [config_path]


def test_snapshot_is_not_taken_if_audit_record_cannot_be_saved(tmp_path, doorway_frames, run_command):
    (tmp_path / "file").touch()
    config_path = write_config(
        tmp_path, camera={"source": "file", "path": doorway_frames}, state_dir="file/state"
    )
    assert run_command("snapshot", tmp_path / "out.jpg", "--config", config_path).exit_status == 1
    assert not (tmp_path / "out.jpg").exists()
