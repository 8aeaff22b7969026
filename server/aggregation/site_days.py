"""Each site's visits and door coverage by business day and quarter hour, cached in `site_days`.

Readers compute the days that are listed in `stale_days`, so a change of settings is visible at once.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, timedelta
from itertools import compress
from typing import NamedTuple

import msgspec

from transom.server.aggregation.open_quarters import QUARTER_S, get_open_mask, get_quarter_starts
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database, format_integers
from transom.server.db.queries import quarters as queries
from transom.server.db.queries.sites import renew_site_revisions
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

DAYS_PER_TRANSACTION = 31
SiteDayKey = tuple[int, date]
"""A site ID and a business day."""


class Quarters(msgspec.Struct):
    """One value for each quarter hour of a business day, whether the site is open or not."""

    entered: list[int]
    exited: list[int]
    observed_s: list[float]
    """The mean over the devices that should observe a door."""


class SiteDay(NamedTuple):
    """A day with data. `entered`, `exited` and `observed_s` are within opening hours."""

    entered: int
    exited: int
    entered_outside: int
    exited_outside: int
    observed_s: float
    max_interval_s: int
    quarters: Quarters | None


class EncodedDay(NamedTuple):
    """A row of `site_days`, which is hashable. The field names are the column names."""

    site_id: int
    entered: int
    exited: int
    entered_outside: int
    exited_outside: int
    observed_s: float
    max_interval_s: int
    quarters: str

    def decode_day(self) -> SiteDay:
        _, *sums, _ = self
        return SiteDay._make([*sums, _quarters_decoder.decode(self.quarters)])


class DaySums(NamedTuple):
    entered: int
    exited: int
    observed_s: float


_quarters_decoder = msgspec.json.Decoder(Quarters)


def read_site_days(
    database: Database,
    sites: Sequence[Site],
    first_day: date,
    last_day: date,
    first_detailed_day: date = date.min,
) -> dict[SiteDayKey, SiteDay]:
    """Return the days with data. Those before `first_detailed_day` can lack their `quarters`."""
    sql = f"""SELECT site_id, day, {", ".join(SiteDay._fields[:-1])}, CASE WHEN day >= ? THEN quarters END
        FROM site_days WHERE {_format_range_condition(sites)}"""
    rows = database.fetch_all(
        sql, first_detailed_day.isoformat(), first_day.isoformat(), last_day.isoformat()
    )
    days = _compute_stale_days(database, sites, first_day, last_day)
    for site_id, day, *sums, text in rows:
        days[site_id, date.fromisoformat(day)] = SiteDay._make(
            [*sums, text and _quarters_decoder.decode(text)]
        )
    return days


def read_encoded_days(database: Database, sites: Sequence[Site], day: date) -> dict[int, EncodedDay]:
    """Return `day` by site ID, for the sites that have data on it."""
    sql = f"SELECT {', '.join(EncodedDay._fields)} FROM site_days WHERE {_format_range_condition(sites)}"
    rows = database.fetch_rows(EncodedDay, sql, day.isoformat(), day.isoformat())
    for (site_id, _), site_day in _compute_stale_days(database, sites, day, day).items():
        rows.append(_encode_day(site_id, site_day))
    return {row.site_id: row for row in rows}


def sum_site_days(
    database: Database, sites: Sequence[Site], first_day: date, last_day: date
) -> Iterator[tuple[int, DaySums]]:
    """Yield site IDs with partial sums, which add up to each site's total of these days."""
    sql = f"""SELECT site_id, CAST(SUM(entered) AS BIGINT), CAST(SUM(exited) AS BIGINT), SUM(observed_s)
        FROM site_days WHERE {_format_range_condition(sites)} GROUP BY site_id"""
    for site_id, *sums in database.fetch_all(sql, first_day.isoformat(), last_day.isoformat()):
        yield site_id, DaySums(*sums)
    for (site_id, _), day in _compute_stale_days(database, sites, first_day, last_day).items():
        yield site_id, DaySums(day.entered, day.exited, day.observed_s)


def refresh_site_days(database: Database, sites: Sequence[Site], keys: Collection[SiteDayKey]) -> None:
    """Recompute and store these days. The sites must be locked."""
    renew_site_revisions(database, {site_id for site_id, _ in keys})
    site_ids_by_day: dict[date, list[int]] = defaultdict(list)
    for site_id, day in keys:
        site_ids_by_day[day].append(site_id)
    for table in ("site_days", "stale_days"):
        for day, site_ids in site_ids_by_day.items():
            sql = f"DELETE FROM {table} WHERE site_id IN {format_integers(site_ids)} AND day = ?"
            database.execute(sql, day.isoformat())
    rows = [
        (day.isoformat(), *_encode_day(site_id, site_day))
        for (site_id, day), site_day in _compute_days(database, sites, keys).items()
    ]
    database.insert_rows("site_days", ("day", *EncodedDay._fields), rows)


def refresh_stale_days(database: Database, site_filter: SiteFilter) -> Iterator[None]:
    """Fill the cache. Yields after each short transaction."""
    sql = f"""SELECT site_id, name, day FROM stale_days JOIN sites ON sites.id = site_id
        WHERE {site_filter.format_condition("name")} ORDER BY site_id, day LIMIT {DAYS_PER_TRANSACTION}"""
    while rows := database.fetch_all(sql, *site_filter.names):
        with write_transaction(database):
            database.lock_sites({site_id for site_id, _, _ in rows})
            sites = read_sites(database, SiteFilter(tuple({name for _, name, _ in rows})))
            refresh_site_days(
                database, sites, [(site_id, date.fromisoformat(day)) for site_id, _, day in rows]
            )
        yield


def _encode_day(site_id: int, site_day: SiteDay) -> EncodedDay:
    *sums, quarters = site_day
    return EncodedDay._make([site_id, *sums, msgspec.json.encode(quarters).decode()])


def _format_range_condition(sites: Sequence[Site]) -> str:
    return f"site_id IN {format_integers(site.id for site in sites)} AND day >= ? AND day <= ?"


def _compute_stale_days(
    database: Database, sites: Sequence[Site], first_day: date, last_day: date
) -> dict[SiteDayKey, SiteDay]:
    sql = f"SELECT site_id, day FROM stale_days WHERE {_format_range_condition(sites)}"
    rows = database.fetch_all(sql, first_day.isoformat(), last_day.isoformat())
    return _compute_days(database, sites, [(site_id, date.fromisoformat(day)) for site_id, day in rows])


def _compute_days(
    database: Database, sites: Sequence[Site], keys: Collection[SiteDayKey]
) -> dict[SiteDayKey, SiteDay]:
    if not keys:
        return {}
    sites_by_id = {site.id: site for site in sites}
    keys = {(site_id, day) for site_id, day in keys if site_id in sites_by_id}
    builder = _QuartersBuilder(sites_by_id)
    for (start_s, end_s), site_ids in _group_by_time_range(sites_by_id, keys).items():
        for crossings in queries.get_door_quarters(database, site_ids, start_s, end_s):
            builder.add_crossings(crossings)
        for observed in queries.get_observed_quarters(database, site_ids, start_s, end_s):
            builder.add_observed_time(observed)
    max_intervals_s = queries.get_max_intervals(database, {site_id for site_id, _ in keys})
    return {
        (site_id, day): _summarise_day(sites_by_id[site_id], day, quarters, max_intervals_s.get(site_id, 0))
        for (site_id, day), quarters in builder.quarters_by_day.items()
    }


def _group_by_time_range(
    sites: dict[int, Site], keys: Collection[SiteDayKey]
) -> dict[tuple[int, int], list[int]]:
    """Merge each site's consecutive days, and group the sites whose ranges are equal."""
    site_ids_by_range: dict[tuple[int, int], list[int]] = defaultdict(list)
    start_s = 0
    for site_id, day in sorted(keys):
        quarter_starts = get_quarter_starts(sites[site_id].calendar, day)
        if (site_id, day - timedelta(days=1)) not in keys:
            start_s = quarter_starts.start
        if (site_id, day + timedelta(days=1)) not in keys:
            site_ids_by_range[start_s, quarter_starts.stop].append(site_id)
    return site_ids_by_range


class _QuartersBuilder:
    def __init__(self, sites: dict[int, Site]) -> None:
        self._sites = sites
        self.quarters_by_day: dict[SiteDayKey, Quarters] = {}

    def add_crossings(self, row: queries.DoorQuarterRow) -> None:
        quarters, first_index = self._locate_hour(row.site_id, row.day, row.hour)
        quarters.entered[first_index + row.quarter] += row.entered
        quarters.exited[first_index + row.quarter] += row.exited

    def add_observed_time(self, row: queries.ObservedQuartersRow) -> None:
        """Divide the hour's mean observed time in the proportions of the devices' quarter hours."""
        quarters, first_index = self._locate_hour(row.site_id, row.day, row.hour)
        total_s = sum(row.quarter_sums_s)
        for index, sum_s in enumerate(row.quarter_sums_s, first_index):
            if sum_s:
                quarters.observed_s[index] = min(round(row.mean_observed_s * sum_s / total_s, 1), QUARTER_S)

    def _locate_hour(self, site_id: int, day_text: str, hour: int) -> tuple[Quarters, int]:
        day = date.fromisoformat(day_text)
        quarter_starts = get_quarter_starts(self._sites[site_id].calendar, day)
        if (site_id, day) not in self.quarters_by_day:
            count = len(quarter_starts)
            self.quarters_by_day[site_id, day] = Quarters([0] * count, [0] * count, [0] * count)
        return self.quarters_by_day[site_id, day], (hour - quarter_starts.start) // QUARTER_S


def _summarise_day(site: Site, day: date, quarters: Quarters, max_interval_s: int) -> SiteDay:
    open_mask = get_open_mask(site.opening_hours, site.calendar, day)
    entered = sum(compress(quarters.entered, open_mask))
    exited = sum(compress(quarters.exited, open_mask))
    return SiteDay(
        entered=entered,
        exited=exited,
        entered_outside=sum(quarters.entered) - entered,
        exited_outside=sum(quarters.exited) - exited,
        observed_s=sum(compress(quarters.observed_s, open_mask)),
        max_interval_s=max_interval_s,
        quarters=quarters,
    )
