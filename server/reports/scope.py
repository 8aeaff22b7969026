"""Selects the sites and the business days that a report covers."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from transom.common.config.scalars import format_suggestion
from transom.common.errors import TransomError
from transom.common.units import DAY_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.queries.counts import find_first_hour, find_last_hour
from transom.server.db.queries.sites import DeviceRow, get_devices
from transom.server.db.site_filter import SiteFilter
from transom.server.reports.period import Period, group_rows

DEFAULT_DAY_COUNT = 366
MAX_DAY_COUNT = 3660
PERIOD_CACHE_SIZE = 64

# Sites with the same calendar share one Period, and therefore its cached arrays.
_get_period = lru_cache(PERIOD_CACHE_SIZE)(Period)


class SiteScope(NamedTuple):
    site: Site
    devices: list[DeviceRow]
    """Sorted by name."""
    period: Period

    @property
    def id(self) -> int:
        return self.site.id

    @property
    def name(self) -> str:
        return self.site.name


class Scope(NamedTuple):
    sites: list[SiteScope]
    first_day: date
    last_day: date

    @property
    def site_filter(self) -> SiteFilter:
        return SiteFilter(tuple(site.name for site in self.sites))


def select_scope(
    database: Database, site_names: Sequence[str], first_day: date | None, last_day: date | None, now_s: float
) -> Scope:
    """Return the scope of a report.

    By default it ends on the newest day with counts before `now_s`, and covers at most a year. A device
    whose clock says 1970 or the next century therefore does not extend it.

    Args:
        site_names: The sites to include. Empty means all.

    Raises:
        TransomError: A site is unknown, or the range of days is reversed or too long.
    """
    sites = _select_sites(database, site_names)
    if last_day is None:
        last_day = max(_find_default_last_day(database, sites, now_s), first_day or date.min)
    if first_day is None:
        first_day = _find_default_first_day(database, sites, last_day)
    check_day_range(first_day, last_day, "--from", "--to")
    devices_by_site = group_rows(get_devices(database), "site")
    scopes = [
        build_site_scope(site, devices_by_site.get(site.name, []), first_day, last_day) for site in sites
    ]
    return Scope(scopes, first_day, last_day)


def build_site_scope(site: Site, devices: list[DeviceRow], first_day: date, last_day: date) -> SiteScope:
    sorted_devices = sorted(devices, key=lambda device: device.name)
    return SiteScope(site, sorted_devices, _get_period(site.calendar, first_day, last_day))


def check_day_range(first_day: date, last_day: date, first_name: str = "from", last_name: str = "to") -> None:
    """Raise `TransomError`, with these parameter names, if the range is reversed or too long."""
    if first_day > last_day:
        raise TransomError(f"{first_name} {first_day} is after {last_name} {last_day}")
    if (last_day - first_day).days >= MAX_DAY_COUNT:
        raise TransomError(
            f"{first_day} to {last_day} is more than {MAX_DAY_COUNT} days; use a shorter range"
        )


def _select_sites(database: Database, site_names: Sequence[str]) -> list[Site]:
    sites = read_sites(database)
    if not sites:
        raise TransomError(f"{database.name} has received no message from any device yet")
    known_names = [site.name for site in sites]
    for name in site_names:
        if name not in known_names:
            raise TransomError(
                f"--site: {database.name} has no site {name!r}; {format_suggestion(name, known_names)}"
            )
    return [site for site in sites if not site_names or site.name in site_names]


def _find_default_last_day(database: Database, sites: list[Site], now_s: float) -> date:
    past_days = _find_days(database, sites, find_last_hour, now_s)
    if past_days:
        return max(past_days)
    return min(
        _find_days(database, sites, find_first_hour, now_s), default=Calendar().get_business_day(now_s)
    )


def _find_default_first_day(database: Database, sites: list[Site], last_day: date) -> date:
    earliest_day = last_day - timedelta(days=DEFAULT_DAY_COUNT - 1)
    days = _find_days(database, sites, find_first_hour, Calendar().get_day_start(earliest_day) - DAY_S)
    return max(min([*days, last_day]), earliest_day)


def _find_days(
    database: Database,
    sites: list[Site],
    find_hour: Callable[[Database, int, float], int | None],
    time_s: float,
) -> list[date]:
    """Return the business day of the hour that `find_hour` gives for each site that has one."""
    hours = [(site, find_hour(database, site.id, time_s)) for site in sites]
    return [site.calendar.get_business_day(hour) for site, hour in hours if hour is not None]
