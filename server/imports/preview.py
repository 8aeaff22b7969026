"""Shows what an import would store."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from transom.server.db.base import Database
from transom.server.imports.applicability import select_unmeasured_history
from transom.server.imports.import_file import ImportFile, SitePeriods
from transom.server.imports.kinds import ImportKind, Period
from transom.server.imports.records import SiteSummary, check_no_overlap, sum_periods, summarize_site

MAX_PREVIEW_ROWS = 20


@dataclass(frozen=True)
class PreviewRow:
    site: str
    source: str
    start: datetime
    end: datetime
    entered: int | None
    exited: int | None
    transactions: int | None
    revenue: float | None


@dataclass(frozen=True)
class ImportPreview:
    kind: ImportKind
    file_name: str
    row_count: int
    columns: dict[str, str]
    sites: list[SiteSummary]
    rows: list[PreviewRow]
    warnings: list[str]


def preview_import(database: Database, import_file: ImportFile) -> ImportPreview:
    """Return the totals and the first periods. Raises `TransomError` if `save_import` would."""
    check_no_overlap(database, import_file)
    return ImportPreview(
        kind=import_file.kind,
        file_name=import_file.file_name,
        row_count=import_file.row_count,
        columns=import_file.columns,
        sites=[summarize_site(item.site, sum_periods(item)) for item in import_file.sites],
        rows=list(islice(_generate_rows(import_file), MAX_PREVIEW_ROWS)),
        warnings=list(_generate_warnings(database, import_file)),
    )


def _generate_rows(import_file: ImportFile) -> Iterator[PreviewRow]:
    for item in import_file.sites:
        for period in item.periods:
            yield PreviewRow(
                site=item.site.name,
                source=period.source,
                start=item.site.calendar.to_local_time(period.start_s),
                end=item.site.calendar.to_local_time(period.end_s),
                entered=period.amounts.entered,
                exited=period.amounts.exited,
                transactions=period.amounts.transactions,
                revenue=period.amounts.revenue,
            )


def _list_ignored_periods(database: Database, kind: ImportKind, item: SitePeriods) -> list[Period]:
    if kind == "history":
        unmeasured = set(select_unmeasured_history(database, item.site, item.periods))
        return [period for period in item.periods if period not in unmeasured]
    if kind == "corrections":
        return [period for period in item.periods if not period.unobserved_s]
    return []


def _generate_warnings(database: Database, import_file: ImportFile) -> Iterator[str]:
    reason = "have measured counts" if import_file.kind == "history" else "have no outage"
    for item in import_file.sites:
        ignored = _list_ignored_periods(database, import_file.kind, item)
        if ignored:
            first_time = item.site.calendar.to_local_time(ignored[0].start_s)
            yield (
                f"{item.site.name}: {len(ignored)} of {len(item.periods)} periods {reason}, and will not be "
                f"added to the counts. The first starts at {first_time:%Y-%m-%d %H:%M}."
            )
