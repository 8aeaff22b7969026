"""Adds up a site's visits and coverage over parts of business days."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress
from typing import NamedTuple

from transom.common.errors import TransomError
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.open_quarters import QUARTER_S, get_open_mask, get_quarter_starts
from transom.server.aggregation.site_days import SiteDay
from transom.server.aggregation.site_settings import Site
from transom.server.reports.coverage import DELIVERY_GRACE_S
from transom.server.reports.scope import check_day_range

DEFAULT_INTERVAL_S = 900
"""The assumed length of the interval counts of a day that has no data yet."""
UNSETTLED_DAY_COUNT = 2
"""Interval counts of today and yesterday can still be outstanding."""
COVERAGE_DECIMALS = 4
MIN_YEAR = 1900
MAX_YEAR = 2499


@dataclass(slots=True)
class VisitSums:
    entered: int = 0
    exited: int = 0
    entered_outside: int = 0
    exited_outside: int = 0
    observed_s: float = 0.0
    """Within the opening hours whose interval counts are due."""
    expected_s: float = 0.0
    has_data: bool = False

    @property
    def coverage(self) -> float | None:
        """None if the site was closed, or if no interval count is due yet."""
        return (
            min(round(self.observed_s / self.expected_s, COVERAGE_DECIMALS), 1.0) if self.expected_s else None
        )

    @property
    def known_entered(self) -> int | None:
        return self.entered if self.has_data else None

    @property
    def known_exited(self) -> int | None:
        return self.exited if self.has_data else None


class DayRange(NamedTuple):
    first_day: date
    last_day: date
    today: date


@dataclass(slots=True)
class DayQuarters:
    """One business day of a site."""

    starts_s: range
    open_mask: tuple[bool, ...]
    site_day: SiteDay | None
    """None for a day without data."""
    due_count: int
    """The number of quarter hours whose interval counts are due."""

    def get_unobserved_s(self, index: int) -> float:
        """Return the unobserved time of a quarter hour, open or not, or 0 if its count is not due."""
        if index >= self.due_count:
            return 0
        quarters = self.site_day and self.site_day.quarters
        return QUARTER_S - quarters.observed_s[index] if quarters else QUARTER_S

    def add_whole_day(self, sums: VisitSums) -> None:
        site_day = self.site_day
        if site_day is None or site_day.quarters is not None:
            self.add_quarters(sums, 0, len(self.starts_s))
            return
        sums.entered += site_day.entered
        sums.exited += site_day.exited
        sums.entered_outside += site_day.entered_outside
        sums.exited_outside += site_day.exited_outside
        sums.observed_s += site_day.observed_s
        sums.expected_s += QUARTER_S * sum(self.open_mask)
        sums.has_data |= bool(site_day.entered or site_day.exited or site_day.observed_s)

    def add_quarters(self, sums: VisitSums, start_index: int, end_index: int) -> None:
        due_slice = slice(start_index, min(end_index, self.due_count))
        sums.expected_s += QUARTER_S * sum(self.open_mask[due_slice])
        quarters = self.site_day and self.site_day.quarters
        if not quarters:
            return
        whole_slice = slice(start_index, end_index)
        open_mask = self.open_mask[whole_slice]
        entered = sum(compress(quarters.entered[whole_slice], open_mask))
        exited = sum(compress(quarters.exited[whole_slice], open_mask))
        sums.entered += entered
        sums.exited += exited
        sums.entered_outside += sum(quarters.entered[whole_slice]) - entered
        sums.exited_outside += sum(quarters.exited[whole_slice]) - exited
        sums.observed_s += sum(compress(quarters.observed_s[due_slice], open_mask))
        sums.has_data |= bool(entered or exited or any(compress(quarters.observed_s[whole_slice], open_mask)))


def build_day_quarters(site: Site, day: date, site_day: SiteDay | None, now_s: float) -> DayQuarters:
    """Return the day as it is known at `now_s`."""
    starts_s = get_quarter_starts(site.calendar, day)
    due_count = count_due_quarters(starts_s, site_day.max_interval_s if site_day else 0, now_s)
    return DayQuarters(starts_s, get_open_mask(site.opening_hours, site.calendar, day), site_day, due_count)


def count_due_quarters(starts_s: range, max_interval_s: int, now_s: float) -> int:
    """`max_interval_s` is the length of the site's longest interval count, or 0 if that is unknown."""
    due_s = now_s - (max_interval_s or DEFAULT_INTERVAL_S) - DELIVERY_GRACE_S
    return min(max(0, math.floor((due_s - starts_s.start) / QUARTER_S)), len(starts_s))


def group_sites_by_range(
    sites: list[Site], first_day: date | None, last_day: date | None, now_s: float
) -> dict[DayRange, list[Site]]:
    """At most three dates are current at one time, so the number of groups does not grow with the fleet."""
    sites_by_calendar: dict[Calendar, list[Site]] = defaultdict(list)
    for site in sites:
        sites_by_calendar[site.calendar].append(site)
    sites_by_range: dict[DayRange, list[Site]] = defaultdict(list)
    for calendar, members in sites_by_calendar.items():
        days = DayRange(
            *resolve_days(members[0], first_day, last_day, now_s), calendar.get_business_day(now_s)
        )
        sites_by_range[days] += members
    return sites_by_range


def resolve_days(
    site: Site, first_day: date | None, last_day: date | None, now_s: float
) -> tuple[date, date]:
    """Replace None by the site's current business day, or by `last_day` if that is earlier.

    Raises:
        TransomError: The range is reversed, too long or implausible.
    """
    today = site.calendar.get_business_day(now_s)
    last_day = last_day or max(today, first_day or today)
    first_day = first_day or min(today, last_day)
    if first_day.year < MIN_YEAR or last_day.year > MAX_YEAR:
        raise TransomError(
            f"dates must be in the years {MIN_YEAR} to {MAX_YEAR}, got {first_day} to {last_day}"
        )
    check_day_range(first_day, last_day)
    return first_day, last_day


def get_first_unsettled_day(today: date) -> date:
    return today - timedelta(days=UNSETTLED_DAY_COUNT - 1)


def list_days(first_day: date, last_day: date) -> list[date]:
    return [first_day + timedelta(days=offset) for offset in range((last_day - first_day).days + 1)]
