"""The second stage of `centre-net`: decides which detections to examine, and corrects their scores."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from transom.algorithms.calibration import ScoreCalibration, to_log_odds, to_probability
from transom.algorithms.detection.neural.verdicts import Verdict, VerdictMemory
from transom.algorithms.detection.neural.verifier import Verifier
from transom.algorithms.geometry.view import View
from transom.algorithms.types import EMPTY_DETECTIONS, Detections, FloatArray, Frame

_NEAR_LINE_SHOULDERS = 2.2
_MIN_CANDIDATE_SCORE = 0.33
_CERTAIN_LOG_ODDS = 1.0
_MAX_EXAMINATION_COUNT = 3
_REJECTED_INTERVAL_S = 0.6
_RESOLUTION_SHOULDERS = 1.1
"""The network may accept a crop this near to a stronger detection, which is no sign of a second person."""
_SCENE_RESULT_COUNT = 30
_SCENE_MEMORY_S = 10.0
_CLUTTER_LOG_ODDS = -1.5
"""If the recent results are below this on average, most of what moves in the view is not a person."""


class SecondStage:
    """For each pass, call `set_detections`, then optionally `select_candidates` and `examine_candidates`.

    Attributes:
        detections: The first stage's result.
        verdicts: One for each of `detections`.
    """

    def __init__(self, verifier: Verifier, view: View, calibration: ScoreCalibration) -> None:
        self.detections = EMPTY_DETECTIONS
        self.verdicts: list[Verdict] = []
        self._verifier = verifier
        self._view = view
        self._calibration = calibration
        self._memory = VerdictMemory(view)
        self._candidate_indices: list[int] = []
        self._t = -math.inf
        self._scene_log_odds = 0.0

    def set_detections(self, t: float, detections: Detections) -> None:
        self._scene_log_odds *= math.exp(min(self._t - t, 0) / _SCENE_MEMORY_S)
        self._t = t
        self.detections = detections
        self.verdicts = self._memory.follow_detections(t, detections)

    def select_candidates(self, line_distances: FloatArray) -> int:
        """Return how many detections are near a line and in doubt. `line_distances` has one for each cell."""
        distances = {}
        for index, (score, verdict) in enumerate(
            zip(self.detections.scores.tolist(), self.verdicts, strict=True)
        ):
            distance = line_distances.item(self._view.locate_cell(*verdict.observation.point))
            if distance <= _NEAR_LINE_SHOULDERS and self._is_in_doubt(score, verdict):
                distances[index] = distance
        self._candidate_indices = sorted(distances, key=distances.__getitem__)
        return len(distances)

    def examine_candidates(self, frame: Frame, count: int) -> None:
        """Run the network on the `count` candidates that are nearest to a line."""
        image_width = frame.image.shape[1]
        for index in self._candidate_indices[:count]:
            x, y = self.detections.points[index].tolist()
            left, _, right, _ = self.detections.boxes[index].tolist()
            # The measured width is noisy, and the configured one is wrong for a child or in a tilted view.
            shoulder_width = math.sqrt((right - left) * self._view.lookup_shoulder_width(x, y))
            centre_px = (x * image_width, y * image_width)
            log_odds = self._verifier.compute_log_odds(frame.image, centre_px, shoulder_width * image_width)
            self.verdicts[index].add_result(log_odds)
            self._scene_log_odds += (log_odds - self._scene_log_odds) / _SCENE_RESULT_COUNT

    def get_corrected_detections(self) -> Detections:
        """Apply the verdicts. Among clutter, an unclear verdict is probably clutter too."""
        slope = self._calibration.slope
        offset = self._calibration.offset + slope * min(self._scene_log_odds - _CLUTTER_LOG_ODDS, 0)
        return correct_scores(self._view, self.detections, self.verdicts, ScoreCalibration(slope, offset))

    def _is_in_doubt(self, score: float, verdict: Verdict) -> bool:
        if score < _MIN_CANDIDATE_SCORE:
            return False
        if not verdict.examination_count:
            return True
        log_odds = to_log_odds(score) + self._calibration.apply(verdict.log_odds)
        if verdict.examination_count < _MAX_EXAMINATION_COUNT:
            return log_odds < _CERTAIN_LOG_ODDS
        return log_odds < 0 and verdict.t - verdict.examined_t > _REJECTED_INTERVAL_S


def correct_scores(
    view: View, detections: Detections, verdicts: Sequence[Verdict], calibration: ScoreCalibration
) -> Detections:
    """Return `detections`, which are sorted by score, with each calibrated verdict added to the log odds."""
    scores = detections.scores.tolist()
    points = detections.points.tolist()
    for index, verdict in enumerate(verdicts):
        if not verdict.examination_count:
            continue
        correction = calibration.apply(verdict.log_odds)
        radius = _RESOLUTION_SHOULDERS * view.lookup_shoulder_width(*points[index])
        if correction < 0 or all(math.dist(points[index], point) > radius for point in points[:index]):
            scores[index] = to_probability(to_log_odds(scores[index]) + correction)
    return replace(detections, scores=np.array(scores))
