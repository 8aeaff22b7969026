"""Maintains `site_hours`, which holds each hour's local time and door coverage, and `stale_hours`."""

from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import NamedTuple

from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar, get_utc_hours
from transom.server.aggregation.inner_lines import MAX_TRANSIT_S
from transom.server.db.base import Database, format_integers
from transom.server.db.queries.sites import renew_site_revisions


class SiteHourRow(NamedTuple):
    site_id: int
    hour: int
    local_time: str
    day: str
    day_start: int
    day_end: int


def build_site_hours(site_id: int, calendar: Calendar, hours: Iterable[int]) -> list[SiteHourRow]:
    rows = []
    for hour in hours:
        day = calendar.get_business_day(hour)
        row = SiteHourRow(
            site_id=site_id,
            hour=hour,
            local_time=calendar.to_local_time(hour).isoformat(" ", "minutes"),
            day=day.isoformat(),
            day_start=calendar.get_day_start(day),
            day_end=calendar.get_day_start(day + timedelta(days=1)),
        )
        rows.append(row)
    return rows


def insert_site_hours(database: Database, rows: list[SiteHourRow]) -> None:
    database.insert_rows("site_hours", SiteHourRow._fields, rows)


def delete_empty_site_hours(database: Database, site_id: int, hours: Iterable[int]) -> None:
    """Delete those of `hours` in which the site has no data, as after a clock correction."""
    sql = f"""DELETE FROM site_hours WHERE site_id = ? AND hour IN (
        SELECT hour FROM empty_site_hours WHERE site_id = ? AND hour IN {format_integers(hours)})"""
    database.execute(sql, site_id, site_id)


def refresh_door_coverage(
    database: Database, site_ids: Iterable[int], hours: Iterable[int] | None = None
) -> None:
    """Recompute `site_hours.door_observed_s` of these sites, for `hours` or for their whole history."""
    hour_condition = "" if hours is None else f"AND hour IN {format_integers(hours)}"
    database.execute(
        f"""UPDATE site_hours SET door_observed_s = (
            SELECT c.observed_s FROM door_coverage c
            WHERE c.site_id = site_hours.site_id AND c.hour = site_hours.hour
        ) WHERE site_id IN {format_integers(site_ids)} {hour_condition}"""
    )


def invalidate_site_days(database: Database, site_ids: Collection[int]) -> None:
    """Mark the whole history of these sites as stale in the cache `site_days`."""
    renew_site_revisions(database, site_ids)
    condition = f"site_id IN {format_integers(site_ids)}"
    database.execute(f"DELETE FROM site_days WHERE {condition}")
    database.execute(f"DELETE FROM stale_days WHERE {condition}")
    database.execute(f"INSERT INTO stale_days SELECT DISTINCT site_id, day FROM site_hours WHERE {condition}")


def get_affected_hours(event_type: str, time_s: float, interval_s: int) -> range:
    """Return the UTC hours whose rollups depend on a message."""
    if event_type in TRACK_DETAIL_TYPES:
        return range(0)
    if event_type == "crossing":
        return get_utc_hours(time_s - MAX_TRANSIT_S, 2 * MAX_TRANSIT_S)
    return get_utc_hours(time_s, interval_s)


def mark_hours_stale(database: Database, device_hours: Iterable[tuple[int, int]]) -> None:
    """Schedule the rollups of these (device ID, UTC hour) pairs for recomputation."""
    database.insert_rows("stale_hours", ("device_id", "hour"), list(device_hours))


def change_calendar(database: Database, site_id: int, calendar: Calendar) -> None:
    """Apply `calendar` to the site's whole history."""
    sql = "UPDATE sites SET timezone = ?, day_starts = ? WHERE id = ?"
    database.execute(sql, calendar.timezone, calendar.day_starts, site_id)
    hours = set(database.fetch_column("DELETE FROM site_hours WHERE site_id = ? RETURNING hour", site_id))
    aligned_hours = {hour for hour in hours if calendar.get_hour_start(hour) == hour}
    insert_site_hours(database, build_site_hours(site_id, calendar, aligned_hours))
    # A change to or from a zone with a fractional offset moves the hour boundaries.
    stale_hours = {utc for hour in hours - aligned_hours for utc in get_utc_hours(hour - 1, HOUR_S + 1)}
    for device_id in database.fetch_column("SELECT id FROM devices WHERE site_id = ?", site_id):
        mark_hours_stale(database, ((device_id, hour) for hour in stale_hours))
