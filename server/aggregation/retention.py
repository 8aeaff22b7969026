"""Deletes track detail that is older than the retention period. No count depends on it."""

import math
from collections.abc import Iterator

from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.common.units import DAY_S
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import Database, format_placeholders
from transom.server.db.clock_status import UNSURE
from transom.server.db.queries.sites import get_devices
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

ROWS_PER_TRANSACTION = 2000
MIN_STORED_S = DAY_S
"""A message is kept this long after its arrival, because its time may still be corrected."""


def expire_tracks(database: Database, config: CollectorConfig, now_s: float) -> Iterator[None]:
    """Delete track detail older than the retention period. Yields after each short transaction."""
    keep_days = config.keep_tracks_days or database.fetch_value("SELECT keep_tracks_days FROM collector")
    if keep_days is None or math.isinf(keep_days):
        return
    cutoff_s = now_s - keep_days * DAY_S
    with write_transaction(database):
        _delete_diagnostic_copies(database, config.site_filter, cutoff_s)
    yield
    for device in get_devices(database, config.site_filter):
        deleted_count = ROWS_PER_TRANSACTION
        while deleted_count == ROWS_PER_TRANSACTION:
            with write_transaction(database):
                database.lock_sites([device.site_id])
                deleted_count = _delete_track_detail(database, device.id, cutoff_s, now_s)
            yield


def _delete_diagnostic_copies(database: Database, site_filter: SiteFilter, cutoff_s: float) -> None:
    """Delete the track detail among the conflicting and the rejected messages, by its arrival time."""
    event_types = tuple(TRACK_DETAIL_TYPES)
    site_condition = site_filter.format_condition()
    database.execute(
        f"""DELETE FROM rival_messages WHERE received < ?
        AND {database.dialect.json_field("body", "type")} IN {format_placeholders(event_types)}
        AND epoch_id IN (SELECT id FROM epochs JOIN fleet USING (device_id) WHERE {site_condition})""",
        cutoff_s,
        *event_types,
        *site_filter.names,
    )
    # A rejected payload can be truncated or invalid JSON.
    for event_type in event_types:
        sql = f"DELETE FROM set_aside WHERE received < ? AND payload LIKE ? AND {site_condition}"
        database.execute(sql, cutoff_s, f'%"{event_type}"%', *site_filter.names)


def _delete_track_detail(database: Database, device_id: int, cutoff_s: float, now_s: float) -> int:
    """A recent message from an unsynchronised clock can be dated 1970, so its arrival time decides."""
    event_types = tuple(TRACK_DETAIL_TYPES)
    sql = f"""DELETE FROM messages WHERE (epoch_id, seq) IN (
        SELECT epoch_id, seq FROM messages WHERE device_id = ? AND type IN {format_placeholders(event_types)}
        AND time < ? AND received < ? AND (clock <> '{UNSURE}' OR received < ?) LIMIT {ROWS_PER_TRANSACTION}
    ) RETURNING seq"""
    return len(database.fetch_all(sql, device_id, *event_types, cutoff_s, now_s - MIN_STORED_S, cutoff_s))
