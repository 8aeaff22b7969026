"""Finds the table in an imported file, without its titles, totals and notes."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from transom.common.spreadsheet import (
    MAX_TITLE_ROWS,
    SEPARATORS,
    TOTAL_LABEL_PATTERN,
    Row,
    TableError,
    decode_table,
    parse_rows,
    replace_ditto_marks,
)
from transom.common.units import MIB
from transom.server.imports.columns import VALUE_ROLES, ColumnIndices, describe_required_columns, parse_header
from transom.server.imports.kinds import ImportKind

MAX_FILE_BYTES = 32 * MIB
MAX_ROWS = 250_000
MAX_CELL_LENGTH = 200
HEADER_SEARCH_LENGTH = 100_000
"""The header must be within this many characters of the start."""
LABEL_ROLES = ("site", "source", "date", "start", "receipt")


class Entry(NamedTuple):
    row_number: int
    cells: dict[str, str]
    """By the role of the column."""


class Table(NamedTuple):
    headers: dict[str, str]
    """The header of each recognised column, by its role."""
    entries: list[Entry]

    def get_column(self, *roles: str) -> list[str]:
        """Return the cells of those `roles` that the table has."""
        return [entry.cells[role] for role in roles if role in self.headers for entry in self.entries]


class _Header(NamedTuple):
    row: Row
    separator: str
    columns: ColumnIndices


def read_table(content: bytes, kind: ImportKind) -> Table:
    """Raises `TableError` if `content` has no table of this `kind`, or is too large."""
    text = decode_table(content, MAX_FILE_BYTES)
    header = _find_header(text[:HEADER_SEARCH_LENGTH], kind)
    rows_below = (row for row in parse_rows(text, header.separator) if row.number > header.row.number)
    rows = list(islice(rows_below, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise TableError(f"more than {MAX_ROWS} rows; split the file by date")
    if rows and not any(re.search(r"\d", cell) for cell in rows[0].cells):
        del rows[0]  # A second header row, such as one with units.
    while rows and _is_footnote(rows[-1]):
        rows.pop()
    headers = {role: header.row.cells[index] for role, index in header.columns.items()}
    return Table(headers, list(_extract_entries(rows, header)))


def _find_header(text: str, kind: ImportKind) -> _Header:
    """Return the candidate with the most recognised columns, because a title can contain header words."""
    candidates = []
    for separator in SEPARATORS:
        for row in islice(parse_rows(text, separator), MAX_TITLE_ROWS):
            columns = parse_header(row, kind)
            if columns:
                candidates.append(_Header(row, separator, columns))
    if not candidates:
        raise TableError(
            f"no header found for {kind}; it needs the columns {describe_required_columns(kind)}, "
            "separated by commas, semicolons or tabs"
        )
    return max(candidates, key=lambda candidate: len(candidate.columns))


def _extract_entries(rows: Iterable[Row], header: _Header) -> Iterator[Entry]:
    previous_cells: dict[str, str] = {}
    for row in rows:
        _check_quotes_closed(row, header)
        cells = {role: row.get_cell(index) for role, index in header.columns.items()}
        if not any(cells.values()) or row.cells == header.row.cells or _is_annotation(row, cells):
            continue
        _check_alignment(row, header)
        if max(map(len, cells.values())) > MAX_CELL_LENGTH:
            raise TableError(f"a cell has more than {MAX_CELL_LENGTH} characters", row.number)
        previous_cells = replace_ditto_marks(cells, previous_cells)
        yield Entry(row.number, previous_cells)


def _is_footnote(row: Row) -> bool:
    """Return whether `row` has one cell, which starts with text and does not end with a separated value."""
    filled_cells = [cell for cell in row.cells if cell]
    text = filled_cells[0]
    return len(filled_cells) == 1 and not text[0].isdigit() and not re.search(r"[\t;|,] ?\d+$", text)


def _is_annotation(row: Row, cells: dict[str, str]) -> bool:
    """Return whether `row` is a total or a comment. A first cell such as `#1001` is a receipt number."""
    if row.is_total or any(TOTAL_LABEL_PATTERN.fullmatch(cells.get(role, "")) for role in LABEL_ROLES):
        return True
    has_value = any(re.search(r"\d", cells.get(role, "")) for role in VALUE_ROLES)
    is_time_cell = row.cells[0] in (cells.get("date"), cells.get("start"))
    is_numbered = bool(re.fullmatch(r"# ?\S*\d", row.cells[0]))
    return row.is_comment and (is_time_cell or not (has_value or is_numbered))


def _check_quotes_closed(row: Row, header: _Header) -> None:
    """Raise `TableError` if a quoted cell of `row` extends over a line that has the table's columns."""
    separator_count = max(header.columns.values())
    for cell in row.cells:
        for line in cell.split("\n")[1:]:
            if line.count(header.separator) >= separator_count and re.search(r"\d", line):
                raise TableError('a cell starts with a " that is not closed on this line', row.number)


def _check_alignment(row: Row, header: _Header) -> None:
    """Raise `TableError` if an unquoted comma has split a number into two cells."""
    if header.separator != "," or len(row.cells) <= len(header.row.cells):
        return
    for role, index in header.columns.items():
        if role in VALUE_ROLES and re.match(r"\d", row.get_cell(index + 1)):
            if index + 1 in header.columns.values() and not any(row.cells[len(header.row.cells) :]):
                continue
            raise TableError(
                f"the row has {len(row.cells)} cells and the header has {len(header.row.cells)}; "
                "put a number that contains a comma in quotes",
                row.number,
            )
