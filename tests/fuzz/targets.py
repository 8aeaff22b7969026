"""The fuzz targets. Each is a context manager that yields valid `SeedInput`s for one parser."""

import json
import re
import socket
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from tests.server.fake_device import NOON_S, FakeDevice
from tests.support.commands import ROOT, build_settings
from tests.support.outbox_helpers import IDENTITY, make_visitor_events
from transom.appliance.control.server import _read_request
from transom.appliance.mqtt.send_queue import SendQueue
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.memory_budget import check_memory_budget
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import IN_MEMORY
from transom.common.protocol.events import Alert, Flow, Group, Speed, TrackPath, ZoneExit
from transom.common.protocol.messages import Resend
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore
from transom.tools.evaluation.acceptance import AcceptanceResult
from transom.tools.evaluation.ground_truth import read_ground_truth
from transom.tools.outputs import VideoOutput
from transom.tools.replay.replay_input import ReplayInput

BASE_YAML = (
    "scene: {shoulder_width: 0.12}\nlines:\n  door: {points: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.2]}\n"
)
PAGES_WITH_YAML = ("configuration", "analytics", "cameras", "detectors")
MAX_RESENT_MESSAGES = 100_000


class SeedInput(NamedTuple):
    content: bytes
    parse: Callable[[bytes], object]


def write_file(path, content):
    path.write_bytes(content)
    return path


@contextmanager
def open_settings_target(directory):
    def parse_settings(content):
        load_settings(write_file(directory / "site.yaml", content), [check_memory_budget])

    seeds = []
    for page in PAGES_WITH_YAML:
        for example in re.findall(r"```yaml\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL):
            text = example if "scene:" in example else BASE_YAML + example
            seeds.append(SeedInput(text.encode(), parse_settings))
    yield seeds


@contextmanager
def open_commands_target(directory):
    def parse_resend_command(content):
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):  # The uplink ignores these too.
            command = msgspec.json.decode(content, type=Resend)
            send_queue = SendQueue(outbox)
            send_queue.request_resend(command)
            messages = list(islice(iter(send_queue.pop_message, None), MAX_RESENT_MESSAGES))
            assert len(messages) < MAX_RESENT_MESSAGES

    def parse_control_request(content):
        server_socket, client_socket = socket.socketpair()
        with server_socket, client_socket:
            client_socket.sendall(content[:100_000] + b"\n")
            _read_request(server_socket)

    with closing(Outbox(IN_MEMORY, IDENTITY)) as outbox:
        outbox.append(make_visitor_events(20))
        outbox.acknowledge(outbox.current_epoch.epoch, 40)
        resend_command = {"type": "resend", "epoch": outbox.current_epoch.epoch, "ranges": [[4, 9], [31, 31]]}
        yield [
            SeedInput(json.dumps(resend_command).encode(), parse_resend_command),
            SeedInput(b'{"ask":"set_occupancy","arguments":{"count":3},"v":1}', parse_control_request),
        ]


@contextmanager
def open_ground_truth_target(directory):
    def parse_ground_truth(content):
        ground_truth = read_ground_truth(write_file(directory / "truth.csv", content), ["door"])
        AcceptanceResult(ground_truth, [], 0.95).format_text()

    examples = [
        b"time,direction\n0:04,in\n12.5,out\n",
        b'Door;;\nTime (s);Dir;Count;Line\n4,5;IN;2;door\n"1:02:03";out;1;door\ntotal;;3\n',
        b'#,time,direction,note\n1,4,in,"a, b"\n2,9,",caf\xe9\n',
    ]
    yield [SeedInput(example, parse_ground_truth) for example in examples]


@contextmanager
def open_recordings_target(directory):
    settings = build_settings(zones={"all": {"points": [[0, 0], [1, 0], [1, 1]]}})

    def replay_file(name, content):
        player = ReplayInput(write_file(directory / name, content)).create_player(
            settings, lambda event: None
        )
        list(islice(player.process_frames(), 100))

    with closing(VideoOutput(directory / "seed.avi", 15)) as video:
        for index in range(4):
            image = cv2.circle(np.zeros((32, 48, 3), np.uint8), (9 * index, 9), 5, (255, 0, 0))
            video.write_frame(index / 15, image)
    header = {"format": "transom-detections", "v": 1, "size": [64, 48], "fps": 15}
    fixed_fields = {"boxes": [[0.4, 0.1, 0.6, 0.3]], "scores": [0.9], "steps": [[0, 1]]}
    records = [{"t": index / 10, "points": [[0.5, index / 10]]} | fixed_fields for index in range(7)]
    (directory / "seqinfo.ini").write_text("[Sequence]\nframeRate=15\nimWidth=640\nimHeight=480\n")
    contents = {
        "people.jsonl": "\n".join(map(json.dumps, [header, *records])).encode(),
        "det.txt": "".join(f"{frame},-1,300,{50 * frame},60,60,0.9\n" for frame in range(1, 8)).encode(),
        "clip.avi": (directory / "seed.avi").read_bytes(),
    }
    yield [SeedInput(content, partial(replay_file, name)) for name, content in contents.items()]


@contextmanager
def open_collector_target(directory):
    epoch_numbers = count()

    def store_message(message, content):
        # Each input gets a new epoch. Otherwise nearly all would conflict with the first one.
        payload = content.replace(b'"e1"', b'"e%d"' % next(epoch_numbers))
        store.store_batch([message._replace(payload=payload)], NOON_S)
        list(update_rollups(database, CollectorConfig()))

    device = FakeDevice()
    events = [
        TrackPath(2, 1, [(1, 0.2, 0.3), (2, 0.4, 0.5)]),
        ZoneExit(3, "till", 1, 0.5, 0.5, 0, 12.5),
        Flow(4, "till", "door", 1, 2.5),
        Group(5, 2, [1, 2]),
        Speed(6, 1, 3.2, 1.4),
        Alert(7, "loitering", True, "someone stays"),
    ]
    messages = [
        device.send_crossing(1),
        device.send_counts(0, 60),
        device.send_clock_reading(2),
        *map(device.send_event, events),
        device.send_state(),
        device.send_health(),
    ]
    with open_database(str(directory / "counts.db"), write=True) as database:
        store = MessageStore(database)
        yield [SeedInput(message.payload, partial(store_message, message)) for message in messages]


TARGETS = {
    "settings": open_settings_target,
    "commands": open_commands_target,
    "tallies": open_ground_truth_target,
    "recordings": open_recordings_target,
    "collector": open_collector_target,
}
