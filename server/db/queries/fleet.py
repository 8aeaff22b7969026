"""Device health and message completeness."""

from collections.abc import Iterable
from typing import NamedTuple

from transom.server.db.base import Database, format_integers
from transom.server.db.clock_status import SYNCED, UNSURE
from transom.server.db.queries.sites import INDOOR_ROLE
from transom.server.db.site_filter import ALL_SITES, SiteFilter


class DeviceHealthRow(NamedTuple):
    """A device's last status and health message. A value that it has not sent is None."""

    site: str
    device: str | None
    """None for a site that has never connected and whose settings name no device."""
    status: str | None
    last_seen_s: float | None
    camera: str | None
    problems: str | None
    fps: float | None
    latency_ms_p99: float | None
    memory_mb: float | None
    temperature_c: float | None
    backlog: int | None
    missing: int
    health_json: str | None


class CompletenessRow(NamedTuple):
    """Message counts of one device, over all of its epochs."""

    site: str
    device: str
    stored: int
    missing: int
    dropped: int
    conflicts: int
    rejected: int
    unsure_crossings: int
    """Crossings whose time has the clock status `unsure`."""

    @property
    def has_anomaly(self) -> bool:
        return any((self.missing, self.dropped, self.rejected, self.unsure_crossings))


class MessageLoss(NamedTuple):
    missing_count: int
    lost_entry_count: int
    """Inward door crossings that only a device's totals contain."""


def get_device_health(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[DeviceHealthRow]:
    sql = f"""SELECT site, device, status, time, camera, problems, fps, latency_ms_p99, memory_mb,
        temperature_c, backlog, missing, health FROM device_health
        WHERE {site_filter.format_condition()}"""
    return database.fetch_rows(DeviceHealthRow, sql, *site_filter.names)


def get_completeness(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[CompletenessRow]:
    # The redundant first condition on `clock` selects the partial index.
    sql = f"""SELECT site, device, COALESCE(c.stored, 0), h.missing, COALESCE(c.dropped, 0), h.conflicts,
            h.set_aside, COALESCE(u.crossing_count, 0)
        FROM fleet JOIN device_health h USING (site, device)
        LEFT JOIN (
            SELECT site, device, CAST(SUM(stored) AS BIGINT) AS stored,
                CAST(SUM(dropped) AS BIGINT) AS dropped
            FROM completeness GROUP BY site, device
        ) c USING (site, device)
        LEFT JOIN (
            SELECT device_id, COUNT(*) AS crossing_count FROM messages
            WHERE clock <> '{SYNCED}' AND clock = '{UNSURE}' AND type = 'crossing' GROUP BY device_id
        ) u USING (device_id)
        WHERE {site_filter.format_condition()}"""
    return database.fetch_rows(CompletenessRow, sql, *site_filter.names)


def count_stale_hours(database: Database, device_ids: Iterable[int]) -> int:
    """Return the number of device-hours whose rollups are not up to date."""
    sql = f"SELECT COUNT(*) FROM stale_hours WHERE device_id IN {format_integers(device_ids)}"
    return int(database.fetch_value(sql))


def count_uncounted_conflicts(database: Database, device_ids: Iterable[int]) -> int:
    """Return the number of conflicting messages of a format 1 database that no collector has counted yet."""
    sql = f"""SELECT COUNT(*) FROM rival_messages JOIN epochs ON epochs.id = epoch_id
        WHERE is_counted = 0 AND device_id IN {format_integers(device_ids)}"""
    return int(database.fetch_value(sql))


def get_message_loss(database: Database, site_id: int, start_s: int, end_s: int) -> MessageLoss:
    """Return what the site lacks that can belong to the time range.

    A message that has not arrived has no known time. It lies between its stored neighbours.
    """
    epochs = database.fetch_all(
        f"""SELECT * FROM (
            SELECT e.id, e.last_seq, e.announced_seq, e.first_on_hand, e.missing, e.dropped, (
                SELECT COALESCE(SUM(t.entered - t.stored_entered), 0) FROM epoch_totals t
                LEFT JOIN lines r ON r.device_id = e.device_id AND r.line = t.line
                WHERE t.epoch_id = e.id AND COALESCE(r.role, '') <> '{INDOOR_ROLE}'
            ) AS lost_entry_count
            FROM devices d JOIN epochs e ON e.device_id = d.id
            WHERE d.site_id = ? AND e.id NOT IN (SELECT epoch_id FROM foreign_epochs)
        ) AS epochs WHERE missing > 0 OR announced_seq > last_seq OR lost_entry_count > 0""",
        site_id,
    )
    total_missing_count = 0
    total_lost_count = 0
    for epoch_id, last_seq, announced_seq, first_on_hand, _, dropped, lost_entry_count in epochs:
        gaps = database.fetch_all("SELECT first_seq, last_seq FROM gaps WHERE epoch_id = ?", epoch_id)
        if announced_seq > last_seq:
            gaps.append((last_seq + 1, announced_seq))
        missing_count = sum(
            last - first + 1
            for first, last in gaps
            if _can_overlap(database, epoch_id, first, last, start_s, end_s)
        )
        total_missing_count += missing_count
        last_evicted_seq = max(first_on_hand - 1, _find_first_stored_seq(database, epoch_id) - 1)
        if missing_count or (
            dropped and _can_overlap(database, epoch_id, 1, last_evicted_seq, start_s, end_s)
        ):
            total_lost_count += int(lost_entry_count)
    return MessageLoss(total_missing_count, total_lost_count)


def _find_first_stored_seq(database: Database, epoch_id: int) -> int:
    return database.fetch_value("SELECT MIN(seq) FROM messages WHERE epoch_id = ?", epoch_id) or 1


def _can_overlap(
    database: Database, epoch_id: int, first_seq: int, last_seq: int, start_s: int, end_s: int
) -> bool:
    # An interval count is created at the end of its interval.
    sql = "SELECT time + span_s FROM messages WHERE epoch_id = ? AND seq {} ? ORDER BY seq {} LIMIT 1"
    previous_s = database.fetch_value(sql.format("<", "DESC"), epoch_id, first_seq)
    next_s = database.fetch_value(sql.format(">", "ASC"), epoch_id, last_seq)
    return (previous_s is None or previous_s < end_s) and (next_s is None or next_s >= start_s)
