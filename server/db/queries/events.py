"""Stored events as typed objects."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from transom.common.protocol.event_types import EVENT_TYPES
from transom.common.protocol.events import Event, HeatMap
from transom.server.db.base import Database, format_placeholders
from transom.server.db.clock_status import UNSURE

EVENT_DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    name: msgspec.json.Decoder(event_class) for name, event_class in EVENT_TYPES.items()
}


class StoredEvent(NamedTuple):
    device: str
    epoch: str
    seq: int
    boot: str
    time: float
    """The event's `t` in UTC. Add `time - event.t` to convert any other time in the event."""
    synced: bool
    """Whether `time` comes from a synchronised clock or has been corrected."""
    event: Event


class HeatMapRow(NamedTuple):
    time: float
    heat_map: HeatMap


def read_stored_events(
    database: Database,
    site: str,
    event_types: Sequence[str],
    start_s: float = -math.inf,
    end_s: float = math.inf,
) -> Iterator[StoredEvent]:
    """Yield the site's events in time order. Run no other query until the iterator ends."""
    sql = f"""SELECT device, epoch, seq, boot, time, clock, type, body FROM events
        WHERE site = ? AND type IN {format_placeholders(event_types)} AND time >= ? AND time < ?
        ORDER BY time, device, epoch, seq"""
    rows = database.stream_rows(sql, site, *event_types, start_s, end_s)
    for device, epoch, seq, boot, time, clock, event_type, body in rows:
        event = EVENT_DECODERS[event_type].decode(body)
        yield StoredEvent(device, epoch, seq, boot, time, clock != UNSURE, event)


def get_latest_heat_maps(
    database: Database, device_id: int, start_s: int, end_s: int, max_count: int
) -> list[HeatMapRow]:
    """Return up to `max_count` heat maps, newest first."""
    sql = """SELECT time, body FROM messages WHERE device_id = ? AND type = 'heat_map'
        AND time >= ? AND time < ? ORDER BY time DESC LIMIT ?"""
    rows = database.fetch_all(sql, device_id, start_s, end_s, max_count)
    return [HeatMapRow(time, EVENT_DECODERS["heat_map"].decode(body)) for time, body in rows]
