"""Measured counts, with imported history and corrections beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from transom.server.aggregation.site_settings import read_sites
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.imports.buckets import Buckets
from transom.server.reports.counts import Count, Interval, get_counts
from transom.server.reports.visit_sums import resolve_days


@dataclass(frozen=True)
class CountWithImports(Count):
    """The imported and estimated values are not part of `entered` and `exited`. None means no import."""

    imported_entered: int | None
    imported_exited: int | None
    estimated_entered: int | None
    estimated_exited: int | None


def get_counts_with_imports(
    database: Database,
    site_filter: SiteFilter,
    first_day: date | None,
    last_day: date | None,
    interval: Interval,
    now_s: float,
) -> list[CountWithImports]:
    """Extend the result of `get_counts`, which has the same arguments."""
    counts = get_counts(database, site_filter, first_day, last_day, interval, now_s)
    sites = {site.name: site for site in read_sites(database, site_filter)}
    results = []
    for name, group in groupby(counts, key=lambda count: count.site):
        site_counts = list(group)
        days = resolve_days(sites[name], first_day, last_day, now_s)
        buckets = Buckets(sites[name], [count.start for count in site_counts], *days)
        results += _add_imports(database, buckets, site_counts, now_s)
    return results


def _add_imports(
    database: Database, buckets: Buckets, counts: Sequence[Count], now_s: float
) -> list[CountWithImports]:
    history = buckets.sum_periods(buckets.read_periods(database, "history", now_s))
    corrections = buckets.sum_periods(buckets.read_periods(database, "corrections", now_s))
    return [
        CountWithImports(
            **vars(count),
            imported_entered=imported.entered,
            imported_exited=imported.exited,
            estimated_entered=estimated.entered,
            estimated_exited=estimated.exited,
        )
        for count, imported, estimated in zip(counts, history, corrections, strict=True)
    ]
