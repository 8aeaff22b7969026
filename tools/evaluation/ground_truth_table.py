"""Finds the table in a ground-truth file, as typed in an editor or saved by a spreadsheet."""

import re
from itertools import islice, pairwise
from typing import NamedTuple

from transom.common.protocol.events import Direction
from transom.common.spreadsheet import MAX_TITLE_ROWS, SEPARATORS, Row, TableError, parse_rows

HEADER_WORDS = {
    "time": {"time", "t", "seconds", "second", "sec", "secs", "timestamp", "when"},
    "direction": {"direction", "dir", "way", "in/out"},
    "line": {"line", "door"},
    "count": {"count", "people", "persons"},
}
DIRECTIONS: dict[str, Direction] = {
    **dict.fromkeys(["in", "i", "enter", "entry", "entered", "entering", "inbound"], "in"),
    **dict.fromkeys(["out", "o", "exit", "exited", "leave", "leaving", "outbound"], "out"),
}
TIME_PATTERN = re.compile(
    r"""
    (?: (?: (?P<hours>\d{1,3}) : )? (?P<minutes>\d{1,4}) : (?=[0-5]\d(?!\d)) )?
    (?P<seconds> \d{1,6} (?:[.,]\d*)? | [.,]\d+ ) [ ]? s?
    """,
    re.VERBOSE,
)

ColumnIndices = dict[str, int]
"""The index of each column, by its key in `HEADER_WORDS`."""


class Table(NamedTuple):
    columns: ColumnIndices
    rows: list[Row]


class _TableStart(NamedTuple):
    row: Row
    separator: str
    columns: ColumnIndices
    is_header: bool


def parse_table(text: str) -> Table:
    """Return the data rows, without titles, header, comments and empty rows. Raises `TableError`."""
    start = _find_table_start(text)
    rows = list(parse_rows(text, start.separator))
    for row in rows:
        _check_quotes_closed(row, start.separator)
    if not start.is_header:
        # Above the first valid entry, a mistyped entry must cause an error, and not pass for a title.
        data_rows = [row for row in rows if row.number >= start.row.number or _resembles_entry(row.cells)]
        return Table(start.columns, [row for row in data_rows if not row.is_comment])
    rows = [row for row in rows if row.number > start.row.number]
    data_rows = [row for row in rows if not row.is_comment]
    if 0 not in start.columns.values() and not any(_resembles_entry(row.cells) for row in data_rows):
        # The first column can number every entry as #1, #2 and so on.
        data_rows = [row for row in rows if not row.is_comment or re.fullmatch(r"# ?\d+", row.cells[0])]
    for index, header in enumerate(start.row.cells):
        if header.startswith("#") and index not in start.columns.values() and "count" not in start.columns:
            _check_row_number_column(header, index, data_rows)
    return Table(start.columns, data_rows)


def _check_quotes_closed(row: Row, separator: str) -> None:
    """Raise `TableError` if a quoted cell of `row` extends over lines that are entries."""
    for cell in row.cells:
        for line in cell.split("\n")[1:]:
            if _resembles_entry([part.strip() for part in line.split(separator)]):
                raise TableError('a cell starts with a " that is not closed on this line', row.number)


def _check_row_number_column(header: str, index: int, rows: list[Row]) -> None:
    """Raise `TableError` unless the column holds row numbers. A `#` can also mean the number of people."""
    cells = [row.get_cell(index).strip("#. ") for row in rows]
    numbers = [int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,9}", cell)]
    has_repeats = any(first == second for first, second in pairwise(sorted(numbers)))
    if has_repeats and set(numbers) != {1}:
        raise TableError(
            f"the column {header!r} has repeated numbers, so it is not a row number; "
            "rename it to `count` if it is the number of people, or to `note`"
        )


def _find_table_start(text: str) -> _TableStart:
    """Return the first row that is a header or an entry, with any separator."""
    candidates = []
    for separator in (*SEPARATORS, " "):
        for row in islice(parse_rows(text, separator), MAX_TITLE_ROWS):
            header_columns = _parse_header(row, separator)
            columns = header_columns or _parse_headerless_entry(row.cells)
            if columns:
                candidates.append(_TableStart(row, separator, columns, is_header=bool(header_columns)))
                break
    if not candidates:
        candidates = _find_headerless_totals(text)
    if not candidates:
        raise TableError(
            "no table found; it needs the columns `time` (seconds, or m:ss) and `direction` (in, out)"
        )
    return min(candidates, key=lambda candidate: candidate.row.number)


def _find_headerless_totals(text: str) -> list[_TableStart]:
    """Return the rows near the start that are exactly a time, a direction and a count, in that order."""
    starts = []
    for separator in (*SEPARATORS, " "):
        for row in islice(parse_rows(text, separator), MAX_TITLE_ROWS):
            indices = [index for index, cell in enumerate(row.cells) if cell]
            if len(indices) == 3 and row.cells[indices[1]] in DIRECTIONS:
                columns = dict(zip(("time", "direction", "count"), indices, strict=True))
                if TIME_PATTERN.fullmatch(row.cells[indices[0]]) and row.cells[indices[2]].isdecimal():
                    starts.append(_TableStart(row, separator, columns, is_header=False))
    return starts


def _resembles_entry(cells: list[str]) -> bool:
    has_several_values = sum(map(bool, cells)) > 1
    return has_several_values and any(TIME_PATTERN.fullmatch(cell) or cell in DIRECTIONS for cell in cells)


def _parse_header(row: Row, separator: str) -> ColumnIndices:
    """Return the columns that `row` names, or nothing if it is not a header."""
    if row.is_comment and not re.fullmatch(r"# ?(?:(?:of )?\w+\.?)?", row.cells[0]):
        return {}
    first_words = [re.split(r"[\s_(\[:]", re.sub(r"^# ?(of )?", "", cell))[0] for cell in row.cells]
    matches = {
        name: [index for index, word in enumerate(first_words) if word in known_words]
        for name, known_words in HEADER_WORDS.items()
    }
    columns = {name: indices[0] for name, indices in matches.items() if indices}
    is_sentence = separator == " " and len(columns) < sum(map(bool, row.cells))
    if is_sentence or not {"time", "direction"} <= columns.keys():
        return {}
    for name, indices in matches.items():
        if len(indices) > 1:
            raise TableError(f"two columns could be the {name}; rename or remove one", row.number)
    return columns


def _parse_headerless_entry(cells: list[str]) -> ColumnIndices:
    """Return the columns if `cells` are exactly a time and a direction, in either order."""
    filled_indices = [index for index, cell in enumerate(cells) if cell]
    if len(filled_indices) == 2:
        for time_index, direction_index in (filled_indices, filled_indices[::-1]):
            if TIME_PATTERN.fullmatch(cells[time_index]) and cells[direction_index] in DIRECTIONS:
                return {"time": time_index, "direction": direction_index}
    return {}
