"""Conversion: till transactions for each person who entered."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from typing import NamedTuple

from transom.server.aggregation.site_settings import Site, read_site
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.imports.buckets import Buckets
from transom.server.imports.counts import CountWithImports, get_counts_with_imports
from transom.server.imports.entry_coverage import EntryCoverage
from transom.server.imports.kinds import Amounts, Period, add_amounts
from transom.server.reports.counts import Count, Interval, get_counts
from transom.server.reports.coverage import MIN_COMPLETE_COVERAGE
from transom.server.reports.known_values import sum_known
from transom.server.reports.visit_sums import resolve_days


@dataclass(frozen=True)
class Conversion:
    site: str
    start: datetime
    entered: int | None
    """Measured, imported and estimated."""
    transactions: int | None
    revenue: float | None
    conversion: float | None
    """For a week or month, over the days that have both complete entries and transactions."""
    coverage: float | None
    is_estimated: bool
    """Whether `entered` includes imported or estimated people."""


class _Sample(NamedTuple):
    """One day, or one shorter interval."""

    start_s: float
    amounts: Amounts
    is_complete: bool
    is_estimated: bool


def get_conversion(
    database: Database,
    site: str,
    first_day: date | None,
    last_day: date | None,
    interval: Interval,
    now_s: float,
) -> list[Conversion]:
    """Return one item for each interval of `get_counts`."""
    site_filter = SiteFilter((site,))
    known_site = read_site(database, site)
    days = resolve_days(known_site, first_day, last_day, now_s)
    sample_interval: Interval = "day" if interval in ("week", "month") else interval
    sample_counts = get_counts_with_imports(database, site_filter, *days, sample_interval, now_s)
    counts: Sequence[Count] = sample_counts
    if interval != sample_interval:
        counts = get_counts(database, site_filter, *days, interval, now_s)
    buckets = Buckets(known_site, [count.start for count in counts], *days)
    samples_by_bucket: dict[int, list[_Sample]] = defaultdict(list)
    for sample in _build_samples(database, known_site, sample_counts, *days, now_s):
        samples_by_bucket[buckets.find_index(sample.start_s)].append(sample)
    return [_build_conversion(count, samples_by_bucket[index]) for index, count in enumerate(counts)]


def _build_samples(
    database: Database,
    site: Site,
    counts: Sequence[CountWithImports],
    first_day: date,
    last_day: date,
    now_s: float,
) -> list[_Sample]:
    buckets = Buckets(site, [count.start for count in counts], first_day, last_day)
    sales = buckets.read_periods(database, "transactions", now_s)
    sale_totals = _sum_sales(site, buckets, sales)
    sales_by_bucket: dict[int, list[Period]] = defaultdict(list)
    for sale in sales:
        sales_by_bucket[buckets.find_index(sale.middle_s)].append(sale)
    history = list(filter(buckets.fits_bucket, buckets.read_periods(database, "history", now_s)))
    corrections = buckets.read_periods(database, "corrections", now_s)
    entry_coverage = EntryCoverage(database, site, history + corrections, now_s)
    samples = []
    for index, count in enumerate(counts):
        if count.imported_entered is not None:
            coverage = entry_coverage.compute_sales_coverage(
                sales_by_bucket[index], *buckets.get_bounds(index)
            )
        elif count.estimated_entered is not None:
            coverage = entry_coverage.compute_open_coverage(*buckets.get_bounds(index))
        else:
            coverage = count.coverage or 0
        entered = sum_known(count.entered, count.imported_entered, count.estimated_entered)
        sample = _Sample(
            start_s=count.start.timestamp(),
            amounts=sale_totals[index]._replace(entered=entered),
            is_complete=coverage >= MIN_COMPLETE_COVERAGE,
            is_estimated=count.imported_entered is not None or count.estimated_entered is not None,
        )
        samples.append(sample)
    return samples


def _sum_sales(site: Site, buckets: Buckets, periods: Sequence[Period]) -> list[Amounts]:
    """A bucket without a sale has zero if its day has till data. It is unknown if that data is coarser."""
    get_day = site.calendar.get_business_day
    coarse_days = {get_day(period.middle_s) for period in periods if not buckets.fits_bucket(period)}
    periods = [period for period in periods if get_day(period.middle_s) not in coarse_days]
    zeros_by_day = {
        get_day(period.middle_s): Amounts(*(None if value is None else 0 for value in period.amounts))
        for period in periods
    }
    totals = []
    for index, total in enumerate(buckets.sum_periods(periods)):
        start_s, _ = buckets.get_bounds(index)
        totals.append(add_amounts(total, zeros_by_day.get(get_day(start_s), Amounts())))
    return totals


def _build_conversion(count: Count, samples: Sequence[_Sample]) -> Conversion:
    total = reduce(add_amounts, (sample.amounts for sample in samples))
    comparable_amounts = [
        sample.amounts for sample in samples if sample.is_complete and sample.amounts.transactions is not None
    ]
    comparable = reduce(add_amounts, comparable_amounts, Amounts())
    return Conversion(
        site=count.site,
        start=count.start,
        entered=total.entered,
        transactions=total.transactions,
        revenue=total.revenue,
        conversion=(comparable.transactions or 0) / comparable.entered if comparable.entered else None,
        coverage=count.coverage,
        is_estimated=any(sample.is_estimated for sample in samples),
    )
