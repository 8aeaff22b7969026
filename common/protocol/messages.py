"""MQTT topics and payloads, shared by the device and the collector.

Class names are the `$defs` keys of docs/messages.schema.json, and field names are the JSON keys.
"""

from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from transom.common.protocol.events import Event

PROTOCOL_VERSION = 1
TOPIC_ROOT = "transom"
TRACK_DETAIL_TYPES = frozenset({"track_start", "track_path", "track_end"})
"""The event types that a full outbox evicts first. No count depends on them."""
MAX_RANGES = 1000
REPLAY_EPOCH_PREFIX = "replay-"
"""Starts the name of an epoch whose messages come from `transom replay --publish`."""

Channel = Literal["events", "counts", "state", "health", "status", "command"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)
STORED_CHANNELS: tuple[Channel, ...] = ("events", "counts")
RETAINED_CHANNELS: tuple[Channel, ...] = ("state", "health", "status")
Status = Literal["online", "stopped", "offline"]
"""The payload of the `status` channel, as plain text."""
CameraState = Literal["starting", "ok", "stalled", "frozen", "covered", "dark", "knocked"]

Identifier = Annotated[str, Meta(min_length=1, max_length=64)]
Seq = Annotated[int, Meta(ge=1, le=2**53)]
Ranges = Annotated[list[tuple[Seq, Seq]], Meta(max_length=MAX_RANGES)]
"""Inclusive [first, last] ranges of sequence numbers."""
LineTotals = dict[str, dict[str, int]]
"""Crossing counts by line name, then by direction (`in` and `out`)."""


def format_topic(site: str, device: str, channel: Channel) -> str:
    return f"{TOPIC_ROOT}/{site}/{device}/{channel}"


def get_event_type(event: Event) -> str:
    """Return the value of the `type` field of `event`."""
    return str(event.__struct_config__.tag)


def get_channel(event_type: str) -> Channel:
    """Return the channel on which events of `event_type` are published."""
    return "counts" if event_type.endswith("counts") else "events"


class Envelope(msgspec.Struct, frozen=True):
    """The fields that every stored message has in addition to those of its event."""

    v: int
    epoch: Identifier
    seq: Seq
    """Starts at 1 in each epoch and has no gaps, across `events` and `counts`."""
    boot: Identifier
    ts: float
    """The event's `t` as Unix time, by the system clock when the message was stored."""
    synced: bool


class ClockReading(Event, frozen=True, tag="clock"):
    """The service started, or the system clock was synchronized or stepped.

    The correct time of a message that is not `synced` is its `t` plus the `offset_s` of a later `synced`
    reading of the same `boot`, in any epoch.
    """

    offset_s: float
    """Unix time minus seconds since boot."""


class Dropped(Event, frozen=True, tag="dropped"):
    """The outbox evicted messages, so they cannot be resent. Some may already have been delivered."""

    of_epoch: Identifier
    ranges: Ranges
    first_seq: Seq
    """All messages of `of_epoch` below this number are evicted. Above it, only track detail is."""
    lines: LineTotals
    """The totals of the crossings below `first_seq`."""


class DroppedOther(Event, frozen=True, tag="dropped_other"):
    """The outbox evicted the messages below `first_seq` of an epoch with another site or device name.

    `lines` belongs to that name, not to the sender. The original of a cloned device may still have them.
    """

    site: str
    device: str
    of_epoch: Identifier
    first_seq: Seq
    lines: LineTotals


class Span(msgspec.Struct, frozen=True):
    """The messages of an epoch that can be sent. If there are none, `first_seq` is `last_seq` + 1."""

    epoch: Identifier
    first_seq: Seq
    last_seq: Annotated[int, Meta(ge=0, le=2**53)]


class EarlierEpoch(Span, frozen=True):
    """An epoch that has ended, with its final totals, which may never have been published in `state`."""

    lines: LineTotals = {}


class OtherEpoch(Span, frozen=True):
    """An epoch with another site or device name, in the outbox of a renamed or cloned device."""

    site: str
    device: str
    lines: LineTotals


class Report(Span, frozen=True):
    """The fields common to `state` and `health`. `t` and `ts` are the time of the report."""

    v: int
    boot: Identifier
    t: float
    ts: float
    synced: bool


class State(Report, frozen=True):
    """The totals of the epoch up to `last_seq`. Zones and occupancy add further keys."""

    lines: LineTotals
    timezone: str = "UTC"
    lifetime_lines: LineTotals = {}
    """The sum of `lines` over all epochs of this device in the outbox."""


class Health(Report, frozen=True):
    """The condition of the device. A value that cannot be read is null."""

    machine: str
    """Identifies the hardware, to distinguish two devices that have the same name."""
    uptime_s: float
    problems: dict[str, str]
    """The `detail` of each active device alert, by its `name`."""
    camera: CameraState
    fps: float
    latency_ms_p99: float | None
    """From the arrival of a frame to its events, over the last 10 s."""
    dropped_frames: int
    shed: dict[str, float]
    """The load-shedding counters of the scheduler and the tracker."""
    memory_mb: float | None
    temperature_c: float | None
    throttled: bool | None
    outbox: Literal["card", "memory"]
    outbox_mb: float
    backlog: int
    """The number of stored messages that the broker has not acknowledged."""
    dropped_events: int
    """The number of events discarded since the service started because the write queue was full."""
    connected: bool
    last_link_fault: str
    """The last connection error, which could not be published when it occurred."""
    earlier_epochs: list[EarlierEpoch]
    """Earlier epochs that can be resent. If they do not fit, successive reports rotate through them."""
    other_epochs: list[OtherEpoch] = []
    """The same for epochs with another site or device name."""
    version: str | None = None
    settings_digest: str | None = None
    """A hash of the settings in use, without the device's name and secrets. Null before the first frame."""


class Resend(msgspec.Struct, frozen=True, tag_field="type", tag="resend"):
    """A request to publish stored messages again. Messages that have been evicted are skipped."""

    epoch: Identifier
    ranges: Ranges


def encode_stored_message(event: Event | dict[str, Any], envelope: Envelope) -> bytes:
    """Return one flat JSON object with the fields of `event`, then those of `envelope`."""
    return msgspec.json.encode(msgspec.to_builtins(event) | msgspec.to_builtins(envelope))
