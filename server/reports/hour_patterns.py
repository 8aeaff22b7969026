"""A site's busiest hour and its mean entries by weekday and hour. Days and coverage are as in `counts`."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from transom.common.units import HOUR_S
from transom.server.aggregation.open_quarters import QUARTER_S, QUARTERS_PER_HOUR, get_local_minutes
from transom.server.aggregation.site_days import read_site_days
from transom.server.aggregation.site_settings import Site, read_site
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.reports.counts import Count, get_counts
from transom.server.reports.footfall import MIN_OBSERVED_FRACTION
from transom.server.reports.period import DAYS_PER_WEEK, HOURS_PER_DAY, Array
from transom.server.reports.visit_sums import build_day_quarters, list_days, resolve_days

SLOT_COUNT = DAYS_PER_WEEK * HOURS_PER_DAY


@dataclass(frozen=True)
class WeekdayHour:
    site: str
    weekday: int
    """Of the business day. 0 is Monday."""
    hour: int
    mean_entered: float | None
    """Over the hours with a coverage of at least 90%."""
    coverage: float | None


class _HourlySums(NamedTuple):
    """One value for each hour of a range of days. The sums are those of `VisitSums`."""

    start_s: Array
    slot_index: Array
    """24 times the weekday of the business day, plus the local hour."""
    entered: Array
    observed_s: Array
    expected_s: Array


def get_busiest_hour(
    database: Database, site: str, first_day: date | None, last_day: date | None, now_s: float
) -> Count | None:
    """Return the first hour with the most visits, or None if there was no visit."""
    settings = read_site(database, site)
    hours = _sum_hours(database, settings, first_day, last_day, now_s)
    if not hours.entered.any():
        return None
    start_s = int(hours.start_s[hours.entered.argmax()])
    day = settings.calendar.get_business_day(start_s)
    counts = get_counts(database, SiteFilter((site,)), day, day, "hour", now_s)
    return counts[(start_s - settings.calendar.get_day_start(day)) // HOUR_S]


def get_weekday_hours(
    database: Database, site: str, first_day: date | None, last_day: date | None, now_s: float
) -> list[WeekdayHour]:
    """Return all hours of the week, in order."""
    hours = _sum_hours(database, read_site(database, site), first_day, last_day, now_s)
    is_due = (hours.expected_s > 0) & (hours.start_s + HOUR_S <= now_s)
    slot_indices = hours.slot_index[is_due]
    coverages = np.minimum(hours.observed_s[is_due] / hours.expected_s[is_due], 1)
    is_observed = coverages >= MIN_OBSERVED_FRACTION
    mean_entries = _average_by_slot(slot_indices[is_observed], hours.entered[is_due][is_observed])
    mean_coverages = _average_by_slot(slot_indices, coverages)
    return [
        WeekdayHour(site, *divmod(index, HOURS_PER_DAY), mean_entries[index], mean_coverages[index])
        for index in range(SLOT_COUNT)
    ]


def _sum_hours(
    database: Database, site: Site, first_day: date | None, last_day: date | None, now_s: float
) -> _HourlySums:
    first_day, last_day = resolve_days(site, first_day, last_day, now_s)
    site_days = read_site_days(database, [site], first_day, last_day)
    slot_indices: list[int] = []
    is_open: list[bool] = []
    is_due: list[bool] = []
    entered: list[int] = []
    observed_s: list[float] = []
    for day in list_days(first_day, last_day):
        site_day = site_days.get((site.id, day))
        day_quarters = build_day_quarters(site, day, site_day, now_s)
        quarter_count = len(day_quarters.starts_s)
        first_slot_index = day.weekday() * HOURS_PER_DAY
        hour_minutes = get_local_minutes(site.calendar, day)[::QUARTERS_PER_HOUR]
        slot_indices += [first_slot_index + minute // 60 % HOURS_PER_DAY for minute in hour_minutes]
        is_open += day_quarters.open_mask
        is_due += [True] * day_quarters.due_count + [False] * (quarter_count - day_quarters.due_count)
        quarters = site_day.quarters if site_day else None
        entered += quarters.entered if quarters else [0] * quarter_count
        observed_s += quarters.observed_s if quarters else [0.0] * quarter_count
    open_mask = np.array(is_open, bool)
    expected_mask = open_mask & np.array(is_due, bool)
    return _HourlySums(
        start_s=site.calendar.get_day_start(first_day) + HOUR_S * np.arange(len(slot_indices)),
        slot_index=np.array(slot_indices),
        entered=_sum_by_hour(np.array(entered, int) * open_mask),
        observed_s=_sum_by_hour(np.array(observed_s, float) * expected_mask),
        expected_s=_sum_by_hour(QUARTER_S * expected_mask),
    )


def _sum_by_hour(quarter_values: Array) -> Array:
    return np.asarray(quarter_values.reshape(-1, QUARTERS_PER_HOUR).sum(axis=1))


def _average_by_slot(slot_indices: Array, values: Array) -> list[float | None]:
    sums = np.bincount(slot_indices, values, SLOT_COUNT).tolist()
    counts = np.bincount(slot_indices, minlength=SLOT_COUNT).tolist()
    return [total / count if count else None for total, count in zip(sums, counts, strict=True)]
