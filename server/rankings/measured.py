"""Sums the measured visits of many sites over the same business days."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.open_quarters import count_open_seconds, get_open_mask, get_quarter_starts
from transom.server.aggregation.opening_hours import OpeningHours
from transom.server.aggregation.site_days import EncodedDay, read_encoded_days, sum_site_days
from transom.server.aggregation.site_settings import Site
from transom.server.db.base import Database
from transom.server.db.queries.sites import get_site_revisions
from transom.server.reports.visit_sums import DayQuarters, VisitSums, count_due_quarters, list_days

CACHE_SIZE = 16_384
CACHED_DAY_COUNT = 16


class _CachedDay(NamedTuple):
    revision: float | None
    encoded_day: EncodedDay | None


def sum_measured_visits(
    database: Database,
    sites: Sequence[Site],
    first_day: date,
    last_day: date,
    first_partial_day: date,
    ends_s: dict[Calendar, float],
    now_s: float,
) -> dict[int, VisitSums]:
    """Return the sums by site ID.

    Args:
        first_partial_day: Earlier days are summed whole, because they have ended and their counts are due.
        ends_s: The Unix time at which the sum ends, for the calendar of each of `sites`.
    """
    sums_by_site = {site.id: VisitSums() for site in sites}
    last_whole_day = min(last_day, first_partial_day - timedelta(days=1))
    if first_day <= last_whole_day:
        for site in sites:
            expected_s = count_open_seconds(site.opening_hours, site.calendar, first_day, last_whole_day)
            sums_by_site[site.id].expected_s = expected_s
        for site_id, day_sums in sum_site_days(database, sites, first_day, last_whole_day):
            sums = sums_by_site[site_id]
            sums.entered += day_sums.entered
            sums.exited += day_sums.exited
            sums.observed_s += day_sums.observed_s
            sums.has_data |= any(day_sums)
    for day in list_days(max(first_day, first_partial_day), last_day):
        encoded_days = _read_changed_days(database, sites, day)
        for site in sites:
            _add_partial_day(sums_by_site[site.id], site, day, encoded_days[site.id], ends_s, now_s)
    return sums_by_site


@lru_cache(CACHED_DAY_COUNT)
def _get_day_cache(_day: date) -> dict[int, _CachedDay]:
    """Return the entries of a day by site ID. All threads share them."""
    return {}


def _read_changed_days(database: Database, sites: Sequence[Site], day: date) -> dict[int, EncodedDay | None]:
    """Return `day` by site ID. Only the sites with a new revision are read from the database."""
    revisions = get_site_revisions(database, (site.id for site in sites))
    cache = _get_day_cache(day)
    encoded_days = {}
    changed_sites = []
    for site in sites:
        cached = cache.get(site.id)
        if cached and site.id in revisions and cached.revision == revisions[site.id]:
            encoded_days[site.id] = cached.encoded_day
        else:
            changed_sites.append(site)
    fetched_days = read_encoded_days(database, changed_sites, day) if changed_sites else {}
    for site in changed_sites:
        encoded_days[site.id] = fetched_days.get(site.id)
        cache[site.id] = _CachedDay(revisions.get(site.id), encoded_days[site.id])
    return encoded_days


def _add_partial_day(
    sums: VisitSums,
    site: Site,
    day: date,
    encoded_day: EncodedDay | None,
    ends_s: dict[Calendar, float],
    now_s: float,
) -> None:
    """Add the day up to its end time, with a proportional part of the quarter hour that contains it."""
    starts_s = get_quarter_starts(site.calendar, day)
    position = min(max(0, (ends_s[site.calendar] - starts_s.start) / starts_s.step), len(starts_s))
    whole_count = math.floor(position)
    due_count = count_due_quarters(starts_s, encoded_day.max_interval_s if encoded_day else 0, now_s)
    whole, last = _sum_quarters(site.opening_hours, site.calendar, day, encoded_day, due_count, whole_count)
    sums.entered += whole.entered + round((position - whole_count) * last.entered)
    sums.exited += whole.exited + round((position - whole_count) * last.exited)
    sums.observed_s += whole.observed_s
    sums.expected_s += whole.expected_s
    sums.has_data |= whole.has_data or last.has_data


@lru_cache(CACHE_SIZE)
def _sum_quarters(
    opening_hours: OpeningHours,
    calendar: Calendar,
    day: date,
    encoded_day: EncodedDay | None,
    due_count: int,
    quarter_count: int,
) -> tuple[VisitSums, VisitSums]:
    """Return the sums of the first `quarter_count` quarter hours, and of the next one.

    Few sites change between two refreshes of the live overview, so most calls are answered by the cache.
    """
    site_day = encoded_day.decode_day() if encoded_day else None
    quarters = DayQuarters(
        get_quarter_starts(calendar, day), get_open_mask(opening_hours, calendar, day), site_day, due_count
    )
    whole = VisitSums()
    quarters.add_quarters(whole, 0, quarter_count)
    last = VisitSums()
    quarters.add_quarters(last, quarter_count, quarter_count + 1)
    return whole, last
