"""Reads the rows of a table as a spreadsheet saves it, or as a person types it."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from transom.common.errors import TransomError
from transom.common.units import MIB

MAX_TITLE_ROWS = 50
SEPARATORS = "\t;|,"
"""In order of preference."""
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Excel's plain "CSV" is Windows-1252. Latin-1 decodes any other bytes, as in notes in another encoding.
LEGACY_ENCODINGS = ["windows-1252", "latin-1"]
DITTO_MARK = "\N{DITTO MARK}"
DITTO_MARKS = {
    DITTO_MARK,
    '"',
    "''",
    '-"-',
    "\N{LEFT DOUBLE QUOTATION MARK}",
    "\N{RIGHT DOUBLE QUOTATION MARK}",
    "\N{DOUBLE LOW-9 QUOTATION MARK}",
    "ditto",
}
SPREADSHEET_ERROR_PATTERN = re.compile(r"#[\w/]+[!?]|#n/a|#{3,}")
TOTAL_LABEL_PATTERN = re.compile(r"(?:(?:grand |sub-? ?)?totals?|sum|average):?")


class TableError(ValueError):
    """The file is not a valid table. `row_number` is the line with the error, if there is one."""

    def __init__(self, message: str, row_number: int | None = None) -> None:
        super().__init__(message)
        self.row_number = row_number

    def add_file_name(self, file_name: str) -> TransomError:
        """Return the error for the user, prefixed with `file_name` and the row number."""
        location = f"{file_name}:{self.row_number}" if self.row_number else file_name
        return TransomError(f"{location}: {self}")


class Row(NamedTuple):
    """The normalized cells of the row that starts on line `number`. At least one is not empty."""

    number: int
    cells: list[str]

    def get_cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def is_comment(self) -> bool:
        """A spreadsheet's error value, such as #DIV/0!, is not a comment."""
        return self.cells[0].startswith("#") and not SPREADSHEET_ERROR_PATTERN.fullmatch(self.cells[0])

    @property
    def is_total(self) -> bool:
        return bool(TOTAL_LABEL_PATTERN.fullmatch(next(filter(None, self.cells))))


def decode_table(content: bytes, max_bytes: int) -> str:
    """Return the text with LF line ends. Raises `TableError` for a workbook or above `max_bytes`."""
    if content.startswith(WORKBOOK_SIGNATURES):
        raise TableError("this is a workbook; save the sheet as CSV")
    if len(content) > max_bytes:
        raise TableError(f"larger than {max_bytes // MIB} MiB; is it the right file?")
    encodings = [json.detect_encoding(content), *LEGACY_ENCODINGS]
    text = UnicodeDammit(content, user_encodings=encodings).unicode_markup if content else None
    return io.StringIO(text, newline=None).read()


def normalize_text(text: str) -> str:
    """Return `text` stripped and case-folded, with composed accents and without full-width forms."""
    return unicodedata.normalize("NFKC", text.casefold()).strip()


def parse_rows(text: str, separator: str) -> Iterator[Row]:
    """Yield the rows that are not empty. Raises `TableError`."""
    text = _replace_lone_quotes(text, separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    row_number = 1
    try:
        for raw_cells in reader:
            cells = [normalize_text(cell) for cell in raw_cells]
            if any(cells):
                yield Row(row_number, cells)
            row_number = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f'not valid CSV ({error}); is a " not closed?', row_number) from None


def replace_ditto_marks(values: dict[str, str], previous_values: dict[str, str]) -> dict[str, str]:
    """Return `values` with each ditto mark replaced by the same column of `previous_values`."""
    return {
        name: previous_values.get(name, value) if value in DITTO_MARKS else value
        for name, value in values.items()
    }


def _replace_lone_quotes(text: str, separator: str) -> str:
    """Replace each `"` that fills a cell. It is a ditto mark, which CSV would read as an opening quote."""
    boundary = rf"[{re.escape(separator)}\n]"
    cell_start = rf"(?:^|(?<={boundary}))"
    lone_quote = rf' {{0,8}}" {{0,8}}(?={boundary}|$)'
    quoted_cell = r' {0,8}"[^"]*(?:""[^"]*)*"'
    pattern = f"{cell_start}(?:(?P<ditto>{lone_quote})|{quoted_cell})"
    return re.sub(
        pattern, lambda match: match[0].replace('"', DITTO_MARK) if match["ditto"] else match[0], text
    )
