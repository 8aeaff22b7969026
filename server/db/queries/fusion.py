"""The work queue and the results of continuous fusion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from transom.common.protocol.events import WITHHELD_TRACK_ID, Direction
from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.common.units import HOUR_S
from transom.server.db.base import Database, format_integers, format_placeholders
from transom.server.db.queries.events import EVENT_DECODERS
from transom.server.db.queries.sites import DOOR_ROLE, INDOOR_ROLE

INCREMENT_REVISION = "ON CONFLICT (site_id, hour) DO UPDATE SET revision = unfused_hours.revision + 1"


class QueuedHour(NamedTuple):
    site_id: int
    hour: int
    revision: int


class WindowDigest(NamedTuple):
    """Changes when a message in a window arrives or gets another time. The fields are columns."""

    crossing_count: int = 0
    crossing_time_sum_ms: int = 0
    track_message_count: int = 0


class StoredCrossing(NamedTuple):
    epoch_id: int
    seq: int
    device_id: int
    time: float
    is_duplicate: bool
    line: str
    direction: Direction
    image_point: tuple[float, float]


def is_site_fused(database: Database, site_id: int) -> bool:
    return database.fetch_value("SELECT 1 FROM fused_sites WHERE site_id = ?", site_id) is not None


def enable_fusion(database: Database, site_id: int) -> None:
    """Make the rollups queue the site's hours, and queue those that it already has."""
    database.insert_rows("fused_sites", ("site_id",), [(site_id,)])
    # A local hour can overlap two UTC hours.
    for offset_s in (0, HOUR_S - 1):
        sql = f"""INSERT INTO unfused_hours (site_id, hour)
            SELECT DISTINCT site_id, (hour + {offset_s}) / {HOUR_S} * {HOUR_S} FROM site_hours
            WHERE site_id = ? {INCREMENT_REVISION}"""
        database.execute(sql, site_id)


def queue_hours_for_fusion(database: Database, device_ids: Iterable[int], hours: Iterable[int]) -> None:
    """Queue those of `hours` that are stale for these devices, if their site is fused."""
    sql = f"""INSERT INTO unfused_hours (site_id, hour)
        SELECT DISTINCT d.site_id, h.hour FROM fused_sites f
        JOIN devices d ON d.site_id = f.site_id JOIN stale_hours h ON h.device_id = d.id
        WHERE d.id IN {format_integers(device_ids)} AND h.hour IN {format_integers(hours)}
        {INCREMENT_REVISION}"""
    database.execute(sql)


def get_queued_hours(database: Database, site_id: int, max_count: int) -> list[QueuedHour]:
    """Return the site's queued UTC hours, newest first."""
    sql = "SELECT site_id, hour, revision FROM unfused_hours WHERE site_id = ? ORDER BY hour DESC LIMIT ?"
    return database.fetch_rows(QueuedHour, sql, site_id, max_count)


def dequeue_hour(database: Database, queued: QueuedHour) -> None:
    """Remove the hour from the queue, unless it has been queued again since it was read."""
    database.execute("DELETE FROM unfused_hours WHERE site_id = ? AND hour = ? AND revision = ?", *queued)


def compute_digest(database: Database, device_ids: Iterable[int], start_s: int, end_s: int) -> WindowDigest:
    event_types = ("crossing", *TRACK_DETAIL_TYPES)
    sql = f"""SELECT COUNT(*) FILTER (WHERE type = 'crossing'),
            CAST(COALESCE(
                SUM(CAST((time - ?) * 1000 AS BIGINT)) FILTER (WHERE type = 'crossing'), 0
            ) AS BIGINT),
            COUNT(*) FILTER (WHERE type <> 'crossing')
        FROM messages WHERE device_id IN {format_integers(device_ids)}
        AND type IN {format_placeholders(event_types)} AND time >= ? AND time < ?"""
    [digest] = database.fetch_rows(WindowDigest, sql, start_s, *event_types, start_s, end_s)
    return digest


def get_saved_digest(database: Database, site_id: int, start_s: int) -> WindowDigest:
    sql = f"SELECT {', '.join(WindowDigest._fields)} FROM fused_windows WHERE site_id = ? AND start_s = ?"
    return next(iter(database.fetch_rows(WindowDigest, sql, site_id, start_s)), WindowDigest())


def save_digest(database: Database, site_id: int, start_s: int, digest: WindowDigest) -> None:
    key_columns = ("site_id", "start_s")
    columns = (*key_columns, *WindowDigest._fields)
    database.upsert_rows("fused_windows", columns, [(site_id, start_s, *digest)], key_columns)


def get_door_crossings(
    database: Database, device_ids: Iterable[int], start_s: int, end_s: int
) -> list[StoredCrossing]:
    """Return the crossings in time order, without those that have no position or whose line is indoors."""
    sql = f"""SELECT m.epoch_id, m.seq, m.device_id, m.time, m.is_duplicate, m.body FROM messages m
        LEFT JOIN lines r ON r.device_id = m.device_id AND r.line = m.place
        WHERE m.device_id IN {format_integers(device_ids)} AND m.type = 'crossing'
        AND m.track <> {WITHHELD_TRACK_ID}
        AND m.time >= ? AND m.time < ? AND COALESCE(r.role, '') <> '{INDOOR_ROLE}'
        AND (r.role = '{DOOR_ROLE}' OR NOT EXISTS (
            SELECT 1 FROM line_hours l WHERE l.device_id = m.device_id AND l.line = m.place AND l.is_inner = 1
            AND l.hour > CAST(m.time AS BIGINT) - {HOUR_S} AND l.hour <= CAST(m.time AS BIGINT)
        ))
        ORDER BY m.time, m.seq"""
    crossings = []
    for epoch_id, seq, device_id, time, is_duplicate, body in database.fetch_all(sql, start_s, end_s):
        event = EVENT_DECODERS["crossing"].decode(body)
        point = (event.x, event.y)
        crossings.append(
            StoredCrossing(epoch_id, seq, device_id, time, bool(is_duplicate), event.line, event.dir, point)
        )
    return crossings


def save_duplicate_flags(database: Database, crossings: Sequence[StoredCrossing]) -> None:
    sql = "UPDATE messages SET is_duplicate = ? WHERE epoch_id = ? AND seq = ?"
    for crossing in crossings:
        database.execute(sql, int(crossing.is_duplicate), crossing.epoch_id, crossing.seq)
