"""Decides which imported counts apply, so that no person is both measured and imported.

The decision is made for each query, because a device can deliver its backlog after the import.
"""

from collections.abc import Iterator, Sequence

from transom.common.units import HOUR_S
from transom.server.aggregation.open_quarters import QUARTER_S
from transom.server.aggregation.site_days import read_site_days
from transom.server.aggregation.site_settings import Site
from transom.server.db.base import Database
from transom.server.db.queries.imports import MeasuredHour, get_measured_hours
from transom.server.imports.kinds import Amounts, Period
from transom.server.reports.coverage import MIN_OUTAGE_S
from transom.server.reports.visit_sums import build_day_quarters, list_days


def select_unmeasured_history(database: Database, site: Site, periods: Sequence[Period]) -> list[Period]:
    """Return the periods that overlap no hour with a measurement."""
    if not periods:
        return []
    start_s = site.calendar.get_hour_start(min(period.start_s for period in periods))
    end_s = max(period.end_s for period in periods)
    measured_hours = {row.hour: row for row in get_measured_hours(database, site.name, start_s, end_s)}
    return [period for period in periods if not _has_measurement(site, period, measured_hours)]


def measure_outages(
    database: Database, site: Site, corrections: Sequence[Period], now_s: float
) -> list[Period]:
    """Return the corrections with `unobserved_s` set to the length of their outage at `now_s`."""
    unobserved_s = read_unobserved_seconds(database, site, corrections, now_s)
    return [
        period._replace(unobserved_s=sum(_find_outage(site, period, unobserved_s).values()))
        for period in corrections
    ]


def spread_corrections(
    database: Database, site: Site, corrections: Sequence[Period], now_s: float
) -> list[Period]:
    """Return a period for each quarter hour of a correction that still lacks coverage at `now_s`."""
    unobserved_s = read_unobserved_seconds(database, site, corrections, now_s)
    periods: list[Period] = []
    for correction in corrections:
        periods += _spread_correction(correction, _find_outage(site, correction, unobserved_s))
    return periods


def read_unobserved_seconds(
    database: Database, site: Site, periods: Sequence[Period], now_s: float
) -> dict[int, int]:
    """Return the unobserved time by quarter hour's start, for each business day that a period overlaps."""
    get_day = site.calendar.get_business_day
    days = {
        day for period in periods for day in list_days(get_day(period.start_s), get_day(period.end_s - 1))
    }
    if not days:
        return {}
    site_days = read_site_days(database, [site], min(days), max(days))
    unobserved_s = {}
    for day in days:
        quarters = build_day_quarters(site, day, site_days.get((site.id, day)), now_s)
        for index, start_s in enumerate(quarters.starts_s):
            unobserved_s[start_s] = round(quarters.get_unobserved_s(index))
    return unobserved_s


def list_open_quarters(site: Site, start_s: int, end_s: int) -> list[int]:
    """Return the starts of the quarter hours in which the site is open, or of all if it is never open."""
    quarters = range(start_s, end_s, QUARTER_S)
    return [quarter for quarter in quarters if site.is_open(quarter)] or list(quarters)


def _has_measurement(site: Site, period: Period, measured_hours: dict[int, MeasuredHour]) -> bool:
    hours = range(site.calendar.get_hour_start(period.start_s), period.end_s, HOUR_S)
    rows = [measured_hours[hour] for hour in hours if hour in measured_hours]
    return any(row.crossing_count or row.observed_s for row in rows)


def _find_outage(site: Site, period: Period, unobserved_s: dict[int, int]) -> dict[int, int]:
    """Return the period's items of `unobserved_s` that are not 0, in hours that lack `MIN_OUTAGE_S`."""
    outage_s = {}
    for quarter in list_open_quarters(site, period.start_s, period.end_s):
        if not unobserved_s[quarter]:
            continue
        hour = site.calendar.get_hour_start(quarter)
        hour_quarters = range(hour, hour + HOUR_S, QUARTER_S)
        if sum(unobserved_s.get(start_s, 0) for start_s in hour_quarters) >= MIN_OUTAGE_S:
            outage_s[quarter] = unobserved_s[quarter]
    return outage_s


def _spread_correction(correction: Period, outage_s: dict[int, int]) -> Iterator[Period]:
    """Give each quarter hour the share of the amounts that it has of the outage at the time of the import.

    The shares are differences of rounded running totals, so rounding errors do not accumulate. If the
    outage has grown, they sum to the imported amounts.
    """
    total_s = max(correction.unobserved_s, sum(outage_s.values()))
    previous_s = 0
    for quarter, quarter_s in outage_s.items():
        cumulative_s = previous_s + quarter_s
        shares = [_compute_share(total, previous_s, cumulative_s, total_s) for total in correction.amounts]
        yield correction._replace(start_s=quarter, end_s=quarter + QUARTER_S, amounts=Amounts(*shares))
        previous_s = cumulative_s


def _compute_share(total: int | None, previous_s: int, cumulative_s: int, total_s: int) -> int | None:
    if total is None:
        return None
    return round(total * cumulative_s / total_s) - round(total * previous_s / total_s)
