"""Computes each site's occupancy from the door crossings since its last reset or correction."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from transom.common.units import HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.aggregation.sites import parse_hour
from transom.server.db.base import Database
from transom.server.db.queries.heartbeats import get_recent_heartbeats
from transom.server.db.queries.occupancy import (
    Correction,
    DoorStatusRow,
    HourBalance,
    HourSpan,
    HourTotals,
    get_corrections,
    get_door_statuses,
    get_hour_balances,
    get_hour_totals,
)
from transom.server.db.queries.sites import get_site_revisions
from transom.server.db.site_filter import SiteFilter
from transom.server.fleet.device_list import HEALTHY_CAMERA_STATES

DOOR_TIMEOUT_S = 45
"""A device sends its health every 10 s."""
MAX_IN_TRANSIT_MESSAGES = 20
"""With more undelivered messages, a device is sending a backlog, which its health messages overtake."""


@dataclass(frozen=True)
class Occupancy:
    site: str
    display_name: str
    inside: int | None
    """None if the site has no door data and no correction."""
    capacity: int | None
    is_stale: bool
    """Whether a crossing could be missing, because a door or the broker is down, or a door has a backlog."""
    updated: datetime | None
    """The last time at which all doors had reported."""


class _CacheKey(NamedTuple):
    revision: float | None
    baseline: Correction
    current_hour: int


class _SiteCount(NamedTuple):
    key: _CacheKey
    balances: dict[HourTotals, HourBalance]
    """Of each hour since the baseline that has crossings, in order."""
    inside: int


class OccupancyReader:
    """Reads occupancy from one database, with a fixed number of statements. Several threads can share it.

    The hourly totals of a site are read again only if its revision has changed, and the crossings of an hour
    only if that hour's totals have changed.
    """

    def __init__(self) -> None:
        self._cache_by_site_id: dict[int, _SiteCount] = {}

    def get_occupancy(self, database: Database, site_filter: SiteFilter, now_s: float) -> list[Occupancy]:
        """Return the occupancy of each site at the Unix time `now_s`, sorted by site."""
        sites = read_sites(database, site_filter)
        if not sites:
            return []
        corrections = get_corrections(database)
        baselines = _find_baselines(sites, corrections, now_s)
        counts_by_site_id = self._get_counts(database, sites, baselines, now_s)
        doors_by_site: dict[str, list[DoorStatusRow]] = defaultdict(list)
        for door in get_door_statuses(database, site_filter):
            doors_by_site[door.site].append(door)
        heartbeats = get_recent_heartbeats(database, [site.name for site in sites], now_s)

        occupancies = []
        for site in sites:
            doors = doors_by_site[site.name]
            count = counts_by_site_id[site.id]
            seen_times_s = [door.last_seen_s for door in doors if door.last_seen_s is not None]
            has_data = bool(seen_times_s or count.balances or site.name in corrections)
            is_current = bool(doors) and all(_is_door_current(door, site, now_s) for door in doors)
            occupancy = Occupancy(
                site=site.name,
                display_name=site.display_name,
                inside=count.inside if has_data else None,
                capacity=site.settings.capacity,
                is_stale=not (is_current and site.name in heartbeats),
                updated=site.calendar.to_local_time(int(min(seen_times_s))) if seen_times_s else None,
            )
            occupancies.append(occupancy)
        return occupancies

    def _get_counts(
        self, database: Database, sites: Sequence[Site], baselines: Mapping[int, Correction], now_s: float
    ) -> dict[int, _SiteCount]:
        revisions = get_site_revisions(database, baselines)
        counts = {}
        changed_keys = {}
        for site in sites:
            key = _CacheKey(revisions.get(site.id), baselines[site.id], site.calendar.get_hour_start(now_s))
            cached = self._cache_by_site_id.get(site.id)
            if cached and cached.key == key and key.revision is not None:
                counts[site.id] = cached
            else:
                changed_keys[site.id] = key
        if changed_keys:
            counts |= self._read_counts(database, changed_keys, now_s)
        self._cache_by_site_id.update(counts)
        return counts

    def _read_counts(
        self, database: Database, keys: Mapping[int, _CacheKey], now_s: float
    ) -> dict[int, _SiteCount]:
        starts_s = {site_id: key.baseline.time for site_id, key in keys.items()}
        hour_totals = [
            totals
            for totals in get_hour_totals(database, keys, min(starts_s.values()) - HOUR_S, now_s)
            if totals.hour + HOUR_S > starts_s[totals.site_id]
        ]
        cached: dict[HourTotals, HourBalance] = {}
        for site_id, start_s in starts_s.items():
            previous = self._cache_by_site_id.get(site_id)
            if previous and previous.key.baseline.time == start_s:
                cached |= previous.balances
        changed_spans = [
            HourSpan(totals.site_id, totals.hour, starts_s[totals.site_id])
            for totals in hour_totals
            if totals not in cached
        ]
        fetched = {
            (span.site_id, span.hour): HourBalance(span.site_id, span.hour, 0, 0) for span in changed_spans
        }
        for balance in get_hour_balances(database, changed_spans):
            fetched[balance.site_id, balance.hour] = balance
        balances: dict[int, dict[HourTotals, HourBalance]] = {site_id: {} for site_id in keys}
        for totals in hour_totals:
            balances[totals.site_id][totals] = cached.get(totals) or fetched[totals.site_id, totals.hour]
        return {
            site_id: _SiteCount(
                key, balances[site_id], _count_inside(key.baseline, balances[site_id].values())
            )
            for site_id, key in keys.items()
        }


def _find_baselines(
    sites: Sequence[Site], corrections: Mapping[str, Correction], now_s: float
) -> dict[int, Correction]:
    """Return, by site ID, the later of the last scheduled reset and the last correction."""

    @functools.cache
    def find_last_reset(timezone: str, reset_time: str) -> int:
        calendar = Calendar(timezone, parse_hour(reset_time))
        return calendar.get_day_start(calendar.get_business_day(now_s))

    baselines = {}
    for site in sites:
        reset = Correction(find_last_reset(site.calendar.timezone, site.settings.occupancy_reset), inside=0)
        correction = corrections.get(site.name)
        baselines[site.id] = correction if correction and correction.time >= reset.time else reset
    return baselines


def _count_inside(baseline: Correction, balances: Iterable[HourBalance]) -> int:
    """An exit from an empty site is ignored, so that a missed entry does not lower all later figures."""
    inside = baseline.inside
    for balance in balances:
        ignored_exit_count = max(0, -(inside + balance.lowest_change))
        inside += balance.net_change + ignored_exit_count
    return inside


def _is_door_current(door: DoorStatusRow, site: Site, now_s: float) -> bool:
    if door.status in ("offline", "stopped") or door.last_seen_s is None:
        return False
    if now_s - door.last_seen_s > DOOR_TIMEOUT_S:
        return False
    if min(door.backlog or 0, door.missing or 0) > MAX_IN_TRANSIT_MESSAGES:
        return False
    return door.camera in HEALTHY_CAMERA_STATES or not site.is_open(now_s)
