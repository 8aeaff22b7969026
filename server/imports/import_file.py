"""Reads an uploaded file into periods, without changing the database."""

from collections import defaultdict
from dataclasses import dataclass

from transom.common.spreadsheet import TableError
from transom.server.aggregation.site_settings import Site, read_sites
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.imports.applicability import measure_outages
from transom.server.imports.kinds import DateOrder, ImportKind, Period
from transom.server.imports.periods import build_sale_periods, build_total_periods
from transom.server.imports.rows import RowParser, resolve_sales_column
from transom.server.imports.table import read_table

DEFAULT_FILE_NAME = "file"
MAX_FILE_NAME_LENGTH = 200


@dataclass(frozen=True)
class SitePeriods:
    site: Site
    periods: list[Period]
    """Sorted by start, and not empty."""


@dataclass(frozen=True)
class ImportFile:
    kind: ImportKind
    file_name: str
    row_count: int
    columns: dict[str, str]
    """The header of each column that was read, by its role."""
    sites: list[SitePeriods]


def read_import_file(
    database: Database,
    content: bytes,
    kind: ImportKind,
    site_filter: SiteFilter,
    now_s: float,
    *,
    file_name: str = "",
    default_site: str | None = None,
    date_order: DateOrder | None = None,
) -> ImportFile:
    """Parse a CSV file.

    Args:
        site_filter: The sites that the file may name.
        default_site: The site of a file that names none. It can be omitted if there is only one.
        date_order: The order in a date such as `01/02/2026`. By default the other dates decide.

    Raises:
        TransomError: The file is invalid, ambiguous or too large. The message names the row and the value.
    """
    file_name = "".join(filter(str.isprintable, file_name[:MAX_FILE_NAME_LENGTH])) or DEFAULT_FILE_NAME
    sites = read_sites(database, site_filter)
    try:
        table = resolve_sales_column(read_table(content, kind))
        parser = RowParser(table, sites, default_site, date_order)
        rows = [parser.parse_row(entry) for entry in table.entries]
        if rows and kind == "transactions" and "transactions" not in table.headers:
            periods = build_sale_periods(rows, now_s)
        else:
            periods = build_total_periods(rows, kind, now_s)
        if not periods:
            raise TableError("no row has a value")
    except TableError as error:
        raise error.add_file_name(file_name) from None
    periods_by_site: dict[int, list[Period]] = defaultdict(list)
    for period in periods:
        periods_by_site[period.site_id].append(period)
    site_periods = [
        SitePeriods(site, periods_by_site[site.id]) for site in sites if site.id in periods_by_site
    ]
    if kind == "corrections":
        site_periods = [
            SitePeriods(item.site, measure_outages(database, item.site, item.periods, now_s))
            for item in site_periods
        ]
    return ImportFile(kind, file_name, len(rows), table.headers, site_periods)
