"""Helpers that fill an outbox, read it, and record what reaches the broker."""

import json
import threading
from contextlib import closing, contextmanager

from transom.appliance.storage.epoch_lease import EpochLease
from transom.appliance.storage.epoch_state import ClockState, DeviceIdentity, attach_clock_state
from transom.appliance.storage.outbox import Outbox
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.events import Crossing, TrackStart

IDENTITY = DeviceIdentity("shop", "front", "board-1")
CLOCK_STATE = ClockState("boot-1", 1_800_000_000.0, synced=True)
SUBSCRIBE_TIMEOUT_S = 60


def make_visitor_events(visitor_count):
    """Return a `track_start` and an inward `crossing` for each visitor."""
    events = []
    for index in range(visitor_count):
        events.append(TrackStart(index, index, 0.5, 0.9))
        events.append(Crossing(index, "door", "in", index, 0.5, 0.5))
    return attach_clock_state(events, CLOCK_STATE)


def open_outbox(path, identity=IDENTITY, **options):
    """Open the outbox at `path`, with a lease outside its directory."""
    return closing(Outbox(path, identity, lease=EpochLease(get_lease_path(path)), **options))


def get_lease_path(outbox_path):
    return outbox_path.parent.with_suffix(".lease")


def read_all_messages(outbox):
    """Return the decoded messages of all epochs of an `Outbox`."""
    messages = []
    for state in outbox.epochs:
        messages += outbox.read_messages(state.epoch, (1, state.last_seq), 10**9)
    return [json.loads(message.body) for message in messages]


def select_type(messages, event_type):
    return [message for message in messages if message["type"] == event_type]


class MessageRecorder:
    """Collects the messages that `client` receives."""

    def __init__(self, client):
        self.client = client
        self.messages = []
        client.on_message = lambda _client, _userdata, message: self.messages.append(message)

    def get_payloads(self, topic_suffix):
        return [message.payload for message in self.messages if message.topic.endswith(f"/{topic_suffix}")]

    def decode_payloads(self, topic_suffix):
        return [json.loads(payload) for payload in self.get_payloads(topic_suffix)]


@contextmanager
def record_messages(url):
    """Subscribe to all topics, and yield a `MessageRecorder`."""
    settings = MqttSettings(url)
    subscribed = threading.Event()
    client = create_client(settings, "")
    recorder = MessageRecorder(client)
    client.on_connect = lambda *_: client.subscribe("#", qos=1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(settings.address.host, settings.address.port)
    client.loop_start()
    try:
        assert subscribed.wait(SUBSCRIBE_TIMEOUT_S)
        yield recorder
    finally:
        client.disconnect()
        client.loop_stop()


def count_accounted_entries(messages):
    """Return the inward crossings that a collector finds: those stored, plus those declared as evicted."""
    evicted_totals = {message["of_epoch"]: message["lines"] for message in select_type(messages, "dropped")}
    evicted_count = sum(totals["door"]["in"] for totals in evicted_totals.values() if totals)
    return len(select_type(messages, "crossing")) + evicted_count
