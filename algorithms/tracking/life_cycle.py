"""The decisions on a track's score: when to confirm, report and delete it."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from transom.algorithms.calibration import load_score_model
from transom.algorithms.tracking.track_score import Evidence, ScoreModel
from transom.algorithms.tracking.track_state import TrackState
from transom.algorithms.types import TimedPoint

MAX_MISSED_S = 1.3
"""A confirmed track is deleted when its cell has been observed for this long without a detection."""
MAX_TENTATIVE_MISSED_S = 0.3
NEIGHBOUR_SHOULDERS = 1.1
"""A bag, knees or feet are detected within this distance of their person."""
SAME_BODY_SHOULDERS = 0.6
MIN_NEIGHBOUR_MOVEMENT_SHOULDERS = 0.8
"""A neighbour that has moved less may be the knees or the chair of a seated person."""
MIN_CONFIRMATION_AGE_S = 0.19
"""Two observations at 5 frames per second."""


@dataclass(frozen=True)
class TrackerOptions:
    """The model of the track score, and the thresholds on it, in log odds.

    Attributes:
        confirmation_score: From this score on, a track is reported, with its positions so far.
        neighbour_confirmation_score: The same, for a track beside a confirmed one.
        report_score: Below this score, the reported position of a confirmed track is not updated.
        min_score: At this score a track is deleted, unless it is tentative and still detected.
    """

    model: ScoreModel = field(default_factory=load_score_model)
    confirmation_score: float = 0.0
    report_score: float = -2.0
    min_score: float = -3.5
    neighbour_confirmation_score: float = 4.0


class Decision(Enum):
    """What the tracker does with a track after a pass."""

    KEEP = auto()
    CONFIRM = auto()
    REPORT = auto()
    DELETE = auto()


def record_detection(
    state: TrackState, evidence: Evidence, position: TimedPoint, options: TrackerOptions
) -> Decision:
    """Update `state` for a pass that detected the track."""
    state.score = max(options.model.update_score(state.score, evidence), options.min_score)
    state.record_position(position)
    is_rejected = state.score == options.min_score
    if state.output is None:
        if is_rejected:
            state.trim_history()
        is_old_enough = position.t - state.history[0].t >= MIN_CONFIRMATION_AGE_S
        return (
            Decision.CONFIRM if is_old_enough and state.score >= options.confirmation_score else Decision.KEEP
        )
    if is_rejected:
        return Decision.DELETE
    return Decision.REPORT if state.score >= options.report_score else Decision.KEEP


def record_miss(
    state: TrackState, duration_s: float, options: TrackerOptions, *, is_in_image: bool
) -> Decision:
    """Update `state` for a pass that observed the track's cell and did not detect it."""
    state.score = options.model.update_score(state.score, Evidence(duration_s, is_detected=False))
    state.missed_duration_s += duration_s
    max_missed_s = MAX_MISSED_S if state.output else MAX_TENTATIVE_MISSED_S
    can_coast = is_in_image and state.missed_duration_s <= max_missed_s and state.score > options.min_score
    return Decision.KEEP if can_coast else Decision.DELETE


def review_neighbour(
    state: TrackState,
    separation: float,
    shoulder_width: float,
    options: TrackerOptions,
    *,
    has_velocities: bool,
) -> bool:
    """Return whether to confirm a track that is `separation` from the nearest confirmed one.

    A track on the same body starts over. That rule needs a detector that measures velocity, since the boxes
    of other detectors may overlap completely when one person is behind another.
    """
    if separation >= NEIGHBOUR_SHOULDERS * shoulder_width:
        return True
    if has_velocities and separation < SAME_BODY_SHOULDERS * shoulder_width:
        state.score = options.model.birth_log_odds
        state.trim_history()
        return False
    distance = math.dist(state.history[0].point, state.history[-1].point)
    has_moved = distance > MIN_NEIGHBOUR_MOVEMENT_SHOULDERS * shoulder_width
    return has_moved and state.score >= options.neighbour_confirmation_score
