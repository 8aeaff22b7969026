"""Stores, lists and undoes imports. No import changes a measured count."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from functools import reduce
from typing import cast

from transom.common.errors import TransomError
from transom.server.aggregation.open_quarters import QUARTER_S
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.queries import imports as queries
from transom.server.db.queries.imports import ImportRow, ImportSiteRow, PeriodRow
from transom.server.db.site_filter import ALL_SITES, SiteFilter
from transom.server.imports.import_file import ImportFile, SitePeriods
from transom.server.imports.kinds import Amounts, ImportKind, Period, add_amounts


@dataclass(frozen=True)
class SiteSummary:
    site: str
    first_day: date
    last_day: date
    entered: int | None
    exited: int | None
    transactions: int | None
    revenue: float | None


@dataclass(frozen=True)
class Import:
    id: int
    kind: ImportKind
    file_name: str
    actor: str
    created: datetime
    sites: list[SiteSummary]


def save_import(database: Database, import_file: ImportFile, actor: str, now_s: float) -> Import:
    """Store the file in the caller's write transaction. Raises `TransomError` like `check_no_overlap`."""
    database.lock_sites(item.site.id for item in import_file.sites)
    check_no_overlap(database, import_file)
    row = queries.insert_import(database, import_file.kind, import_file.file_name, actor, now_s)
    for item in import_file.sites:
        periods = [
            PeriodRow(
                row.id,
                period.site_id,
                period.source,
                period.start_s,
                period.end_s,
                *period.amounts,
                period.unobserved_s,
            )
            for period in item.periods
        ]
        total = sum_periods(item)
        site_row = ImportSiteRow(row.id, item.site.id, total.start_s, total.end_s, *total.amounts)
        queries.insert_periods(database, periods, [site_row])
    return _create_import(row, [(item.site, sum_periods(item)) for item in import_file.sites])


def undo_import(database: Database, import_id: int) -> None:
    """Delete an import with all its periods, in the caller's write transaction."""
    queries.delete_import(database, import_id)


def get_imports(database: Database, site_filter: SiteFilter = ALL_SITES) -> list[Import]:
    """Return the imports of these sites, newest first. Each lists only the sites of `site_filter`."""
    sites = {site.id: site for site in read_sites(database, site_filter)}
    totals_by_import: dict[int, list[tuple[Site, Period]]] = defaultdict(list)
    for row in queries.get_import_sites(database, list(sites)):
        total = Period(row.site_id, "", row.start_s, row.end_s, _get_amounts(row))
        totals_by_import[row.import_id].append((sites[row.site_id], total))
    rows = queries.get_import_rows(database, list(totals_by_import))
    return [_create_import(row, totals_by_import[row.id]) for row in rows]


def get_import(database: Database, import_id: int) -> Import | None:
    return next((item for item in get_imports(database) if item.id == import_id), None)


def read_periods(database: Database, kind: ImportKind, site: Site, start_s: int, end_s: int) -> list[Period]:
    """Return the stored periods that overlap the range, sorted by start."""
    return [
        Period(row.site_id, row.source, row.start_s, row.end_s, _get_amounts(row), row.unobserved_s)
        for row in queries.get_periods(database, kind, site.id, start_s, end_s)
    ]


def check_no_overlap(database: Database, import_file: ImportFile) -> None:
    """Raise `TransomError` if an import of this kind has one of the periods, for the same till or door."""
    for item in import_file.sites:
        total = sum_periods(item)
        stored_by_quarter: dict[int, list[PeriodRow]] = defaultdict(list)
        for row in queries.get_periods(database, import_file.kind, item.site.id, total.start_s, total.end_s):
            for quarter in range(row.start_s, row.end_s, QUARTER_S):
                stored_by_quarter[quarter].append(row)
        for period in item.periods:
            for quarter in range(period.start_s, period.end_s, QUARTER_S):
                for row in stored_by_quarter.get(quarter, ()):
                    if row.source == period.source or not row.source or not period.source:
                        raise _create_overlap_error(database, import_file, item.site, quarter, row.import_id)


def sum_periods(item: SitePeriods) -> Period:
    """Return one period that spans all periods of the site, with their totals."""
    end_s = max(period.end_s for period in item.periods)
    amounts = reduce(add_amounts, (period.amounts for period in item.periods))
    return Period(item.site.id, "", item.periods[0].start_s, end_s, amounts)


def summarize_site(site: Site, total: Period) -> SiteSummary:
    return SiteSummary(
        site=site.name,
        first_day=site.calendar.get_business_day(total.start_s),
        last_day=site.calendar.get_business_day(total.end_s - 1),
        entered=total.amounts.entered,
        exited=total.amounts.exited,
        transactions=total.amounts.transactions,
        revenue=total.amounts.revenue,
    )


def _get_amounts(row: PeriodRow | ImportSiteRow) -> Amounts:
    return Amounts(row.entered, row.exited, row.transactions, row.scaled_revenue)


def _create_import(row: ImportRow, totals: list[tuple[Site, Period]]) -> Import:
    first_site, _ = totals[0]
    return Import(
        id=row.id,
        kind=cast(ImportKind, row.kind),
        file_name=row.file_name,
        actor=row.actor,
        created=first_site.calendar.to_local_time(row.created),
        sites=[summarize_site(site, total) for site, total in totals],
    )


def _create_overlap_error(
    database: Database, import_file: ImportFile, site: Site, time_s: int, import_id: int
) -> TransomError:
    [earlier] = queries.get_import_rows(database, [import_id])
    source_header = "till" if import_file.kind == "transactions" else "door"
    return TransomError(
        f"{import_file.file_name}: {site.name} already has {import_file.kind} for "
        f"{site.calendar.to_local_time(time_s):%Y-%m-%d %H:%M}, "
        f"from import {earlier.id} ({earlier.file_name}); "
        f"undo that import, remove the repeated rows, or give both files a column `{source_header}`"
    )
