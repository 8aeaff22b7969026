"""Keeps the hourly tables consistent with the stored messages.

An hour is always recomputed from its messages, never incremented. Late messages, revised counts, clock
corrections and time zone changes therefore share one code path, and the order of arrival has no effect.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.hourly_tables import HOURLY_TABLES
from transom.server.aggregation.line_roles import find_role_changes, save_line_roles
from transom.server.aggregation.line_spans import update_line_spans
from transom.server.aggregation.range_rollups import compute_rollups
from transom.server.aggregation.rollup_range import RollupRange, RowsByRange
from transom.server.aggregation.site_config import apply_site_config
from transom.server.aggregation.site_days import refresh_site_days
from transom.server.aggregation.site_hours import (
    build_site_hours,
    delete_empty_site_hours,
    insert_site_hours,
    invalidate_site_days,
    refresh_door_coverage,
)
from transom.server.aggregation.site_settings import read_sites
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import Database, format_integers
from transom.server.db.queries.fusion import queue_hours_for_fusion
from transom.server.db.queries.sites import get_devices_by_id
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

HOURS_PER_TRANSACTION = 96


class _StaleHour(NamedTuple):
    device_id: int
    hour: int
    site_id: int


class _DeviceContext(NamedTuple):
    device_id: int
    site_id: int
    timezone: str
    day_starts: int
    max_interval_s: int


def update_rollups(database: Database, config: CollectorConfig) -> Iterator[None]:
    """Apply `config`, then recompute each stale hour once. Yields after each short transaction."""
    apply_site_config(database, config)
    previous = _StaleHour(device_id=0, hour=0, site_id=0)
    while stale_hours := _get_next_stale_hours(database, config.site_filter, previous):
        previous = stale_hours[-1]
        with write_transaction(database):
            database.lock_sites({stale.site_id for stale in stale_hours})
            _recompute_hours(database, stale_hours)
        yield
        if len(stale_hours) < HOURS_PER_TRANSACTION:
            return  # Following new arrivals would make the devices with lower IDs wait indefinitely.


def _get_next_stale_hours(
    database: Database, site_filter: SiteFilter, previous: _StaleHour
) -> list[_StaleHour]:
    return database.fetch_rows(
        _StaleHour,
        f"""SELECT h.device_id, h.hour, f.site_id FROM stale_hours h JOIN fleet f ON f.device_id = h.device_id
        WHERE (h.device_id, h.hour) > (?, ?) AND {site_filter.format_condition()}
        ORDER BY h.device_id, h.hour LIMIT ?""",
        previous.device_id,
        previous.hour,
        *site_filter.names,
        HOURS_PER_TRANSACTION,
    )


def _recompute_hours(database: Database, stale_hours: list[_StaleHour]) -> None:
    hours_by_device: dict[int, list[int]] = defaultdict(list)
    for stale in stale_hours:
        hours_by_device[stale.device_id].append(stale.hour)
    queue_hours_for_fusion(database, hours_by_device, {stale.hour for stale in stale_hours})
    _delete_stale_marks(database, stale_hours)
    ranges = []
    for device in _get_device_contexts(database, hours_by_device):
        calendar = Calendar(device.timezone, device.day_starts)
        ranges += [
            RollupRange(device.site_id, device.device_id, calendar, start_s, end_s, device.max_interval_s)
            for start_s, end_s in _merge_into_local_ranges(hours_by_device[device.device_id], calendar)
        ]
    rows_by_range = compute_rollups(database, ranges)
    _replace_hourly_rows(database, rows_by_range)
    _update_site_hours(database, rows_by_range)
    _update_doors(database, rows_by_range)


def _delete_stale_marks(database: Database, stale_hours: list[_StaleHour]) -> None:
    device_ids_by_hour: dict[int, list[int]] = defaultdict(list)
    for stale in stale_hours:
        device_ids_by_hour[stale.hour].append(stale.device_id)
    for hour, device_ids in device_ids_by_hour.items():
        sql = f"DELETE FROM stale_hours WHERE device_id IN {format_integers(device_ids)} AND hour = ?"
        database.execute(sql, hour)


def _update_site_hours(database: Database, rows_by_range: RowsByRange) -> None:
    site_hours = []
    for rollup_range, rows in rows_by_range.items():
        hours_with_data = {row.hour for row in rows}
        site_hours += build_site_hours(rollup_range.site_id, rollup_range.calendar, hours_with_data)
        empty_hours = set(rollup_range.hours) - hours_with_data
        if empty_hours:
            delete_empty_site_hours(database, rollup_range.site_id, empty_hours)
    insert_site_hours(database, site_hours)


def _update_doors(database: Database, rows_by_range: RowsByRange) -> None:
    """Update the spans and roles of the lines, then the door coverage, then the cached days."""
    redefined_ids = update_line_spans(database, rows_by_range)
    devices = get_devices_by_id(database, {rollup_range.device_id for rollup_range in rows_by_range})
    site_filter = SiteFilter(tuple({device.site for device in devices}))
    sites = {site.id: site for site in read_sites(database, site_filter)}
    role_changes = find_role_changes(database, sites, devices)
    save_line_roles(database, role_changes)
    redefined_ids.update(line.device_id for line in role_changes)
    # The last hour of a retired device decides in which other hours it is expected.
    redefined_site_ids = {
        device.site_id for device in devices if device.id in redefined_ids or device.is_retired
    }
    if redefined_site_ids:
        refresh_door_coverage(database, redefined_site_ids)
        invalidate_site_days(database, redefined_site_ids)
    hours = {hour for rollup_range in rows_by_range for hour in rollup_range.hours}
    refresh_door_coverage(database, {device.site_id for device in devices} - redefined_site_ids, hours)
    days = {
        (rollup_range.site_id, rollup_range.calendar.get_business_day(hour))
        for rollup_range in rows_by_range
        for hour in rollup_range.hours
    }
    refresh_site_days(database, list(sites.values()), days)


def _get_device_contexts(database: Database, device_ids: Iterable[int]) -> list[_DeviceContext]:
    sql = f"""SELECT d.id, s.id, s.timezone, s.day_starts,
            (SELECT COALESCE(MAX(longest_span_s), 0) FROM epochs WHERE device_id = d.id)
        FROM devices d JOIN sites s ON s.id = d.site_id WHERE d.id IN {format_integers(device_ids)}"""
    return database.fetch_rows(_DeviceContext, sql)


def _merge_into_local_ranges(sorted_utc_hours: Iterable[int], calendar: Calendar) -> list[tuple[int, int]]:
    """Return the start and end of each run of consecutive local hours that covers `sorted_utc_hours`."""
    ranges: list[tuple[int, int]] = []
    for hour in sorted_utc_hours:
        start_s = calendar.get_hour_start(hour)
        end_s = calendar.get_hour_start(hour + HOUR_S - 1) + HOUR_S
        if ranges:
            previous_start_s, previous_end_s = ranges[-1]
            if start_s <= previous_end_s:
                ranges.pop()
                start_s = previous_start_s
        ranges.append((start_s, end_s))
    return ranges


def _replace_hourly_rows(database: Database, rows_by_range: RowsByRange) -> None:
    """Devices with the same time range, which is the usual case, share one DELETE per table."""
    device_ids_by_bounds: dict[tuple[int, int], list[int]] = defaultdict(list)
    for rollup_range in rows_by_range:
        device_ids_by_bounds[rollup_range.start_s, rollup_range.end_s].append(rollup_range.device_id)
    for table, row_type in HOURLY_TABLES.items():
        for (start_s, end_s), device_ids in device_ids_by_bounds.items():
            condition = f"device_id IN {format_integers(device_ids)} AND hour >= ? AND hour < ?"
            database.execute(f"DELETE FROM {table} WHERE {condition}", start_s, end_s)
        table_rows = [
            (rollup_range.device_id, *row)
            for rollup_range, rows in rows_by_range.items()
            for row in rows
            if isinstance(row, row_type)
        ]
        database.insert_rows(table, ("device_id", *row_type._fields), table_rows)
