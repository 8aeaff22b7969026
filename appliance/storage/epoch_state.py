"""The state of an epoch: its sequence numbers and its crossing totals.

The structs in this module are stored as JSON in outbox.db. Keep their encoded field names, and give a new
field a default.
"""

import base64
import secrets
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from transom.common.protocol.events import TIME_DECIMALS, Crossing, Event, LineCounts, ZoneCounts
from transom.common.protocol.messages import (
    PROTOCOL_VERSION,
    Envelope,
    LineTotals,
    encode_stored_message,
    get_event_type,
)

EPOCH_ID_BYTES = 5
"""Eight base32 characters, which keeps a crossing message within 200 bytes."""

EventT = TypeVar("EventT", bound=Event)


class ClockState(msgspec.Struct, frozen=True):
    """The mapping from `t`, in seconds since the boot with the id `boot`, to Unix time."""

    boot: str
    offset_s: float
    synced: bool

    def to_utc(self, t: float) -> float:
        return round(t + self.offset_s, TIME_DECIMALS)


TimedEvents = Sequence[tuple[Event, ClockState]]
"""Events, each with the clock state at the time it was emitted."""


class CountingProgress(msgspec.Struct, frozen=True):
    """The part of the counting state that changes with every commit.

    It is stored in the epoch's row, because a row of its own would add a page write to each commit.
    """

    next_track: int = 1
    intervals: list[dict[str, Any]] = []
    """The open intervals, as JSON objects."""
    unsent_counts: list[tuple[LineCounts | ZoneCounts, ClockState]] = []
    """Their counts, which the next run sends if this one ends abruptly."""


class DeviceName(NamedTuple):
    site: str
    device: str

    def __str__(self) -> str:
        return f"{self.site}/{self.device}"


class DeviceIdentity(msgspec.Struct, frozen=True):
    """The name and the hardware that an epoch belongs to."""

    site: str
    device: str
    machine: str

    @property
    def name(self) -> DeviceName:
        return DeviceName(self.site, self.device)


class StoredMessage(NamedTuple):
    epoch: str
    seq: int
    event_type: str
    body: bytes


def attach_clock_state(events: Iterable[EventT], clock_state: ClockState) -> list[tuple[EventT, ClockState]]:
    return [(event, clock_state) for event in events]


def generate_epoch_id() -> str:
    return base64.b32encode(secrets.token_bytes(EPOCH_ID_BYTES)).decode().lower()


class EpochState(msgspec.Struct, frozen=True):
    """The stored messages of an epoch have the sequence numbers from `first_seq` to `last_seq`."""

    identity: DeviceIdentity = msgspec.field(name="owner")
    epoch: str = msgspec.field(default_factory=generate_epoch_id)
    first_seq: int = 1
    last_seq: int = 0
    acknowledged_seq: int = msgspec.field(default=0, name="sent_seq")
    """The broker has acknowledged the messages up to this number."""
    detail_evicted_seq: int = msgspec.field(default=0, name="thinned_seq")
    """Track detail up to this number has been evicted."""
    line_totals: LineTotals = msgspec.field(default={}, name="lines")
    evicted_totals: LineTotals = msgspec.field(default={}, name="dropped_lines")
    """The part of `line_totals` that is below `first_seq`."""
    progress: CountingProgress = msgspec.field(default_factory=CountingProgress)

    @property
    def is_empty(self) -> bool:
        return self.first_seq > self.last_seq

    @property
    def unsent_count(self) -> int:
        return self.last_seq - max(self.acknowledged_seq, self.first_seq - 1)

    def append_events(self, events: TimedEvents) -> tuple["EpochState", list[StoredMessage]]:
        """Number and encode `events`. Return the state after them, and their messages."""
        messages = []
        for seq, (event, clock) in enumerate(events, self.last_seq + 1):
            ts = clock.to_utc(event.t)
            envelope = Envelope(PROTOCOL_VERSION, self.epoch, seq, clock.boot, ts, clock.synced)
            body = encode_stored_message(event, envelope)
            messages.append(StoredMessage(self.epoch, seq, get_event_type(event), body))
        crossings = [event for event, _ in events if isinstance(event, Crossing)]
        line_totals = add_crossings(self.line_totals, crossings)
        return replace(self, last_seq=self.last_seq + len(messages), line_totals=line_totals), messages


def decode_crossings(messages: Iterable[StoredMessage]) -> list[Crossing]:
    """Return the crossing events among `messages`."""
    bodies = (message.body for message in messages if message.event_type == "crossing")
    return [msgspec.json.decode(body, type=Crossing) for body in bodies]


def add_crossings(totals: LineTotals, crossings: Iterable[Crossing], increment: int = 1) -> LineTotals:
    """Return a copy of `totals` with `increment` added for each of `crossings`."""
    new_totals = {line: dict(counts) for line, counts in totals.items()}
    for crossing in crossings:
        counts = new_totals.setdefault(crossing.line, {"in": 0, "out": 0})
        counts[crossing.dir] += increment
    return new_totals
