"""Reads ground truth: the crossings that a person typed while watching the recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from transom.common.errors import TransomError
from transom.common.protocol.events import Direction
from transom.common.spreadsheet import TableError, decode_table, normalize_text, replace_ditto_marks
from transom.common.units import HOUR_S, MIB, MINUTE_S
from transom.tools.evaluation.ground_truth_table import DIRECTIONS, TIME_PATTERN, Table, parse_table

MAX_FILE_BYTES = 4 * MIB
MAX_CROSSINGS = 20_000
# An entry can be this much later than the end of the recording, because of the reaction time.
MAX_ENTRY_DELAY_S = 5.0


@dataclass(frozen=True)
class GroundTruthCrossing:
    """One person crossing `line` at `t` seconds into the recording, from line `row_number` of the file."""

    t: float
    line: str
    dir: Direction
    row_number: int


@dataclass(frozen=True)
class GroundTruthRow(GroundTruthCrossing):
    """`count` people who crossed together at `t` or, from a clicker, in the period that ends at `t`."""

    count: int
    is_count_stated: bool
    """If not, `count` is 1."""


def read_ground_truth(path: Path, line_names: Sequence[str]) -> list[GroundTruthCrossing]:
    """Read a tally. See `read_ground_truth_rows`."""
    return expand_rows(read_ground_truth_rows(path, line_names))


def expand_rows(rows: Sequence[GroundTruthRow]) -> list[GroundTruthCrossing]:
    """Return one crossing for each person in the rows of a tally."""
    return [
        GroundTruthCrossing(row.t, row.line, row.dir, row.row_number)
        for row in rows
        for _ in range(row.count)
    ]


def read_ground_truth_rows(path: Path, line_names: Sequence[str]) -> list[GroundTruthRow]:
    """Read a ground-truth file for the configured `line_names`.

    Raises:
        TransomError: The file is invalid, ambiguous or too large. The message names the row and the value.
    """
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        return _parse_entries(parse_table(decode_table(content, MAX_FILE_BYTES)), line_names)
    except TableError as error:
        raise error.add_file_name(str(path)) from None


def check_times_within_recording(
    ground_truth: Sequence[GroundTruthCrossing], path: Path, duration_s: float
) -> None:
    """Raise `TransomError` if an entry is after the end of the recording."""
    for entry in ground_truth:
        if entry.t > duration_s + MAX_ENTRY_DELAY_S:
            raise TransomError(
                f"{path}:{entry.row_number}: {entry.t:g} s is after the recording's end at "
                f"{duration_s:.0f} s; give the time into the recording, not time of day "
                "(a spreadsheet may read 1:30 as an hour and a half)"
            )


def _parse_entries(table: Table, line_names: Sequence[str]) -> list[GroundTruthRow]:
    entries = []
    crossing_count = 0
    previous_values: dict[str, str] = {}
    for row in table.rows:
        values = {name: row.get_cell(index) for name, index in table.columns.items()}
        if not any(values.values()) or row.is_total:
            continue
        values = replace_ditto_marks(values, previous_values)
        previous_values = values
        try:
            direction = _parse_direction(values["direction"])
            t = _parse_time_s(values["time"])
            count = _parse_count(values.get("count") or "1")
            line_name = _resolve_line_name(values.get("line", ""), line_names)
        except ValueError as error:
            raise TableError(str(error), row.number) from None
        entries.append(GroundTruthRow(t, line_name, direction, row.number, count, bool(values.get("count"))))
        crossing_count += max(count, 1)
        if crossing_count > MAX_CROSSINGS:
            raise TableError(f"over {MAX_CROSSINGS} crossings; test a shorter recording", row.number)
    return entries


def _parse_direction(text: str) -> Direction:
    if text not in DIRECTIONS:
        hint = "; does a decimal comma split the time?" if text.isdigit() else ""
        raise ValueError(f"the direction {text!r} is neither in nor out{hint}")
    return DIRECTIONS[text]


def _parse_time_s(text: str) -> float:
    match = TIME_PATTERN.fullmatch(text)
    if match is None:
        raise ValueError(f"the time {text!r} is not seconds, m:ss or h:mm:ss into the recording")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return HOUR_S * hours + MINUTE_S * minutes + seconds


def _parse_count(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,4})(?:[.,]00?)?", text)
    if match is None:
        raise ValueError(f"the count {text!r} is not an integer from 0 to 9999")
    return int(match[1])


def _resolve_line_name(text: str, line_names: Sequence[str]) -> str:
    """Return the configured name that `text` matches. It can be empty if there is only one line."""
    matches = [name for name in line_names if not text or normalize_text(name) == text]
    if len(matches) != 1:
        problem = f"no line is called {text!r}" if text else "the line is not given"
        raise ValueError(f"{problem}; a `line` column must name one of: {', '.join(line_names)}")
    return matches[0]
