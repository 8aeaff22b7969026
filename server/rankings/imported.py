"""Sums the imported history and the corrections that apply to a site's business days."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.open_quarters import QUARTER_S, get_open_mask, get_quarter_starts
from transom.server.aggregation.site_settings import Site
from transom.server.db.base import Database
from transom.server.db.queries.imports import find_sites_with_counts
from transom.server.imports.applicability import read_unobserved_seconds
from transom.server.imports.buckets import Buckets
from transom.server.imports.kinds import Period
from transom.server.reports.visit_sums import list_days

MAX_PRORATED_PERIOD_S = HOUR_S
"""Entries are too unevenly distributed over a longer period to take a part of it."""


class ImportedSums(NamedTuple):
    """A count is None if no import applies."""

    imported_entered: int | None = None
    estimated_entered: int | None = None
    filled_s: float = 0
    """The unobserved time within opening hours that the two counts stand for."""


def sum_imported_visits(
    database: Database,
    sites: Sequence[Site],
    first_day: date,
    last_day: date,
    ends_s: dict[Calendar, float],
    now_s: float,
) -> dict[int, ImportedSums]:
    """Return the sums by site ID, for the sites that may have an import. See `sum_measured_visits`."""
    if first_day > last_day:
        return {}
    # The business day of any site starts within two days of that of UTC.
    start_s = Calendar().get_day_start(first_day) - 2 * DAY_S
    end_s = Calendar().get_day_start(last_day + timedelta(days=1)) + 2 * DAY_S
    site_ids = find_sites_with_counts(database, start_s, end_s)
    return {
        site.id: _sum_site(database, site, first_day, last_day, ends_s[site.calendar], now_s)
        for site in sites
        if site.id in site_ids
    }


def _sum_site(
    database: Database, site: Site, first_day: date, last_day: date, end_s: float, now_s: float
) -> ImportedSums:
    buckets = Buckets(site, [], first_day, last_day)
    history = _select_periods(buckets.read_periods(database, "history", now_s), end_s)
    corrections = _select_periods(buckets.read_periods(database, "corrections", now_s), end_s)
    periods = history + corrections
    if not periods:
        return ImportedSums()
    unobserved_s = read_unobserved_seconds(database, site, periods, now_s)
    filled_quarters = {
        start_s for period in periods for start_s in range(period.start_s, period.end_s, QUARTER_S)
    }
    filled_s = sum(
        unobserved_s[start_s]
        for day in list_days(first_day, last_day)
        for start_s, is_open in zip(
            get_quarter_starts(site.calendar, day),
            get_open_mask(site.opening_hours, site.calendar, day),
            strict=True,
        )
        if is_open and start_s in filled_quarters and start_s + QUARTER_S <= end_s
    )
    return ImportedSums(_sum_entries(history, end_s), _sum_entries(corrections, end_s), filled_s)


def _select_periods(periods: Sequence[Period], end_s: float) -> list[Period]:
    """Return the periods with entries that end by `end_s`, and the short ones that contain it."""
    return [
        period
        for period in periods
        if period.amounts.entered is not None
        and period.start_s < end_s
        and (period.end_s <= end_s or period.end_s - period.start_s <= MAX_PRORATED_PERIOD_S)
    ]


def _sum_entries(periods: Sequence[Period], end_s: float) -> int | None:
    if not periods:
        return None
    return round(
        sum(
            (period.amounts.entered or 0) * min(1, (end_s - period.start_s) / (period.end_s - period.start_s))
            for period in periods
        )
    )
