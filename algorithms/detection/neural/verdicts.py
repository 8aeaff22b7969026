"""Carries the second stage's results from pass to pass, along the detections' velocities."""

import math
from dataclasses import dataclass

from transom.algorithms.geometry.view import View
from transom.algorithms.types import Detections, Observation

_MATCH_RADIUS_SHOULDERS = 0.6
_MAX_GAP_S = 0.7
_MAX_AVERAGED_COUNT = 4
"""Beyond this, the mean becomes a moving average, since a verdict can move to another object."""


@dataclass(slots=True)
class Verdict:
    """The mean result of `examination_count` examinations of one object, which was last detected at `t`."""

    t: float
    observation: Observation
    log_odds: float = 0.0
    examination_count: int = 0
    examined_t: float = -math.inf

    def add_result(self, log_odds: float) -> None:
        self.examination_count += 1
        self.examined_t = self.t
        self.log_odds += (log_odds - self.log_odds) / min(self.examination_count, _MAX_AVERAGED_COUNT)


class VerdictMemory:
    """Holds the verdicts of the objects that were examined, and detected within the last `_MAX_GAP_S`."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._verdicts: list[Verdict] = []

    def follow_detections(self, t: float, detections: Detections) -> list[Verdict]:
        """Return one verdict for each detection. Earlier detections take the nearest one first."""
        remaining = [
            verdict for verdict in self._verdicts if verdict.examination_count and t - verdict.t < _MAX_GAP_S
        ]
        verdicts = []
        for observation in detections.get_observations():
            distances = [_compute_distance(verdict, t, observation) for verdict in remaining]
            radius = _MATCH_RADIUS_SHOULDERS * self._view.lookup_shoulder_width(*observation.point)
            if distances and min(distances) < radius:
                verdict = remaining.pop(distances.index(min(distances)))
                verdict.t = t
                verdict.observation = observation
            else:
                verdict = Verdict(t, observation)
            verdicts.append(verdict)
        self._verdicts = verdicts + remaining
        return verdicts


def _compute_distance(verdict: Verdict, t: float, observation: Observation) -> float:
    """Return how far apart the two observations' velocities carry them, halfway between their times."""
    half_gap_s = (t - verdict.t) / 2
    return math.dist(verdict.observation.extrapolate(half_gap_s), observation.extrapolate(-half_gap_s))
