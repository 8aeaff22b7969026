"""Fits the weights of the track score, by a coordinate search for the fewest counting errors."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

from transom.algorithms.tracking.track_score import ScoreModel
from transom.training.calibration.counting import ClipCounter, CrossingErrors
from transom.training.calibration.detection import DetectedClip

log = logging.getLogger(__name__)

_INITIAL_MODEL = ScoreModel(
    birth_log_odds=-1.8,
    birth_score_weight=1.0,
    detection_rate=2.0,
    score_rate=5.0,
    motion_rate=0.0,
    miss_rate=-5.0,
    unassigned_cost=6.0,
    weak_track_cost=2.0,
    cost_per_log_odds=0.5,
    missed_track_cost=3.0,
)
_STEP_SIZES = {
    "birth_log_odds": 0.6,
    "detection_rate": 1.5,
    "score_rate": 2.0,
    "miss_rate": 2.0,
    "unassigned_cost": 1.0,
    "weak_track_cost": 1.0,
    "missed_track_cost": 1.5,
    "cost_per_log_odds": 0.25,
    "motion_rate": 0.6,
    "birth_score_weight": 0.5,
}
_MISS_WEIGHT = 1.5
"""Relative to a false count. The clips hold far more objects and luggage for each person than a real site."""
_ROUND_COUNT = 2
_MIN_IMPROVEMENT = 0.005
"""A smaller fraction of the loss is noise."""


def fit_score_model(clips: Sequence[DetectedClip]) -> ScoreModel:
    """Return the weights with the lowest loss on `clips`."""
    counters = [ClipCounter(clip) for clip in clips]

    def compute_loss(model: ScoreModel) -> float:
        # The root keeps a few belts and dense crowds from dominating.
        return sum(math.sqrt(1 + _weigh_errors(counter.count_errors(model))) - 1 for counter in counters)

    model = _INITIAL_MODEL
    loss = compute_loss(model)
    for _ in range(_ROUND_COUNT):
        for name, step_size in _STEP_SIZES.items():
            for step in (step_size, -step_size):
                candidate = replace(model, **{name: getattr(model, name) + step})
                candidate_loss = compute_loss(candidate)
                if candidate_loss < (1 - _MIN_IMPROVEMENT) * loss:
                    log.info(
                        "%s %.2f: loss %.1f to %.1f", name, getattr(candidate, name), loss, candidate_loss
                    )
                    model = candidate
                    loss = candidate_loss
                    break
    return model


def _weigh_errors(errors: CrossingErrors) -> float:
    return _MISS_WEIGHT * errors.missed + errors.false
