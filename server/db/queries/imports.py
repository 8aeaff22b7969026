"""Imports and their periods."""

from collections.abc import Sequence
from typing import NamedTuple

from transom.common.units import DAY_S
from transom.server.db.base import Database, format_integers

MAX_PERIOD_S = 32 * DAY_S
"""No period is longer, so a range query can use the index on `start_s`."""


class ImportRow(NamedTuple):
    id: int
    kind: str
    file_name: str
    actor: str
    created: float


class PeriodRow(NamedTuple):
    """The field names are the column names of `imported_periods`."""

    import_id: int
    site_id: int
    source: str
    start_s: int
    end_s: int
    entered: int | None
    exited: int | None
    transactions: int | None
    scaled_revenue: int | None
    unobserved_s: int


class ImportSiteRow(NamedTuple):
    """The extent and the totals of one import at one site. The field names are those of `import_sites`."""

    import_id: int
    site_id: int
    start_s: int
    end_s: int
    entered: int | None
    exited: int | None
    transactions: int | None
    scaled_revenue: int | None


class MeasuredHour(NamedTuple):
    hour: int
    crossing_count: int
    observed_s: float


def insert_import(database: Database, kind: str, file_name: str, actor: str, now_s: float) -> ImportRow:
    sql = "INSERT INTO imports (kind, file_name, actor, created) VALUES (?, ?, ?, ?) RETURNING id"
    return ImportRow(database.fetch_value(sql, kind, file_name, actor, now_s), kind, file_name, actor, now_s)


def insert_periods(database: Database, periods: Sequence[PeriodRow], totals: Sequence[ImportSiteRow]) -> None:
    database.insert_rows("imported_periods", PeriodRow._fields, periods)
    database.insert_rows("import_sites", ImportSiteRow._fields, totals)


def delete_import(database: Database, import_id: int) -> None:
    database.execute("DELETE FROM imported_periods WHERE import_id = ?", import_id)
    database.execute("DELETE FROM import_sites WHERE import_id = ?", import_id)
    database.execute("DELETE FROM imports WHERE id = ?", import_id)


def get_import_rows(database: Database, import_ids: Sequence[int]) -> list[ImportRow]:
    """Return the imports, newest first."""
    sql = f"""SELECT id, kind, file_name, actor, created FROM imports
        WHERE id IN {format_integers(import_ids)} ORDER BY id DESC"""
    return database.fetch_rows(ImportRow, sql)


def get_import_sites(database: Database, site_ids: Sequence[int]) -> list[ImportSiteRow]:
    sql = f"""SELECT {", ".join(ImportSiteRow._fields)} FROM import_sites
        WHERE site_id IN {format_integers(site_ids)} ORDER BY site_id"""
    return database.fetch_rows(ImportSiteRow, sql)


def find_sites_with_counts(database: Database, start_s: int, end_s: int) -> set[int]:
    """Return the IDs of the sites that have imported entries in a period that overlaps the range."""
    sql = """SELECT site_id FROM import_sites i WHERE entered IS NOT NULL AND start_s < ? AND end_s > ?
        AND EXISTS (
            SELECT 1 FROM imported_periods p WHERE p.site_id = i.site_id AND p.entered IS NOT NULL
            AND p.start_s > ? AND p.start_s < ? AND p.end_s > ?
        )"""
    return set(database.fetch_column(sql, end_s, start_s, start_s - MAX_PERIOD_S, end_s, start_s))


def get_periods(database: Database, kind: str, site_id: int, start_s: int, end_s: int) -> list[PeriodRow]:
    """Return the periods that overlap the range, sorted by start."""
    sql = f"""SELECT {", ".join(PeriodRow._fields)} FROM imported_periods
        WHERE site_id = ? AND start_s > ? AND start_s < ? AND end_s > ?
        AND import_id IN (SELECT id FROM imports WHERE kind = ?) ORDER BY start_s"""
    return database.fetch_rows(PeriodRow, sql, site_id, start_s - MAX_PERIOD_S, end_s, start_s, kind)


def get_measured_hours(database: Database, site: str, start_s: int, end_s: int) -> list[MeasuredHour]:
    """Return the hours that start in the range. `observed_s` is the mean over the site's doors."""
    sql = """SELECT time, CAST(entered + exited AS BIGINT), observed_s FROM visits_by_hour
        WHERE site = ? AND time >= ? AND time < ?"""
    return database.fetch_rows(MeasuredHour, sql, site, start_s, end_s)
