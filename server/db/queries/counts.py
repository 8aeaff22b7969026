"""Crossings and observed time."""

from typing import NamedTuple

from transom.server.db.base import Database


class LineHourRow(NamedTuple):
    line: str
    hour: int
    entered: int
    exited: int
    is_door: int
    """1 if the crossings are visits, otherwise 0."""


class ObservedHourRow(NamedTuple):
    """The observed time of each quarter of an hour."""

    hour: int
    quarter_0_s: float
    quarter_1_s: float
    quarter_2_s: float
    quarter_3_s: float


class ReportingSpanRow(NamedTuple):
    """The time that a device's interval counts cover. All fields are None if it has sent none."""

    first_s: float | None
    last_s: float | None
    first_clock_event_s: float | None
    max_interval_s: int | None


def get_line_hours(database: Database, device_id: int, start_s: int, end_s: int) -> list[LineHourRow]:
    sql = """SELECT line, hour, entered, exited, is_door FROM fleet_line_hours
        WHERE device_id = ? AND hour >= ? AND hour < ?"""
    return database.fetch_rows(LineHourRow, sql, device_id, start_s, end_s)


def get_observed_hours(database: Database, device_id: int, start_s: int, end_s: int) -> list[ObservedHourRow]:
    sql = f"""SELECT {", ".join(ObservedHourRow._fields)} FROM device_hours
        WHERE device_id = ? AND hour >= ? AND hour < ?"""
    return database.fetch_rows(ObservedHourRow, sql, device_id, start_s, end_s)


def get_reporting_span(database: Database, device_id: int) -> ReportingSpanRow:
    sql = """SELECT
        (SELECT first_s FROM device_hours WHERE device_id = ? ORDER BY hour LIMIT 1),
        (SELECT last_s FROM device_hours WHERE device_id = ? ORDER BY hour DESC LIMIT 1),
        (SELECT MIN(time) FROM messages WHERE device_id = ? AND type = 'clock'),
        (SELECT MAX(longest_span_s) FROM epochs WHERE device_id = ?)"""
    [row] = database.fetch_rows(ReportingSpanRow, sql, device_id, device_id, device_id, device_id)
    return row


def find_first_hour(database: Database, site_id: int, min_time_s: float) -> int | None:
    """Return the site's first hour with data that starts at or after `min_time_s`."""
    sql = "SELECT MIN(hour) FROM site_hours WHERE site_id = ? AND hour >= ?"
    hour: int | None = database.fetch_value(sql, site_id, int(min_time_s))
    return hour


def find_last_hour(database: Database, site_id: int, max_time_s: float) -> int | None:
    """Return the site's last hour with data that starts at or before `max_time_s`."""
    sql = "SELECT MAX(hour) FROM site_hours WHERE site_id = ? AND hour <= ?"
    hour: int | None = database.fetch_value(sql, site_id, int(max_time_s))
    return hour
