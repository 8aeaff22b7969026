"""Labelled clips: each video has a JSON file with its counting line, its scale and every crossing."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from transom.algorithms.geometry.polyline import interpolate_point
from transom.algorithms.types import Point
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing
from transom.tools.evaluation.matching import match_crossings

if TYPE_CHECKING:
    from transom.tools.simulator import Scene

EVALUATION_FPS = 15
LINE_NAME = "door"
MID_LINE: tuple[Point, Point] = ((0.0, 0.5), (1.0, 0.5))
INSIDE_POINT = (0.5, 0.2)
FULL_IMAGE_ZONE_CONFIG = {"zones": {"all": {"points": [[0, 0], [1, 0], [1, 1], [0, 1]]}}}
TOLERANCE_S = 1.5
# A count matches a label within the larger of these two distances.
MAX_DISTANCE_LINE_FRACTION = 0.15
MAX_DISTANCE_SHOULDERS = 1.5
# Makes a count match a required label in preference to an optional one.
OPTIONAL_LABEL_COST = 100.0


class CrossingLabel(msgspec.Struct, frozen=True):
    """One true crossing. The field names are keys of the label file.

    Attributes:
        at: The position along the line, from 0 to 1.
        optional: The crossing is disputable, so it is neither missed nor false.
    """

    t: float
    dir: str
    at: float
    optional: bool = False
    line: str = LINE_NAME


class ErrorCounts(NamedTuple):
    labelled: int
    missed: int
    false: int


class LabelledClip(msgspec.Struct, frozen=True):
    """The content of a label file. `clip` is the video's file name; points are fractions of the image."""

    clip: str
    group: str
    size: tuple[int, int]
    line: tuple[Point, Point]
    inside: Point
    shoulder_width: float
    crossings: list[CrossingLabel]

    def build_config(self) -> dict[str, Any]:
        """Return the minimal settings for this clip: the scale and the line."""
        line = {"points": self.line, "inside": self.inside}
        return {"scene": {"shoulder_width": self.shoulder_width}, "lines": {LINE_NAME: line}}

    def count_errors(self, counted: Sequence[Crossing]) -> ErrorCounts:
        """Match `counted` with the labels by direction, time and position."""
        max_distance = max(
            MAX_DISTANCE_LINE_FRACTION * self._compute_distance(*self.line),
            MAX_DISTANCE_SHOULDERS * self.shoulder_width,
        )

        def compute_extra_cost(label: CrossingLabel, crossing: Crossing) -> float:
            label_point = interpolate_point(*self.line, label.at)
            if self._compute_distance(label_point, (crossing.x, crossing.y)) > max_distance:
                return math.inf
            return OPTIONAL_LABEL_COST if label.optional else 0.0

        unmatched = match_crossings(self.crossings, counted, TOLERANCE_S, compute_extra_cost)
        return ErrorCounts(
            labelled=sum(not label.optional for label in self.crossings),
            missed=sum(not label.optional for label in unmatched.missed),
            false=len(unmatched.extra),
        )

    def _compute_distance(self, first: Point, second: Point) -> float:
        """Return the distance in image widths between two points in fractions of the image."""
        width, height = self.size
        return math.hypot(first[0] - second[0], (first[1] - second[1]) * height / width)


def label_scene(scene: "Scene", group: str) -> LabelledClip:
    """Return the labels of a simulated `scene` for the line `MID_LINE`."""
    labels = [
        CrossingLabel(crossing.t, crossing.dir, at=crossing.x)
        for crossing in scene.crossings(MID_LINE, INSIDE_POINT)
    ]
    return LabelledClip("simulated", group, scene.size, MID_LINE, INSIDE_POINT, scene.shoulder_width, labels)


def load_clips(directory: Path, group: str | None = None) -> list[LabelledClip]:
    """Load the label files of `group`, or all, sorted by name. Raises `TransomError` if there are none."""
    label_paths = sorted(directory.glob("*.json"))
    clips = [msgspec.json.decode(path.read_bytes(), type=LabelledClip) for path in label_paths]
    selected_clips = [clip for clip in clips if group in (None, clip.group)]
    if not selected_clips:
        raise TransomError(f"{directory}: no labelled clips found; docs/benchmarks.md describes their format")
    return selected_clips


def sum_error_counts(error_counts: Sequence[ErrorCounts]) -> ErrorCounts:
    return ErrorCounts(
        labelled=sum(counts.labelled for counts in error_counts),
        missed=sum(counts.missed for counts in error_counts),
        false=sum(counts.false for counts in error_counts),
    )


def compute_accuracy(error_counts: Sequence[ErrorCounts]) -> float:
    """Return 1 - (missed + false) / labelled, over all clips."""
    total = sum_error_counts(error_counts)
    return 1 - (total.missed + total.false) / max(total.labelled, 1)
