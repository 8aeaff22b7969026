"""Visits by interval, with their coverage.

`entered` and `exited` are door crossings within opening hours, or None if there is no data. `coverage` is
the fraction of the opening hours that the doors were observed. Days are business days, and both ends of a
range are included. A day that is None means the site's current one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from transom.common.errors import TransomError
from transom.server.aggregation.open_quarters import QUARTERS_PER_HOUR
from transom.server.aggregation.site_days import read_site_days
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.reports.period import HOURS_PER_DAY
from transom.server.reports.visit_sums import (
    DayQuarters,
    VisitSums,
    build_day_quarters,
    get_first_unsettled_day,
    group_sites_by_range,
    list_days,
)

Interval = Literal["15m", "hour", "day", "week", "month"]
QUARTERS_PER_BUCKET = {"15m": 1, "hour": QUARTERS_PER_HOUR}
BUCKETS_PER_DAY = {"15m": QUARTERS_PER_HOUR * HOURS_PER_DAY, "hour": HOURS_PER_DAY}
MAX_BUCKET_COUNT = 400_000


@dataclass(frozen=True)
class Count:
    site: str
    start: datetime
    entered: int | None
    exited: int | None
    coverage: float | None
    entered_outside_hours: int | None
    exited_outside_hours: int | None


def get_counts(
    database: Database,
    site_filter: SiteFilter,
    first_day: date | None,
    last_day: date | None,
    interval: Interval,
    now_s: float,
) -> list[Count]:
    """Return every interval of each site, in order. Weeks start on Monday; the range clips weeks and months.

    Raises:
        TransomError: The range is invalid, or has more than `MAX_BUCKET_COUNT` intervals.
    """
    sites_by_range = group_sites_by_range(read_sites(database, site_filter), first_day, last_day, now_s)
    day_count = sum(
        len(sites) * ((days.last_day - days.first_day).days + 1) for days, sites in sites_by_range.items()
    )
    bucket_count = day_count * BUCKETS_PER_DAY.get(interval, 1)
    if bucket_count > MAX_BUCKET_COUNT:
        raise TransomError(
            f"the request covers {bucket_count:,} site-days or shorter intervals; the limit is "
            f"{MAX_BUCKET_COUNT:,}. Select fewer sites or days"
        )
    counts = []
    for days, sites in sites_by_range.items():
        first_detailed_day = (
            date.min if interval in QUARTERS_PER_BUCKET else get_first_unsettled_day(days.today)
        )
        site_days = read_site_days(database, sites, days.first_day, days.last_day, first_detailed_day)
        day_list = list_days(days.first_day, days.last_day)
        for site in sites:
            quarters = {
                day: build_day_quarters(site, day, site_days.get((site.id, day)), now_s) for day in day_list
            }
            counts += [
                _build_count(site, start_s, sums) for start_s, sums in _sum_buckets(quarters, interval)
            ]
    return sorted(counts, key=lambda count: count.site)


def _sum_buckets(
    quarters_by_day: dict[date, DayQuarters], interval: Interval
) -> Iterator[tuple[int, VisitSums]]:
    """Yield the start in Unix seconds and the sums of each interval."""
    if interval in QUARTERS_PER_BUCKET:
        step = QUARTERS_PER_BUCKET[interval]
        for quarters in quarters_by_day.values():
            for index in range(0, len(quarters.starts_s), step):
                sums = VisitSums()
                quarters.add_quarters(sums, index, index + step)
                yield quarters.starts_s[index], sums
        return
    buckets: list[tuple[int, VisitSums]] = []
    for day, quarters in quarters_by_day.items():
        is_bucket_start = {"day": True, "week": day.weekday() == 0, "month": day.day == 1}[interval]
        if is_bucket_start or not buckets:
            buckets.append((quarters.starts_s.start, VisitSums()))
        _, sums = buckets[-1]
        quarters.add_whole_day(sums)
    yield from buckets


def _build_count(site: Site, start_s: int, sums: VisitSums) -> Count:
    has_any_data = sums.has_data or sums.entered_outside > 0 or sums.exited_outside > 0
    return Count(
        site=site.name,
        start=site.calendar.to_local_time(start_s),
        entered=sums.known_entered,
        exited=sums.known_exited,
        coverage=sums.coverage,
        entered_outside_hours=sums.entered_outside if has_any_data else None,
        exited_outside_hours=sums.exited_outside if has_any_data else None,
    )
