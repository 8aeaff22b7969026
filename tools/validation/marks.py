"""The crossings that the installer has marked in a recording, and the tally that `--truth` reads."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from transom.appliance.recording.scheduler import MAX_DURATION_S
from transom.appliance.settings.lines import LineSettings
from transom.common.config.section import Name
from transom.common.errors import TransomError
from transom.common.files import replace_file
from transom.common.protocol.events import Direction
from transom.tools.evaluation.ground_truth import MAX_CROSSINGS, GroundTruthCrossing

MARKS_FILE_NAME = "marks.json"
TALLY_FILE_NAME = "tally.csv"
FIRST_TALLY_ROW = 2


class Mark(msgspec.Struct, frozen=True, order=True):
    t: Annotated[float, Meta(ge=0, le=MAX_DURATION_S)]
    line: Name
    dir: Direction


class Marking(msgspec.Struct, frozen=True, rename="camel"):
    """The page's work on one recording. Stored as JSON: keep the field names."""

    revision: Annotated[int, Meta(ge=0)] = 0
    """One more than the revision that it is based on, so that it cannot replace a change it has not seen."""
    marks: Annotated[list[Mark], Meta(max_length=MAX_CROSSINGS)] = []
    watched_seconds: Annotated[list[int], Meta(max_length=int(MAX_DURATION_S) + 1)] = []


class StoredMarking(msgspec.Struct, frozen=True):
    marking: Marking = Marking()
    blind_marks: list[Mark] | None = None
    """The marks when Transom's counts were first shown."""

    def rename_lines(self, lines: Mapping[str, LineSettings]) -> "StoredMarking":
        """Return a copy in which the marks of a renamed line have its present name."""
        names = {
            former: name
            for name, line in lines.items()
            for former in line.former_names
            if former not in lines
        }

        def rename_marks(marks: list[Mark]) -> list[Mark]:
            return [replace(mark, line=names.get(mark.line, mark.line)) for mark in marks]

        marking = replace(self.marking, marks=rename_marks(self.marking.marks))
        return StoredMarking(marking, self.blind_marks and rename_marks(self.blind_marks))

    def count_changes_after_review(self) -> int:
        """Return the number of marks that were added or removed. A moved mark is both."""
        if self.blind_marks is None:
            return 0
        difference = Counter(self.marking.marks)
        difference.subtract(self.blind_marks)
        return sum(map(abs, difference.values()))


class MarkStore:
    """Reads and writes the files in a recording's directory. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = Lock()

    def read_marking(self, directory: Path) -> StoredMarking:
        try:
            return msgspec.json.decode((directory / MARKS_FILE_NAME).read_bytes(), type=StoredMarking)
        except FileNotFoundError:
            return StoredMarking()

    def save_marking(self, directory: Path, marking: Marking) -> Marking:
        """Store `marking` and its tally, unless its revision is outdated. Return the stored marking."""
        with self._lock:
            stored = self.read_marking(directory)
            if marking.revision <= stored.marking.revision:
                return stored.marking
            _write_file(directory / TALLY_FILE_NAME, format_tally(marking.marks).encode())
            _write_file(directory / MARKS_FILE_NAME, msgspec.json.encode(replace(stored, marking=marking)))
            return marking

    def start_review(self, directory: Path) -> StoredMarking:
        """Keep the present marks as the blind ones, unless a review has started before."""
        with self._lock:
            stored = self.read_marking(directory)
            if stored.blind_marks is None:
                stored = replace(stored, blind_marks=stored.marking.marks)
                _write_file(directory / MARKS_FILE_NAME, msgspec.json.encode(stored))
            return stored


def format_tally(marks: Sequence[Mark]) -> str:
    """A line's name starts with a letter, a digit or `_`, so no cell is a spreadsheet formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(("time", "direction", "line"))
    writer.writerows((f"{mark.t:.3f}", mark.dir, mark.line) for mark in sorted(marks))
    return text.getvalue()


def convert_to_ground_truth(marks: Sequence[Mark], line_names: Sequence[str]) -> list[GroundTruthCrossing]:
    """Return the entries of the tally of `marks`. Raises `TransomError` if one names a removed line."""
    for mark in marks:
        if mark.line not in line_names:
            raise TransomError(f"some marks are on the line `{mark.line}`, which no longer exists")
    return [
        GroundTruthCrossing(mark.t, mark.line, mark.dir, row_number)
        for row_number, mark in enumerate(sorted(marks), FIRST_TALLY_ROW)
    ]


def _write_file(path: Path, content: bytes) -> None:
    """The preview can run as root, and the service's user owns the directory, so no link is followed."""
    if path.resolve() != path.parent.parent.parent.resolve().joinpath(*path.parts[-3:]):
        raise TransomError(f"{path} is a symbolic link, or is in one")
    replace_file(path, content)
