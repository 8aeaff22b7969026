"""The parameters that `transom train calibration` fits on simulated scenes, and the log-odds scale."""

import math
from functools import cache
from pathlib import Path

import msgspec

from transom.algorithms.tracking.track_score import ScoreModel

CALIBRATION_PATH = Path(__file__).with_name("calibration.json")
MAX_LOG_ODDS = 3.0
"""No single detection is trusted more than this, for or against."""


class ScoreCalibration(msgspec.Struct, frozen=True):
    """A linear map from the log odds of a detector's own score to the log odds of a person."""

    slope: float
    offset: float

    def apply(self, log_odds: float) -> float:
        return self.slope * log_odds + self.offset


class Calibration(msgspec.Struct, frozen=True):
    """`detectors` is keyed by method name. `verifier` maps the second stage's output to added log odds."""

    tracker: ScoreModel
    verifier: ScoreCalibration
    detectors: dict[str, ScoreCalibration]


@cache
def load_calibration() -> Calibration:
    return msgspec.json.decode(CALIBRATION_PATH.read_bytes(), type=Calibration)


def load_score_model() -> ScoreModel:
    return load_calibration().tracker


def to_log_odds(probability: float) -> float:
    """Return the logit, limited to `MAX_LOG_ODDS`."""
    limit = to_probability(MAX_LOG_ODDS)
    probability = min(max(probability, 1 - limit), limit)
    return math.log(probability / (1 - probability))


def to_probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
