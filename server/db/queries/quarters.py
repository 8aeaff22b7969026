"""Door crossings and observed time by quarter hour, from which `aggregation.site_days` builds its cache."""

from collections.abc import Iterable
from typing import NamedTuple

from transom.server.db.base import Database, format_integers
from transom.server.db.queries.sites import INDOOR_ROLE


class DoorQuarterRow(NamedTuple):
    site_id: int
    day: str
    hour: int
    quarter: int
    entered: int
    exited: int


class ObservedQuartersRow(NamedTuple):
    site_id: int
    day: str
    hour: int
    mean_observed_s: float
    """The hour's mean over the devices that should observe a door."""
    quarter_sums_s: list[float]
    """The sum over those devices for each quarter hour."""


def get_door_quarters(
    database: Database, site_ids: Iterable[int], start_s: int, end_s: int
) -> list[DoorQuarterRow]:
    """Return one row for each door and quarter hour with a crossing."""
    join = database.dialect.ordered_join
    sql = f"""SELECT l.site_id, h.day, l.hour, q.quarter, q.entered, q.exited FROM fleet_line_hours l
        {join} site_hours h ON h.site_id = l.site_id AND h.hour = l.hour AND h.hour >= ? AND h.hour < ?
        {join} line_quarters q ON q.device_id = l.device_id AND q.hour = l.hour AND q.line = l.line
        WHERE l.site_id IN {format_integers(site_ids)} AND l.hour >= ? AND l.hour < ? AND l.is_door = 1"""
    return database.fetch_rows(DoorQuarterRow, sql, start_s, end_s, start_s, end_s)


def get_observed_quarters(
    database: Database, site_ids: Iterable[int], start_s: int, end_s: int
) -> list[ObservedQuartersRow]:
    join = database.dialect.ordered_join
    sql = f"""SELECT h.site_id, h.day, h.hour, h.door_observed_s,
            SUM(w.quarter_0_s), SUM(w.quarter_1_s), SUM(w.quarter_2_s), SUM(w.quarter_3_s)
        FROM site_hours h {join} devices d ON d.site_id = h.site_id
        {join} device_hours w ON w.device_id = d.id AND w.hour = h.hour
        WHERE h.site_id IN {format_integers(site_ids)} AND h.hour >= ? AND h.hour < ? AND EXISTS (
            SELECT 1 FROM lines r WHERE r.device_id = d.id AND r.role <> '{INDOOR_ROLE}'
            AND h.hour BETWEEN r.first_hour AND r.last_hour
        )
        GROUP BY h.site_id, h.hour, h.day, h.door_observed_s"""
    return [
        ObservedQuartersRow(site_id, day, hour, mean_observed_s, quarter_sums_s)
        for site_id, day, hour, mean_observed_s, *quarter_sums_s in database.fetch_all(sql, start_s, end_s)
    ]


def get_max_intervals(database: Database, site_ids: Iterable[int]) -> dict[int, int]:
    """Return the length in seconds of the longest interval count that each site's devices have sent."""
    sql = f"""SELECT d.site_id, MAX(e.longest_span_s)
        FROM devices d {database.dialect.ordered_join} epochs e ON e.device_id = d.id
        WHERE d.site_id IN {format_integers(site_ids)} GROUP BY d.site_id"""
    return dict(database.fetch_all(sql))


def get_longest_interval(database: Database) -> int:
    """Return the length in seconds of the longest interval count that any device has sent, or 0."""
    return int(database.fetch_value("SELECT COALESCE(MAX(longest_span_s), 0) FROM epochs"))
