"""Tracks a clip's detections, and compares the crossings of a grid of lines with the true ones."""

import math
from collections import defaultdict
from typing import NamedTuple

from transom.algorithms.counting.line_crossing import (
    Line,
    LineCrossing,
    LineCrossingCounter,
    create_line,
    find_crossings,
)
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.factory import create_tracker
from transom.algorithms.tracking.life_cycle import TrackerOptions
from transom.algorithms.tracking.stitching import TrackStitcher
from transom.algorithms.tracking.track_score import ScoreModel
from transom.algorithms.types import TimedPoint
from transom.training.calibration.detection import MAX_TRACKS, DetectedClip

_LINE_FRACTIONS = (0.3, 0.5, 0.7)
_MATCH_TIME_S = 1.0
_MATCH_DISTANCE_SHOULDERS = 1.2


class CrossingErrors(NamedTuple):
    missed: int
    false: int


class ClipCounter:
    """One clip and its true crossings."""

    def __init__(self, clip: DetectedClip) -> None:
        self._clip = clip
        self._lines = _create_grid_lines(clip.view.aspect)
        self._shoulder_width = clip.view.centre_shoulder_width
        trajectories = defaultdict(list)
        for frame in clip.frames:
            for person_id, point in frame.people.items():
                trajectories[person_id].append(TimedPoint(frame.t, *point))
        self._true_crossings = [
            crossing
            for person_id, samples in trajectories.items()
            for crossing in find_crossings(self._lines, samples, self._shoulder_width, person_id)
        ]

    def count_errors(self, model: ScoreModel) -> CrossingErrors:
        """Return the errors of the default tracker with `model`."""
        unmatched = self._count_crossings(model)
        missed_count = 0
        for expected in self._true_crossings:
            matches = [crossing for crossing in unmatched if self._is_match(crossing, expected)]
            if matches:
                unmatched.remove(min(matches, key=lambda match: math.dist(match.point, expected.point)))
            else:
                missed_count += 1
        return CrossingErrors(missed_count, len(unmatched))

    def _count_crossings(self, model: ScoreModel) -> list[LineCrossing]:
        view = self._clip.view
        setup = Setup(view, MAX_TRACKS)
        motion = choose_method("motion", "kalman").build(setup)
        associator = choose_method("association", "optimal").build(setup)
        tracker = create_tracker(setup, motion, associator, options=TrackerOptions(model))
        stitcher = TrackStitcher(view.aspect, [line.polyline for line in self._lines])
        counter = LineCrossingCounter(self._lines)
        cells = view.create_full_cell_mask()
        counted = []
        for frame in self._clip.frames:
            tracker.predict(frame.t)
            counted += counter.update(stitcher.update(frame.t, tracker.update(frame.detections, cells)))
        counted += counter.update(stitcher.finish())
        return [crossing for _, crossing in counted]

    def _is_match(self, crossing: LineCrossing, expected: LineCrossing) -> bool:
        return (
            crossing.line_name == expected.line_name
            and crossing.direction == expected.direction
            and abs(crossing.t - expected.t) < _MATCH_TIME_S
            and math.dist(crossing.point, expected.point) < _MATCH_DISTANCE_SHOULDERS * self._shoulder_width
        )


def _create_grid_lines(aspect: float) -> list[Line]:
    lines = []
    for fraction in _LINE_FRACTIONS:
        y = fraction * aspect
        lines.append(create_line(f"row {fraction}", [(0, y), (1, y)], inside=(0, 0)))
        lines.append(create_line(f"column {fraction}", [(fraction, 0), (fraction, aspect)], inside=(0, 0)))
    return lines
