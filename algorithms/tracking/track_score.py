"""The track score: the log odds that a track follows a person whom no other track follows.

It is a sequential likelihood-ratio test. Each pass adds evidence in proportion to the time that it
represents, so the frame rate does not change the score. Old evidence decays, since a track can move to
another object.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

MEMORY_S = 1.5
"""The time constant with which evidence decays."""


class Evidence(NamedTuple):
    """What one pass observed about a track. The fields after `is_detected` are zero for a miss.

    Attributes:
        duration_s: The time that the pass represents.
        detection_log_odds: The detector's calibrated score.
        motion_cost: The negative log likelihood of the detection under the track's motion filter.
    """

    duration_s: float
    is_detected: bool
    detection_log_odds: float = 0.0
    motion_cost: float = 0.0


@dataclass(frozen=True)
class ScoreModel:
    """The weights that `transom train calibration` fits on simulated scenes.

    A rate is in log odds per second, and per unit of its field of `Evidence`. A cost is a negative log
    likelihood in the association.

    Attributes:
        unassigned_cost: Of leaving a track without a detection.
        missed_track_cost: Added for a missed track, except at its predicted and its last position.
    """

    birth_log_odds: float
    birth_score_weight: float
    detection_rate: float
    score_rate: float
    motion_rate: float
    miss_rate: float
    unassigned_cost: float
    weak_track_cost: float
    cost_per_log_odds: float
    missed_track_cost: float

    def compute_initial_score(self, detection_log_odds: float) -> float:
        return self.birth_log_odds + self.birth_score_weight * detection_log_odds

    def update_score(self, score: float, evidence: Evidence) -> float:
        rate = self.miss_rate
        if evidence.is_detected:
            rate = (
                self.detection_rate
                + self.score_rate * evidence.detection_log_odds
                + self.motion_rate * evidence.motion_cost
            )
        return score * math.exp(-evidence.duration_s / MEMORY_S) + rate * evidence.duration_s

    def compute_track_cost(self, score: float) -> float:
        """Return the cost of any pair with a track. It keeps a weak track from taking a person."""
        return max(self.weak_track_cost - self.cost_per_log_odds * score, 0.0)
