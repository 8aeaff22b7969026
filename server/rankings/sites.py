"""Compares each site's visits with those of an earlier period. `reports.counts` defines the terms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.queries.quarters import get_longest_interval
from transom.server.db.site_filter import SiteFilter
from transom.server.rankings.imported import ImportedSums, sum_imported_visits
from transom.server.rankings.measured import sum_measured_visits
from transom.server.reports.coverage import DELIVERY_GRACE_S, MIN_COMPLETE_COVERAGE
from transom.server.reports.known_values import sum_known
from transom.server.reports.period import DAYS_PER_WEEK
from transom.server.reports.visit_sums import DEFAULT_INTERVAL_S, DayRange, VisitSums, group_sites_by_range

NO_IMPORTS = ImportedSums()


@dataclass
class Ranking:
    """The previous range is earlier by whole weeks, and ends at the same time of day.

    `entered`, `exited` and `coverage` are measured. `total_entered` adds the imported and estimated entries.
    """

    site: str
    display_name: str
    region: str | None
    entered: int | None
    exited: int | None
    coverage: float | None
    imported_entered: int | None
    estimated_entered: int | None
    total_entered: int | None
    previous_entered: int | None
    previous_coverage: float | None
    previous_total_entered: int | None
    is_comparable: bool
    """Whether measurements and imports together cover both ranges."""
    change: float | None
    """Of `total_entered`, as a fraction. None if it is not comparable, or the previous total is 0."""


@dataclass
class Overview(Ranking):
    date: date


class _RangeSums(NamedTuple):
    entered: int | None
    exited: int | None
    coverage: float | None
    imports: ImportedSums
    total_entered: int | None
    is_complete: bool


def get_overview(database: Database, site_filter: SiteFilter, now_s: float) -> list[Overview]:
    """Return each site's current day so far, against the same weekday of the previous week."""
    rankings = _compare_sites(database, site_filter, None, None, now_s)
    overviews = [Overview(**vars(ranking), date=today) for ranking, today in rankings]
    return sorted(overviews, key=lambda overview: overview.site)


def get_ranking(
    database: Database, site_filter: SiteFilter, first_day: date | None, last_day: date | None, now_s: float
) -> list[Ranking]:
    """Return each site's total, the highest first and those without data last."""
    rankings = [ranking for ranking, _ in _compare_sites(database, site_filter, first_day, last_day, now_s)]
    return sorted(
        rankings, key=lambda item: (item.total_entered is None, -(item.total_entered or 0), item.site)
    )


def compute_change(entry_count: int | None, previous_entry_count: int | None) -> float | None:
    return (entry_count or 0) / previous_entry_count - 1 if previous_entry_count else None


def _compare_sites(
    database: Database, site_filter: SiteFilter, first_day: date | None, last_day: date | None, now_s: float
) -> Iterator[tuple[Ranking, date]]:
    """Yield each site's comparison and its current day."""
    all_due_s = now_s - max(get_longest_interval(database), DEFAULT_INTERVAL_S) - DELIVERY_GRACE_S
    sites_by_range = group_sites_by_range(read_sites(database, site_filter), first_day, last_day, now_s)
    for days, sites in sites_by_range.items():
        shift = timedelta(weeks=(days.last_day - days.first_day).days // DAYS_PER_WEEK + 1)
        current_sums = _sum_range(database, sites, days, timedelta(), all_due_s, now_s)
        previous_sums = _sum_range(database, sites, days, shift, all_due_s, now_s)
        for site, current, previous in zip(sites, current_sums, previous_sums, strict=True):
            is_comparable = current.is_complete and previous.is_complete
            ranking = Ranking(
                site=site.name,
                display_name=site.display_name,
                region=site.settings.region,
                entered=current.entered,
                exited=current.exited,
                coverage=current.coverage,
                imported_entered=current.imports.imported_entered,
                estimated_entered=current.imports.estimated_entered,
                total_entered=current.total_entered,
                previous_entered=previous.entered,
                previous_coverage=previous.coverage,
                previous_total_entered=previous.total_entered,
                is_comparable=is_comparable,
                change=compute_change(current.total_entered, previous.total_entered)
                if is_comparable
                else None,
            )
            yield ranking, days.today


def _sum_range(
    database: Database,
    sites: Sequence[Site],
    days: DayRange,
    shift: timedelta,
    all_due_s: float,
    now_s: float,
) -> list[_RangeSums]:
    """Sum `days` moved back by `shift`, up to the current time of day moved back by `shift`.

    Args:
        all_due_s: The interval counts of all devices are due up to this time.
    """
    first_day = days.first_day - shift
    last_day = min(days.last_day, days.today) - shift
    calendars = {site.calendar for site in sites}
    ends_s = {
        calendar: (calendar.to_local_time(now_s) - shift).timestamp() if shift else math.inf
        for calendar in calendars
    }
    first_partial_day = min(
        days.today - shift, *(calendar.get_business_day(all_due_s) for calendar in calendars)
    )
    measured = sum_measured_visits(database, sites, first_day, last_day, first_partial_day, ends_s, now_s)
    imported = sum_imported_visits(database, sites, first_day, last_day, ends_s, now_s)
    return [_combine_sums(measured[site.id], imported.get(site.id, NO_IMPORTS)) for site in sites]


def _combine_sums(measured: VisitSums, imports: ImportedSums) -> _RangeSums:
    entered = measured.known_entered
    coverage = measured.coverage
    total_entered = entered
    total_coverage = coverage or 0
    if imports != NO_IMPORTS:
        total_entered = sum_known(entered, imports.imported_entered, imports.estimated_entered)
        total_coverage += imports.filled_s / measured.expected_s if measured.expected_s else 0
    is_complete = total_coverage >= MIN_COMPLETE_COVERAGE
    return _RangeSums(entered, measured.known_exited, coverage, imports, total_entered, is_complete)
