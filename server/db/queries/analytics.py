"""Zones, areas, flows, groups, speeds and alerts."""

from collections.abc import Callable
from typing import NamedTuple

from transom.server.db.base import Database, RowT


class ZoneHourRow(NamedTuple):
    zone: str
    hour: int
    is_queue: int
    exited: int
    dwell_s: float
    """The sum over the zone visits that ended in the hour."""
    dwell_max_s: float
    """0 if no zone visit ended."""
    person_s: float
    observed_s: float
    peak: int


class AreaHourRow(NamedTuple):
    """An hour in which the area's occupancy changed."""

    area: str
    hour: int
    highest: int
    inside: int
    """The last occupancy of the hour."""
    capacity: int
    """0 if the area has none."""


class ZoneTotalRow(NamedTuple):
    device: str
    zone: str
    is_queue: int
    entered: int
    peak: int
    dwell_mean_s: float | None
    dwell_max_s: float | None


class FlowTotalRow(NamedTuple):
    device: str
    from_zone: str
    to_zone: str
    people: int
    mean_transit_s: float


class GroupTotalRow(NamedTuple):
    device: str
    size: int
    group_count: int


class SpeedTotalRow(NamedTuple):
    device: str
    people: int
    mean_speed_m_s: float
    mean_distance_m: float


class AlertTotalRow(NamedTuple):
    device: str
    name: str
    location_name: str
    """The line, zone or area. Empty for an alert about the device."""
    raised_count: int
    last_hour: int


def get_zone_hours(database: Database, device_id: int, start_s: int, end_s: int) -> list[ZoneHourRow]:
    sql = """SELECT zone, hour, queue, exited, dwell_s, COALESCE(dwell_max_s, 0), person_s, observed_s, peak
        FROM zone_hours WHERE device_id = ? AND hour >= ? AND hour < ?"""
    return database.fetch_rows(ZoneHourRow, sql, device_id, start_s, end_s)


def get_area_hours(database: Database, device_id: int, start_s: int, end_s: int) -> list[AreaHourRow]:
    sql = """SELECT area, hour, highest, inside, COALESCE(capacity, 0)
        FROM area_hours WHERE device_id = ? AND hour >= ? AND hour < ?"""
    return database.fetch_rows(AreaHourRow, sql, device_id, start_s, end_s)


def get_zone_totals(database: Database, site_id: int, start_s: int, end_s: int) -> list[ZoneTotalRow]:
    keys = "device, zone"
    aggregates = (
        "MAX(queue), SUM(entered), MAX(peak), SUM(dwell_s) / NULLIF(SUM(exited), 0), MAX(dwell_max_s)"
    )
    return sorted(_sum_hours(database, ZoneTotalRow, "zone_hours", keys, aggregates, site_id, start_s, end_s))


def get_flow_totals(database: Database, site_id: int, start_s: int, end_s: int) -> list[FlowTotalRow]:
    keys = "device, from_zone, to_zone"
    aggregates = "SUM(people), SUM(transit_s) / SUM(people)"
    return sorted(_sum_hours(database, FlowTotalRow, "flow_hours", keys, aggregates, site_id, start_s, end_s))


def get_group_totals(database: Database, site_id: int, start_s: int, end_s: int) -> list[GroupTotalRow]:
    keys = "device, size"
    return sorted(
        _sum_hours(database, GroupTotalRow, "group_hours", keys, "SUM(seen)", site_id, start_s, end_s)
    )


def get_speed_totals(database: Database, site_id: int, start_s: int, end_s: int) -> list[SpeedTotalRow]:
    aggregates = "SUM(people), SUM(speed_m_s) / SUM(people), SUM(distance_m) / SUM(people)"
    return sorted(
        _sum_hours(database, SpeedTotalRow, "speed_hours", "device", aggregates, site_id, start_s, end_s)
    )


def get_alert_totals(database: Database, site_id: int, start_s: int, end_s: int) -> list[AlertTotalRow]:
    keys = "device, name, place"
    aggregates = "SUM(raised), MAX(hour)"
    return sorted(
        _sum_hours(database, AlertTotalRow, "alert_hours", keys, aggregates, site_id, start_s, end_s)
    )


def _sum_hours(
    database: Database,
    row_type: Callable[..., RowT],
    table: str,
    keys: str,
    aggregates: str,
    site_id: int,
    start_s: int,
    end_s: int,
) -> list[RowT]:
    sql = f"""SELECT {keys}, {aggregates} FROM fleet {database.dialect.ordered_join} {table} USING (device_id)
        WHERE site_id = ? AND hour >= ? AND hour < ? GROUP BY {keys}"""
    return database.fetch_rows(row_type, sql, site_id, start_s, end_s)
