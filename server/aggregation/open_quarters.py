"""The quarter hours of a business day in which a site is open."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache

from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.opening_hours import OpeningHours, OpenSpan

QUARTER_S = 900
QUARTERS_PER_HOUR = HOUR_S // QUARTER_S
CACHE_SIZE = 16_384


@lru_cache(CACHE_SIZE)
def get_quarter_starts(calendar: Calendar, day: date) -> range:
    """Return the start of each quarter hour of a business day, in Unix seconds."""
    return range(calendar.get_day_start(day), calendar.get_day_start(day + timedelta(days=1)), QUARTER_S)


@lru_cache(CACHE_SIZE)
def get_open_mask(opening_hours: OpeningHours, calendar: Calendar, day: date) -> tuple[bool, ...]:
    """Return, for each element of `get_quarter_starts`, whether the site is open."""
    return _compute_mask(tuple(opening_hours.get_spans_around(day)), get_local_minutes(calendar, day))


@lru_cache(CACHE_SIZE)
def count_open_seconds(
    opening_hours: OpeningHours, calendar: Calendar, first_day: date, last_day: date
) -> int:
    days = (first_day + timedelta(days=offset) for offset in range((last_day - first_day).days + 1))
    return QUARTER_S * sum(sum(get_open_mask(opening_hours, calendar, day)) for day in days)


@lru_cache(CACHE_SIZE)
def get_local_minutes(calendar: Calendar, day: date) -> tuple[int, ...]:
    """Return the wall-clock time of each quarter hour, in minutes since the midnight of `day`."""
    midnight = datetime.combine(day, time())
    local_times = (calendar.to_local_time(start_s) for start_s in get_quarter_starts(calendar, day))
    return tuple((local.replace(tzinfo=None) - midnight) // timedelta(minutes=1) for local in local_times)


@lru_cache(CACHE_SIZE)
def _compute_mask(spans: tuple[OpenSpan, ...], minutes: tuple[int, ...]) -> tuple[bool, ...]:
    return tuple(any(span.start_minute <= minute < span.end_minute for span in spans) for minute in minutes)
