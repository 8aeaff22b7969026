"""Decodes and validates MQTT messages. Both databases can store every message that passes."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple, get_args

import msgspec

from transom.common.protocol import messages
from transom.common.protocol.event_types import EVENT_TYPES
from transom.common.protocol.events import Event
from transom.common.protocol.messages import ClockReading, Envelope, Health, State
from transom.common.units import DAY_S

MAX_PAYLOAD_BYTES = 256 * 1024
MAX_NESTING_DEPTH = 8
MAX_NAME_LENGTH = 200
MAX_NUMBER = 10**15
"""A sum of thousands of these still fits in 64 bits."""
MAX_TIME_S = 2**34
"""The year 2514. The same limit applies before 1970."""
TOPIC_CACHE_SIZE = 65_536


class MalformedMessageError(Exception):
    """A message is rejected. The text gives the reason."""


class RawMessage(NamedTuple):
    topic: str
    payload: bytes
    is_retained: bool = False
    """The broker sent it from its retained messages, so it does not show that the device is online."""


class TopicParts(NamedTuple):
    site: str
    device: str
    channel: str


class SequencedEvent(msgspec.Struct, frozen=True, gc=False):
    """The content of a message on `events` or `counts`."""

    event_type: str
    envelope: Envelope
    event: Event
    """A plain `Event` if this release does not know `event_type`."""
    interval_s: int
    """The length of an interval count, or 0 for any other event."""


class Message(msgspec.Struct, frozen=True, gc=False):
    site: str
    device: str
    content: SequencedEvent | State | Health | str
    """A string is the payload of `status`."""
    text: str
    raw: RawMessage
    epoch: str | None
    """None for a status."""


class _TypedEnvelope(Envelope, frozen=True):
    type: messages.Identifier


class _UnknownEvent(msgspec.Struct):
    t: float


class _LiveCount(msgspec.Struct):
    count: int | None = None
    raw: int | None = None
    capacity: int | None = None


class _LiveCounts(msgspec.Struct):
    """The fields of `state` that views read. In PostgreSQL, one value of another type fails the view."""

    zones: dict[str, _LiveCount] = {}
    occupancy: dict[str, _LiveCount] = {}


def _build_bounded_type(depth: int) -> Any:
    """Return the type of a JSON value with numbers up to `MAX_NUMBER` and `depth` levels of containers."""
    limits = msgspec.Meta(ge=-MAX_NUMBER, le=MAX_NUMBER)
    scalar_type: Any = Annotated[int, limits] | Annotated[float, limits] | str | bool | None
    if not depth:
        return scalar_type
    item_type = _build_bounded_type(depth - 1)
    return scalar_type | list[item_type] | dict[str, item_type]  # type: ignore[valid-type]


_fields_decoder = msgspec.json.Decoder(dict[str, _build_bounded_type(MAX_NESTING_DEPTH - 1)])  # type: ignore[misc]


def parse_topic(topic: str) -> TopicParts:
    _, site, device, channel = topic.split("/")
    return TopicParts(site, device, channel)


def decode_message(raw_message: RawMessage) -> Message:
    """Return the validated content of `raw_message`.

    Raises:
        MalformedMessageError: It violates the protocol or a limit of this module.
    """
    site, device, channel = _validate_topic(raw_message.topic)
    if len(raw_message.payload) > MAX_PAYLOAD_BYTES:
        raise MalformedMessageError(f"the payload is larger than {MAX_PAYLOAD_BYTES // 1024} KiB")
    try:
        text = raw_message.payload.decode()
        content = _decode_content(channel, text)
    except (UnicodeDecodeError, msgspec.MsgspecError, RecursionError) as error:
        raise MalformedMessageError(str(error)) from None
    if isinstance(content, SequencedEvent):
        return Message(site, device, content, text, raw_message, content.envelope.epoch)
    epoch = None if isinstance(content, str) else content.epoch
    return Message(site, device, content, text, raw_message, epoch)


@lru_cache(TOPIC_CACHE_SIZE)
def _validate_topic(topic: str) -> TopicParts:
    parts = parse_topic(topic)
    if not parts.site or not parts.device:
        raise MalformedMessageError("the topic has an empty site or device")
    _check_name_lengths(parts.site, parts.device)
    return parts


def _decode_content(channel: str, text: str) -> SequencedEvent | State | Health | str:
    if channel == "status":
        statuses = get_args(messages.Status)
        if text not in statuses:
            raise MalformedMessageError(f"status must be one of {', '.join(statuses)}, got {text[:40]!r}")
        return text
    if r"\u0000" in text:
        raise MalformedMessageError("the payload contains a null character")
    try:
        fields = _fields_decoder.decode(text)
    except msgspec.ValidationError as error:
        raise MalformedMessageError(
            f"the payload must be an object with at most {MAX_NESTING_DEPTH} levels, and numbers up to "
            f"{MAX_NUMBER:.0e} in magnitude: {error}"
        ) from None
    if fields.get("v") != messages.PROTOCOL_VERSION:
        raise MalformedMessageError(
            f"v must be {messages.PROTOCOL_VERSION}, got {fields.get('v')!r:.40}; "
            "if the device is newer, upgrade the collector"
        )
    if channel == "state":
        state = msgspec.convert(fields, State)
        _check_name_lengths(*state.lines)
        msgspec.convert(fields, _LiveCounts)
        return state
    if channel == "health":
        health = msgspec.convert(fields, Health)
        _check_name_lengths(*(line for epoch in health.earlier_epochs for line in epoch.lines))
        _check_name_lengths(*(line for epoch in health.other_epochs for line in epoch.lines))
        _check_time("ts", health.ts)
        _check_time("t", health.t)
        return health
    return _decode_event(fields)


def _decode_event(fields: dict[str, Any]) -> SequencedEvent:
    envelope = msgspec.convert(fields, _TypedEnvelope)
    event_type = envelope.type
    if event_type in EVENT_TYPES:
        event = msgspec.convert(fields, EVENT_TYPES[event_type])
    else:
        event = Event(msgspec.convert(fields, _UnknownEvent).t)
    for key, value in fields.items():
        if type(value) is str and len(value) > MAX_NAME_LENGTH and key != "detail":
            _check_name_lengths(value)
    if "lines" in fields:
        _check_name_lengths(*getattr(event, "lines", ()))
    _check_time("ts", envelope.ts)
    _check_time("t", event.t)
    if isinstance(event, ClockReading):
        _check_time("offset_s", event.offset_s)
    interval_s = getattr(event, "interval_s", 0)
    if not 0 <= interval_s <= DAY_S:
        raise MalformedMessageError(f"interval_s must be between 0 and {DAY_S}, got {interval_s}")
    return SequencedEvent(event_type, envelope, event, interval_s)


def _check_time(field_name: str, value_s: float) -> None:
    if abs(value_s) > MAX_TIME_S:
        raise MalformedMessageError(
            f"{field_name} must be between -{MAX_TIME_S} and {MAX_TIME_S} seconds, got {value_s}"
        )


def _check_name_lengths(*names: str) -> None:
    for name in names:
        if len(name) > MAX_NAME_LENGTH:
            raise MalformedMessageError(
                f"the name {name[:20]!r}... has {len(name)} characters; the limit is {MAX_NAME_LENGTH}"
            )
