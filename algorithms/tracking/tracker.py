"""The multi-object tracker: predict, associate, update, initiate and delete, in a table of fixed size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.calibration import to_log_odds
from transom.algorithms.interfaces import (
    AppearanceModel,
    AssociationContext,
    Associator,
    LaterFrame,
    MotionFilter,
)
from transom.algorithms.registry import Setup
from transom.algorithms.tracking.body_width import BodyWidthEstimator
from transom.algorithms.tracking.costs import compute_pair_costs, group_weights_by_row
from transom.algorithms.tracking.life_cycle import (
    Decision,
    TrackerOptions,
    record_detection,
    record_miss,
    review_neighbour,
)
from transom.algorithms.tracking.track_ids import TrackIdAllocator
from transom.algorithms.tracking.track_score import Evidence
from transom.algorithms.tracking.track_state import TrackState
from transom.algorithms.types import (
    DEFAULT_BIRTH_SCORE,
    EMPTY_DETECTIONS,
    CellMask,
    Detections,
    FloatArray,
    IndexArray,
    TimedPoint,
    Track,
)

MAX_OBSERVED_INTERVAL_S = 0.2
"""One frame represents at most this much observation. The rest of a longer frame gap was not observed."""
MIN_ASSIGNED_WEIGHT = 0.5
"""A track or detection counts as assigned if its association weights sum to at least this."""
MAX_DETECTIONS_PER_TRACK_SLOT = 2
REACQUISITION_RADIUS_SHOULDERS = 0.6
"""Around the predicted and the last reported position of a coasting track."""
MAX_UNOBSERVED_S = 3.0
"""A track without a detection for this long is deleted, even if its cell was not observed."""


class _Pair(NamedTuple):
    detection_index: int
    weight: float
    log_odds: float
    motion_cost: float


class _Association(NamedTuple):
    slots: IndexArray
    detections: Detections
    weights: FloatArray


class Tracker:
    """A `MultiObjectTracker` that decides each frame immediately."""

    def __init__(
        self,
        setup: Setup,
        options: TrackerOptions,
        motion: MotionFilter,
        associator: Associator,
        id_allocator: TrackIdAllocator,
        appearance: AppearanceModel | None = None,
    ) -> None:
        self.t = 0.0
        self.overflow_count = 0
        self._view = setup.view
        self._motion = motion
        self._associator = associator
        self._appearance = appearance
        self._id_allocator = id_allocator
        self._options = options
        self._model = options.model
        self._max_detections = MAX_DETECTIONS_PER_TRACK_SLOT * setup.max_tracks
        self._body_width = BodyWidthEstimator(setup.view)
        self._max_weak_track_count = setup.max_tracks // 2
        self._free_slots = list(reversed(range(setup.max_tracks)))
        self._track_states: dict[int, TrackState] = {}
        self._observed_s = 0.0
        self._last_association: _Association | None = None

    @property
    def next_id(self) -> int:
        return self._id_allocator.next_id

    def predict(self, t: float) -> FloatArray:
        """Advance to time `t`, and return the predicted positions of all tracks, including tentative ones."""
        elapsed_s = t - self.t
        self.t = t
        self._observed_s = min(elapsed_s, MAX_OBSERVED_INTERVAL_S)
        for slot, state in list(self._track_states.items()):
            if t - state.last_observed_t > MAX_UNOBSERVED_S:
                self._delete_track(slot)
        if not self._track_states:
            return EMPTY_DETECTIONS.points
        slots = self._get_slots()
        self._motion.predict(slots, elapsed_s)
        return self._motion.get_positions(slots)

    def update(
        self, detections: Detections, observed_cells: CellMask, later_frames: Sequence[LaterFrame] = ()
    ) -> list[Track]:
        """Apply the detections, and return the confirmed tracks. `later_frames` go to the associator."""
        detections = self.limit_detections(detections)
        self._body_width.add_detections(detections)
        if self._track_states:
            unassigned_indices = self._update_tracks(detections, observed_cells, later_frames)
        else:
            unassigned_indices = list(range(len(detections)))
        if unassigned_indices:
            self._initiate_tracks(detections, unassigned_indices)
        return self._get_outputs()

    def limit_detections(self, detections: Detections) -> Detections:
        """Return the highest-scoring detections that fit, and add the number dropped to `overflow_count`."""
        if len(detections) <= self._max_detections:
            return detections
        self.overflow_count += len(detections) - self._max_detections
        return detections.select_highest_scoring(self._max_detections)

    def flush_oldest_frame(self) -> list[Track] | None:
        """Return None: this tracker defers no frames."""
        return None

    def get_confirmed_positions(self) -> FloatArray:
        positions = [track.point for track in self._get_outputs()]
        return np.array(positions) if positions else EMPTY_DETECTIONS.points

    def get_boxes(self) -> dict[int, FloatArray]:
        """Return the box of each track's detection at time `t`, moved to the track's position."""
        if self._last_association is None:
            return {}
        detections = self._last_association.detections
        indices = self.get_detection_indices()
        boxes = {}
        for state in self._track_states.values():
            track = state.output
            if track is not None and track.id in indices:
                offset = track.point - detections.points[indices[track.id]]
                boxes[track.id] = detections.boxes[indices[track.id]] + np.tile(offset, 2)
        return boxes

    def get_detection_indices(self) -> dict[int, int]:
        """Return the index of the detection behind each of `get_boxes`, keyed by track ID."""
        if self._last_association is None:
            return {}
        slots, _, weights = self._last_association
        indices = {}
        for slot, index in zip(slots.tolist(), weights.argmax(axis=1).tolist(), strict=True):
            state = self._track_states.get(slot)
            if state and state.output and state.output.t == self.t:
                indices[state.output.id] = index
        return indices

    def _get_slots(self) -> IndexArray:
        return np.array(list(self._track_states), np.intp)

    def _get_outputs(self) -> list[Track]:
        return [state.output for state in self._track_states.values() if state.output is not None]

    def _update_tracks(
        self, detections: Detections, observed_cells: CellMask, later_frames: Sequence[LaterFrame]
    ) -> list[int]:
        """Record a detection or a miss for each track, and return the indices of unassigned detections."""
        slots = self._get_slots()
        assignments = self._associate(slots, detections, later_frames) if len(detections) else {}
        positions = self._motion.get_positions(slots).tolist()
        detection_weights = [0.0] * len(detections)
        for row, (slot, (x, y)) in enumerate(zip(slots.tolist(), positions, strict=True)):
            state = self._track_states[slot]
            position = TimedPoint(self.t, x, y)
            pairs = assignments.get(row, [])
            for pair in pairs:
                detection_weights[pair.detection_index] += pair.weight
            if (evidence := self._combine_evidence(pairs)) is not None:
                decision = record_detection(state, evidence, position, self._options)
            elif observed_cells[self._view.locate_cell(x, y)]:
                is_in_image = 0 <= x <= 1 and 0 <= y <= self._view.aspect
                decision = record_miss(state, self._observed_s, self._options, is_in_image=is_in_image)
            else:
                continue
            self._apply_decision(slot, decision, position, has_velocities=detections.velocities is not None)
        return [index for index, weight in enumerate(detection_weights) if weight < MIN_ASSIGNED_WEIGHT]

    def _combine_evidence(self, pairs: list[_Pair]) -> Evidence | None:
        """Return the weighted mean of a track's pairs, or None if the track counts as unassigned."""
        total_weight = 0.0
        log_odds_sum = 0.0
        motion_cost_sum = 0.0
        for pair in pairs:
            total_weight += pair.weight
            log_odds_sum += pair.weight * pair.log_odds
            motion_cost_sum += pair.weight * pair.motion_cost
        if total_weight < MIN_ASSIGNED_WEIGHT:
            return None
        return Evidence(
            self._observed_s,
            is_detected=True,
            detection_log_odds=log_odds_sum / total_weight,
            motion_cost=motion_cost_sum / total_weight,
        )

    def _associate(
        self, slots: IndexArray, detections: Detections, later_frames: Sequence[LaterFrame]
    ) -> dict[int, list[_Pair]]:
        """Correct the motion filter, and return the assigned pairs by row of `slots`."""
        unassigned_cost = self._model.unassigned_cost
        pair_costs = compute_pair_costs(self._motion, slots, detections)
        costs = pair_costs + self._compute_cost_penalties(slots, detections)
        if self._appearance is not None:
            track_ids = [state.output.id if state.output else None for state in self._track_states.values()]
            costs += self._appearance.compute_costs(self.t, track_ids, detections.points)
        context = AssociationContext(self._motion, slots, detections, later_frames)
        weights = self._associator.associate(costs, unassigned_cost, context)
        self._last_association = _Association(slots, detections, weights)
        self._motion.correct(slots, detections, weights)
        scores = detections.scores.tolist()
        pairs_by_row: dict[int, list[_Pair]] = {}
        for row, entries in group_weights_by_row(weights).items():
            pairs_by_row[row] = []
            for column, weight in entries:
                motion_cost = min(pair_costs.item(row, column), unassigned_cost) + math.log(scores[column])
                pairs_by_row[row].append(_Pair(column, weight, to_log_odds(scores[column]), motion_cost))
        return pairs_by_row

    def _compute_cost_penalties(self, slots: IndexArray, detections: Detections) -> FloatArray:
        """Return an array that broadcasts to (tracks, detections)."""
        states = list(self._track_states.values())
        penalties = np.array([[self._model.compute_track_cost(state.score)] for state in states])
        missed_rows = [row for row, state in enumerate(states) if state.missed_duration_s]
        if not missed_rows:
            return penalties
        penalties = penalties.repeat(len(detections), axis=1)
        penalties[missed_rows] += self._model.missed_track_cost
        points = detections.points.tolist()
        predicted_positions = self._motion.get_positions(slots[missed_rows]).tolist()
        for row, predicted_position in zip(missed_rows, predicted_positions, strict=True):
            if (track := states[row].output) is None:
                continue
            radius = REACQUISITION_RADIUS_SHOULDERS * track.shoulder_width
            for column, point in enumerate(points):
                if math.dist(point, predicted_position) < radius or math.dist(point, track.point) < radius:
                    penalties[row, column] -= self._model.missed_track_cost
        return penalties

    def _apply_decision(
        self, slot: int, decision: Decision, position: TimedPoint, *, has_velocities: bool
    ) -> None:
        state = self._track_states[slot]
        if decision is Decision.REPORT:
            state.update_output(position, self._view.lookup_shoulder_width(position.x, position.y))
        elif decision is Decision.DELETE:
            self._delete_track(slot)
        elif decision is Decision.CONFIRM:
            shoulder_width = self._view.lookup_shoulder_width(position.x, position.y)
            body_width = self._body_width.estimate_width(position.point)
            separation = self._measure_separation(position)
            if review_neighbour(state, separation, body_width, self._options, has_velocities=has_velocities):
                state.confirm(self._id_allocator.allocate_id(), shoulder_width)

    def _measure_separation(self, position: TimedPoint) -> float:
        """Return the distance to the nearest confirmed track."""
        confirmed_slots = [slot for slot, state in self._track_states.items() if state.output is not None]
        others = self._motion.get_positions(np.array(confirmed_slots, np.intp)).tolist()
        return min((math.dist(position.point, other) for other in others), default=math.inf)

    def _initiate_tracks(self, detections: Detections, unassigned_indices: list[int]) -> None:
        """Start a tentative track for each detection. Those below even odds leave half of the table free."""
        scores = detections.scores.tolist()
        is_synthetic = detections.is_synthetic
        indices = [index for index in unassigned_indices if is_synthetic is None or not is_synthetic[index]]
        if len(self._track_states) + len(indices) > self._max_weak_track_count:
            indices = [index for index in indices if scores[index] >= DEFAULT_BIRTH_SCORE]
        indices.sort(key=scores.__getitem__, reverse=True)
        accepted_indices = indices[: len(self._free_slots)]
        self.overflow_count += len(indices) - len(accepted_indices)
        if not accepted_indices:
            return
        births = detections.select(np.array(accepted_indices, np.intp))
        slots = [self._free_slots.pop() for _ in accepted_indices]
        self._motion.initiate_tracks(np.array(slots, np.intp), births)
        for slot, (x, y), score in zip(slots, births.points.tolist(), births.scores.tolist(), strict=True):
            initial_score = self._model.compute_initial_score(to_log_odds(score))
            self._track_states[slot] = TrackState(TimedPoint(self.t, x, y), initial_score)

    def _delete_track(self, slot: int) -> None:
        del self._track_states[slot]
        self._free_slots.append(slot)
