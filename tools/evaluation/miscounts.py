"""The disagreements between ground truth and counts. A miss and a false count of one person become one."""

from dataclasses import dataclass, replace
from typing import Literal

from transom.common.protocol.events import Crossing, Direction
from transom.tools.evaluation.ground_truth import GroundTruthCrossing
from transom.tools.evaluation.matching import CrossingMatch, match_crossings

MAX_TIME_ERROR_S = 6.0
"""A miss and a false count of the same direction within this time are probably one person."""
OPPOSITE_DIRECTIONS: dict[Direction, Direction] = {"in": "out", "out": "in"}

MiscountKind = Literal["missed", "false", "wrong direction", "wrong time"]


@dataclass(frozen=True)
class Miscount:
    """One disagreement about `line`, at `t` seconds into the recording.

    Attributes:
        entry: None for a false count.
        crossing: None for a miss.
    """

    kind: MiscountKind
    t: float
    line: str
    entry: GroundTruthCrossing | None = None
    crossing: Crossing | None = None

    @property
    def description(self) -> str:
        entry = self.entry
        crossing = self.crossing
        if entry and crossing:
            offset_s = crossing.t - entry.t
            lateness = f"{abs(offset_s):.1f} s {'later' if offset_s > 0 else 'earlier'}"
            difference = lateness if entry.dir == crossing.dir else crossing.dir
            counted = f"counted {difference} (track {crossing.track})"
            return f"{self.kind}: {self.line} {entry.dir} (row {entry.row_number}), {counted}"
        if entry:
            return f"missed: {self.line} {entry.dir} (row {entry.row_number})"
        assert crossing is not None
        return f"false: {self.line} {crossing.dir} (track {crossing.track})"


def list_miscounts(match: CrossingMatch[GroundTruthCrossing, Crossing], tolerance_s: float) -> list[Miscount]:
    """Return the unmatched crossings of `match` as disagreements, in order of time."""
    reversed_match = match_crossings(list(map(_reverse_direction, match.missed)), match.extra, tolerance_s)
    late_match = match_crossings(
        list(map(_reverse_direction, reversed_match.missed)), reversed_match.extra, MAX_TIME_ERROR_S
    )
    miscounts = [
        Miscount("wrong direction", crossing.t, crossing.line, _reverse_direction(entry), crossing)
        for entry, crossing in reversed_match.pairs
    ]
    miscounts += [
        Miscount("wrong time", crossing.t, crossing.line, entry, crossing)
        for entry, crossing in late_match.pairs
    ]
    miscounts += [Miscount("missed", entry.t, entry.line, entry=entry) for entry in late_match.missed]
    miscounts += [
        Miscount("false", crossing.t, crossing.line, crossing=crossing) for crossing in late_match.extra
    ]
    return sorted(miscounts, key=lambda miscount: miscount.t)


def _reverse_direction(entry: GroundTruthCrossing) -> GroundTruthCrossing:
    return replace(entry, dir=OPPOSITE_DIRECTIONS[entry.dir])
