"""Assigns a fixed number of visual trackers to detected people, and adds detections for those it misses.

The pool reads and writes only detections, so it works with any motion filter and associator.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from transom.algorithms.geometry.affine import Box
from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.tracking.visual.base import CENTRE, VisualTracker
from transom.algorithms.types import DEFAULT_BIRTH_SCORE, Detections, FloatArray, Frame

SHOULDER_WIDTH_PIXELS = 24
"""Frames are scaled down to this resolution."""
BOX_SIDE_SHOULDERS = 1.1
MATCH_DISTANCE_SHOULDERS = 0.7
MAX_DRIFT_SHOULDERS = 0.35
"""A tracker that is farther than this from its detection is reinitialised."""
NEIGHBOUR_DISTANCE_SHOULDERS = 1.0
CONFIRMATION_S = 0.25
"""Time that a target's detections must span, so that one false detection cannot become a track."""
UNDETECTED_TIMEOUT_S = 3.0
"""Time without a detection after which a target is released, although its tracker is confident."""
LOST_TIMEOUT_S = 0.5
"""The same, for a target that cannot produce a synthetic detection."""
MIN_CONFIDENCE = 0.5
SYNTHETIC_SCORE = 0.45
"""About neutral for the track score. A synthetic detection continues a track but never starts one."""
VELOCITY_TIME_CONSTANT_S = 0.2


@dataclass(slots=True, eq=False)
class _Target:
    tracker: VisualTracker
    point: FloatArray
    """In image widths."""
    velocity: FloatArray
    """In image widths per second."""
    created_at: float
    detected_at: float
    updated_at: float
    confidence: float = 1.0


class VisualTrackerPool:
    """A `VisualTrackingStage` with `capacity` trackers, which are allocated at construction."""

    def __init__(self, create_tracker: Callable[[], VisualTracker], capacity: int, view: View) -> None:
        self.create_tracker = create_tracker
        self._view = view
        width = min(view.size[0], round(SHOULDER_WIDTH_PIXELS / view.centre_shoulder_width))
        self._width = max(width, 2)
        self._height = max(round(width * view.aspect), 2)
        self._free_trackers = [create_tracker() for _ in range(capacity)]
        self._targets: list[_Target] = []
        _compile_kernels(self._free_trackers[0])

    def count_requested_updates(self, detections: Detections) -> int:
        """Return the number of trackers that could be updated or started on this frame."""
        capacity = len(self._targets) + len(self._free_trackers)
        return min(max(len(self._targets), len(detections)), capacity)

    def add_synthetic_detections(self, frame: Frame, detections: Detections, max_updates: int) -> Detections:
        """Return `detections`, plus one for each target that only its tracker found.

        At most `max_updates` trackers are updated or started. Targets without a detection have priority,
        and then the least recently updated.
        """
        t = frame.t
        scaled_frame = Frame(t, frame.get_resized((self._width, self._height)))
        predicted_matches = self._match_detections(detections, t)
        queue = sorted(self._targets, key=lambda target: (target in predicted_matches, target.updated_at))
        for target in queue[:max_updates]:
            self._update_target(target, scaled_frame)
        matches = self._match_detections(detections, t)
        for target, index in matches.items():
            self._correct_target(target, scaled_frame, detections.points[index])
        self._release_expired_targets(t)
        self._add_targets(scaled_frame, detections, set(matches.values()), max(max_updates - len(queue), 0))
        undetected = [
            target for target in self._targets if target not in matches and self._is_reliable(target, t)
        ]
        if not undetected:
            return detections
        return detections.append_synthetic(self._create_detections(undetected))

    def _match_detections(self, detections: Detections, t: float) -> dict[_Target, int]:
        """Return the detection index of each matched target."""
        if not self._targets or not len(detections):
            return {}
        predictions = [target.point + target.velocity * (t - target.updated_at) for target in self._targets]
        distances = np.linalg.norm(np.array(predictions)[:, None] - detections.points, axis=2)
        costs = distances / self._view.compute_shoulder_widths(detections.points)
        column_by_row = solve_assignment(costs, MATCH_DISTANCE_SHOULDERS)
        return {self._targets[row]: column for row, column in column_by_row.items()}

    def _add_targets(
        self, frame: Frame, detections: Detections, matched_indices: set[int], max_count: int
    ) -> None:
        indices_by_score = np.argsort(-detections.scores, kind="stable").tolist()
        unmatched_indices = [index for index in indices_by_score if index not in matched_indices]
        for index in unmatched_indices[: min(max_count, len(self._free_trackers))]:
            if detections.scores[index] < DEFAULT_BIRTH_SCORE:
                continue
            target = _Target(
                tracker=self._free_trackers.pop(),
                point=detections.points[index],
                velocity=np.zeros(2) if detections.velocities is None else detections.velocities[index],
                created_at=frame.t,
                detected_at=frame.t,
                updated_at=frame.t,
            )
            self._targets.append(target)
            self._initialize_tracker(target, frame)

    def _initialize_tracker(self, target: _Target, frame: Frame) -> None:
        side = BOX_SIDE_SHOULDERS * self._compute_shoulder_width(target) * self._width
        x, y = (target.point * self._width).tolist()
        target.tracker.initialize_target(frame, Box(x, y, side, side))
        target.confidence = 1.0

    def _update_target(self, target: _Target, frame: Frame) -> None:
        tracker = target.tracker
        elapsed_s = frame.t - target.updated_at
        tracker.neighbour_boxes = [neighbour.tracker.box for neighbour in self._find_neighbours(target)]
        predicted_shift = target.velocity * elapsed_s * self._width
        target.confidence = tracker.update(frame, predicted_shift, can_learn=not tracker.neighbour_boxes)
        point = tracker.state[CENTRE] / self._width
        if target.confidence >= MIN_CONFIDENCE and elapsed_s > 0:
            smoothing_factor = 1 - math.exp(-elapsed_s / VELOCITY_TIME_CONSTANT_S)
            measured_velocity = (point - target.point) / elapsed_s
            target.velocity = target.velocity + smoothing_factor * (measured_velocity - target.velocity)
        target.point = point
        target.updated_at = frame.t

    def _correct_target(self, target: _Target, frame: Frame, detected_point: FloatArray) -> None:
        """Record a detection, and reinitialise the tracker there if it has drifted or lost confidence."""
        target.detected_at = frame.t
        # With a neighbour, one merged detection may lie between the two people.
        if target.updated_at != frame.t or target.tracker.neighbour_boxes:
            return
        max_drift = MAX_DRIFT_SHOULDERS * self._compute_shoulder_width(target)
        if math.dist(detected_point, target.point) > max_drift or target.confidence < MIN_CONFIDENCE:
            target.point = detected_point
            self._initialize_tracker(target, frame)

    def _release_expired_targets(self, t: float) -> None:
        for target in list(self._targets):
            timeout_s = (
                UNDETECTED_TIMEOUT_S if self._is_reliable(target, target.updated_at) else LOST_TIMEOUT_S
            )
            if t - target.detected_at > timeout_s:
                self._targets.remove(target)
                self._free_trackers.append(target.tracker)

    def _is_reliable(self, target: _Target, t: float) -> bool:
        """Return whether the tracker's result can replace a detection at time `t`."""
        x, y = target.point.tolist()
        is_in_view = min(x, 1 - x, y, self._view.aspect - y) > self._compute_shoulder_width(target) / 2
        is_confirmed = target.detected_at - target.created_at >= CONFIRMATION_S
        return is_in_view and is_confirmed and target.updated_at == t and target.confidence >= MIN_CONFIDENCE

    def _create_detections(self, targets: list[_Target]) -> Detections:
        points = np.array([target.point for target in targets])
        half_sides = self._view.compute_shoulder_widths(points)[:, None] / 2
        return Detections(
            points=points,
            boxes=np.hstack([points - half_sides, points + half_sides]),
            scores=np.full(len(points), SYNTHETIC_SCORE),
            velocities=np.array([target.velocity for target in targets]),
        )

    def _find_neighbours(self, target: _Target) -> list[_Target]:
        max_distance = NEIGHBOUR_DISTANCE_SHOULDERS * self._compute_shoulder_width(target)
        return [
            other
            for other in self._targets
            if other is not target and math.dist(other.point, target.point) < max_distance
        ]

    def _compute_shoulder_width(self, target: _Target) -> float:
        return float(self._view.compute_shoulder_widths(target.point[None])[0])


def _compile_kernels(tracker: VisualTracker) -> None:
    """Run `tracker` on a blank frame, so that no real frame waits for numba."""
    blank_frame = Frame(0, np.zeros((32, 32, 3), np.uint8))
    tracker.initialize_target(blank_frame, Box(16, 16, 16, 16))
    tracker.update(blank_frame)
