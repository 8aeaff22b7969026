"""Converts the cells of each entry into its site, its times and its values."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from transom.common.config.scalars import format_suggestion
from transom.common.spreadsheet import TableError, normalize_text
from transom.server.aggregation.site_settings import Site
from transom.server.imports.kinds import Amounts, DateOrder
from transom.server.imports.numbers import NumberParser
from transom.server.imports.table import Entry, Table
from transom.server.imports.timestamps import Timestamp, TimestampParser, split_time_range

TIME_ROLES = ("date", "start", "end_date", "end")
NUMBER_ROLES = ("entered", "exited", "transactions", "revenue")


class ParsedRow(NamedTuple):
    number: int
    site: Site
    source: str
    receipt: str
    start: Timestamp
    end: Timestamp
    amounts: Amounts


def resolve_sales_column(table: Table) -> Table:
    """Give a column `sales` the role `revenue` or `transactions`. Raises `TableError` if it can be either."""
    if "sales" not in table.headers or {"revenue", "transactions"} <= table.headers.keys():
        return table
    has_money = any(re.search(r"[$£€¥]|[.,]\d\d?(?!\d)", cell) for cell in table.get_column("sales"))
    if "revenue" in table.headers:
        role = "transactions"
    elif "transactions" in table.headers or "receipt" in table.headers or has_money:
        role = "revenue"
    else:
        raise TableError("`sales` can be a number of sales or money; rename it to `transactions` or `amount`")
    headers = {role if name == "sales" else name: header for name, header in table.headers.items()}
    entries = [entry._replace(cells=entry.cells | {role: entry.cells["sales"]}) for entry in table.entries]
    return Table(headers, entries)


class RowParser:
    def __init__(
        self, table: Table, sites: Sequence[Site], default_site: str | None, date_order: DateOrder | None
    ) -> None:
        """Only `sites` can be named. `default_site` applies if no row names a site."""
        self._sites_by_name: dict[str, list[Site]] = {}
        for site in sites:
            for name in {normalize_text(site.name), normalize_text(site.display_name)}:
                self._sites_by_name.setdefault(name, []).append(site)
        self._default_site = None
        if not any(table.get_column("site")):
            self._default_site = _select_default_site(sites, default_site)
        self._timestamps = TimestampParser(table.get_column(*TIME_ROLES), date_order)
        self._numbers = {role: NumberParser(table.get_column(role)) for role in NUMBER_ROLES}

    def parse_row(self, entry: Entry) -> ParsedRow:
        """Raises `TableError` with the row number and the invalid value."""
        cells = entry.cells
        start_cell, range_end_cell = split_time_range(cells.get("start", ""))
        try:
            start = self._parse_timestamp(cells.get("date", ""), start_cell)
            if start.day is None:
                raise ValueError("the date is missing; give it in every row")
            return ParsedRow(
                number=entry.row_number,
                site=self._default_site or self._find_site(cells["site"]),
                source=cells.get("source", ""),
                receipt=cells.get("receipt", ""),
                start=start,
                end=self._parse_timestamp(cells.get("end_date", ""), cells.get("end", range_end_cell)),
                amounts=self._parse_amounts(cells),
            )
        except ValueError as error:
            raise TableError(str(error), entry.row_number) from None

    def _find_site(self, name: str) -> Site:
        if not name:
            raise ValueError("the site is missing; give it in every row or in none")
        sites = self._sites_by_name.get(name, [])
        if not sites:
            raise ValueError(f"unknown site {name!r}; {format_suggestion(name, self._sites_by_name)}")
        if len(sites) > 1:
            raise ValueError(f"{name!r} can be any of the sites {', '.join(site.name for site in sites)}")
        return sites[0]

    def _parse_timestamp(self, date_cell: str, time_cell: str) -> Timestamp:
        """Combine two cells. A part that both give is taken from `time_cell`."""
        date_part = self._timestamps.parse_timestamp(date_cell)
        time_part = self._timestamps.parse_timestamp(time_cell)
        day = time_part.day or date_part.day
        return (date_part if time_part.time_of_day is None else time_part)._replace(day=day)

    def _parse_amounts(self, cells: dict[str, str]) -> Amounts:
        return Amounts(
            entered=self._numbers["entered"].parse_count(cells.get("entered", "")),
            exited=self._numbers["exited"].parse_count(cells.get("exited", "")),
            transactions=self._numbers["transactions"].parse_count(cells.get("transactions", "")),
            scaled_revenue=self._numbers["revenue"].parse_revenue(cells.get("revenue", "")),
        )


def _select_default_site(sites: Sequence[Site], name: str | None) -> Site:
    matches = [site for site in sites if not name or site.name == name]
    if len(matches) == 1:
        return matches[0]
    if name:
        raise TableError(f"unknown site {name!r}")
    raise TableError("the file names no site; select one, or add a column `site`")
