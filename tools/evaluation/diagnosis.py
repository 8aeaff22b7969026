"""Finds the person that a disagreement is about, and gives its reason in words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.geometry.view import View
from transom.algorithms.types import Point
from transom.tools.evaluation.acceptance import TOLERANCE_S
from transom.tools.evaluation.explain import PathVertex, TrackExplainer
from transom.tools.evaluation.ground_truth import GroundTruthCrossing
from transom.tools.evaluation.miscounts import MAX_TIME_ERROR_S, Miscount
from transom.tools.evaluation.video_time import format_video_time

MAX_DISTANCE_SHOULDERS = 3.0
"""A track that stays further from the line is unrelated to a miss, unless it changes sides."""
WINDOW_SAMPLE_COUNT = 17
RING_RADIUS_SHOULDERS = 0.7
BOUNDARY_MARGIN_S = 1.0
BOUNDARY_REASON = (
    f"The mark is within {BOUNDARY_MARGIN_S:g} s of the recording's start or end. "
    "Only a crossing that is visible on both sides of the line can be counted."
)
NO_TRACK_REASON = (
    "No uncounted person was tracked near the line. The person was not detected, or was merged with another."
)


class Diagnosis(NamedTuple):
    """The explanation of one disagreement.

    Attributes:
        path: The person's [t, x, y] vertices, in fractions of the image. Empty if no track is known.
        ring_radius: The radius of a ring around that person, in image widths.
    """

    miscount: Miscount
    reason: str
    path: list[PathVertex]
    ring_radius: float

    def locate_person(self, t: float) -> Point | None:
        """Return the position at `t`, or None if the person was not tracked then."""
        if not self.path or not self.path[0][0] <= t <= self.path[-1][0]:
            return None
        return _interpolate_position(self.path, t)


class MiscountDiagnoser:
    """Diagnoses the disagreements of one replay, whose events `explainer` has received.

    Args:
        duration_s: The length of the recording.
    """

    def __init__(
        self, explainer: TrackExplainer, lines: Sequence[Line], view: View, duration_s: float
    ) -> None:
        self._explainer = explainer
        self._lines = {line.name: line for line in lines}
        self._view = view
        self._duration_s = duration_s

    def diagnose_miscounts(self, miscounts: Sequence[Miscount]) -> list[Diagnosis]:
        diagnoses = []
        blamed_tracks: set[tuple[int, str]] = set()
        for miscount in miscounts:
            track_id = miscount.crossing.track if miscount.crossing else None
            if miscount.crossing is None and miscount.entry:
                track_id = self._find_uncounted_track(miscount.entry, blamed_tracks)
            if track_id is not None:
                blamed_tracks.add((track_id, miscount.line))
            path = [] if track_id is None else self._explainer.paths.get(track_id, [])
            radius = RING_RADIUS_SHOULDERS * self._compute_shoulder_width(path, miscount.t) if path else 0.0
            reason = self._format_reason(miscount, track_id)
            if (
                miscount.kind == "missed"
                and min(miscount.t, self._duration_s - miscount.t) < BOUNDARY_MARGIN_S
            ):
                reason = f"{BOUNDARY_REASON} {reason}"
            diagnoses.append(Diagnosis(miscount, reason, path, radius))
        return diagnoses

    def _format_reason(self, miscount: Miscount, track_id: int | None) -> str:
        entry = miscount.entry
        crossing = miscount.crossing
        if crossing and entry:
            return (
                f"The mark is {entry.dir} at {format_video_time(entry.t)}, and track {crossing.track} was "
                f"counted {crossing.dir} at {format_video_time(crossing.t)}. "
                f"They match only in the same direction and within {TOLERANCE_S:g} s."
            )
        if track_id is None:
            return NO_TRACK_REASON
        outcome = self._explainer.explain_track(track_id, self._lines[miscount.line], self._view)
        if crossing:
            return f"Track {track_id} was {outcome}. No mark matches this count."
        return f"The nearest person, track {track_id}, was {outcome}."

    def _find_uncounted_track(self, entry: GroundTruthCrossing, excluded: set[tuple[int, str]]) -> int | None:
        """Prefer a track that changes sides in the direction of `entry`, and then the nearest to the line."""
        line = self._lines[entry.line]
        costs = {}
        for track_id, path in self._explainer.paths.items():
            if not path or path[0][0] > entry.t + TOLERANCE_S or path[-1][0] < entry.t - TOLERANCE_S:
                continue
            crossings = self._explainer.crossings[track_id, entry.line]
            is_counted = any(
                crossing.dir == entry.dir and abs(crossing.t - entry.t) <= MAX_TIME_ERROR_S
                for crossing in crossings
            ) or any(abs(crossing.t - entry.t) <= TOLERANCE_S for crossing in crossings)
            if not is_counted and (track_id, entry.line) not in excluded:
                costs[track_id] = self._compute_track_cost(path, entry, line)
        track_ids = [track_id for track_id, cost in costs.items() if cost < math.inf]
        return min(track_ids, key=costs.__getitem__, default=None)

    def _compute_track_cost(self, path: list[PathVertex], entry: GroundTruthCrossing, line: Line) -> float:
        times = np.linspace(entry.t - TOLERANCE_S, entry.t + TOLERANCE_S, WINDOW_SAMPLE_COUNT).tolist()
        positions = [_interpolate_position(path, t) for t in times]
        points = [(x, y * self._view.aspect) for x, y in positions]
        destination_sign = line.inside_sign if entry.dir == "in" else -line.inside_sign
        offsets = [destination_sign * line.polyline.compute_signed_distance(point) for point in points]
        if offsets[0] < 0 < offsets[-1]:
            side_change_t: float = next(t for t, offset in zip(times, offsets, strict=True) if offset > 0)
            return abs(side_change_t - entry.t) - TOLERANCE_S
        distance = min(map(line.polyline.compute_distance, points)) / self._compute_shoulder_width(
            path, entry.t
        )
        return distance if distance <= MAX_DISTANCE_SHOULDERS else math.inf

    def _compute_shoulder_width(self, path: list[PathVertex], t: float) -> float:
        x, y = _interpolate_position(path, t)
        return float(self._view.compute_shoulder_widths(np.array([(x, y * self._view.aspect)]))[0])


def _interpolate_position(path: list[PathVertex], t: float) -> Point:
    times, x_values, y_values = zip(*path, strict=True)
    return float(np.interp(t, times, x_values)), float(np.interp(t, times, y_values))
