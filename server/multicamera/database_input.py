"""Reads one business day of track events from the collector's database."""

import logging
from collections import Counter
from datetime import date, timedelta
from typing import NamedTuple

from transom.common.config.scalars import format_suggestion
from transom.common.errors import TransomError
from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.db.base import Database, open_database
from transom.server.db.queries.events import StoredEvent, read_stored_events
from transom.server.db.queries.sites import get_sites
from transom.server.multicamera.plan import SitePlan

MARGIN_S = HOUR_S
"""Events are read this far before and after the day, so that a visit across its boundary is complete."""

logger = logging.getLogger(__name__)


class BusinessDay(NamedTuple):
    site: str
    """The stored name."""
    date: date
    start_time: float
    end_time: float
    events: list[StoredEvent]
    """Includes `MARGIN_S` on each side."""


def read_business_day(database_url: str, plan: SitePlan, day: date | None) -> BusinessDay:
    """Return the track events of the cameras of `plan` on `day`, or on the latest day that has any.

    Raises:
        TransomError: The database does not have the site, or has no tracks of its cameras on that day.
    """
    cameras = {name.casefold() for name in plan.cameras}
    with open_database(database_url) as database, database.transaction():
        site, calendar = _find_site(database, plan.site)
        day = day or _find_latest_day(database, site, calendar, cameras)
        start_time = calendar.get_day_start(day)
        end_time = calendar.get_day_start(day + timedelta(days=1))
        site_events = read_stored_events(
            database, site, sorted(TRACK_DETAIL_TYPES), start_time - MARGIN_S, end_time + MARGIN_S
        )
        events = [event for event in site_events if event.device.casefold() in cameras]
        if not any(start_time <= event.time < end_time for event in events):
            raise TransomError(f"{database.name} has no tracks of these cameras for {day}")
        _warn_of_incomplete_epochs(database, site, events)
    _warn_of_unsynchronized_clocks(events)
    return BusinessDay(site, day, start_time, end_time, events)


def _find_site(database: Database, requested_name: str) -> tuple[str, Calendar]:
    """Return the stored name and the calendar of a site. The name may differ in case."""
    calendars = {site.name: Calendar(site.timezone, site.day_starts) for site in get_sites(database)}
    if requested_name in calendars:
        return requested_name, calendars[requested_name]
    for name, calendar in calendars.items():
        if name.casefold() == requested_name.casefold():
            return name, calendar
    hint = format_suggestion(requested_name, calendars) if calendars else "it has received no messages"
    raise TransomError(f"{database.name} has no site `{requested_name}`; {hint}")


def _find_latest_day(database: Database, site: str, calendar: Calendar, cameras: set[str]) -> date:
    sql = "SELECT device, MAX(time) FROM events WHERE site = ? AND type = 'track_start' GROUP BY device"
    latest_times: dict[str, float] = dict(database.fetch_all(sql, site))
    camera_times = [time for device, time in latest_times.items() if device.casefold() in cameras]
    if not camera_times:
        hint = f"; it has tracks of {', '.join(latest_times)}" if latest_times else ""
        raise TransomError(f"{database.name} has no tracks of the cameras in the site plan{hint}")
    return calendar.get_business_day(max(camera_times))


def _warn_of_incomplete_epochs(database: Database, site: str, events: list[StoredEvent]) -> None:
    epochs = {(event.device, event.epoch) for event in events}
    sql = "SELECT device, epoch, missing, dropped FROM completeness WHERE site = ? AND missing + dropped > 0"
    for device, epoch, missing_count, dropped_count in database.fetch_all(sql, site):
        if (device, epoch) in epochs:
            logger.warning(
                "%s: %d messages are missing and %d were dropped, on this day or others; counts may be low",
                device,
                missing_count,
                dropped_count,
            )


def _warn_of_unsynchronized_clocks(events: list[StoredEvent]) -> None:
    for device, count in Counter(event.device for event in events if not event.synced).items():
        logger.warning(
            "%s: the clock was not synchronized for %d messages; people may be counted twice", device, count
        )
