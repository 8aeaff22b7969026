"""Estimates how wide people appear, relative to the configured shoulder width."""

from transom.algorithms.geometry.view import View
from transom.algorithms.types import DEFAULT_BIRTH_SCORE, Detections, Point

_AVERAGED_COUNT = 100
_MIN_RATIO = 0.5


class BodyWidthEstimator:
    """A moving average over recent detections. Under a low camera, a crowd is narrower than configured."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._ratio = 1.0

    def add_detections(self, detections: Detections) -> None:
        """Only a detector that measures velocity has boxes that are as wide as the shoulders."""
        if detections.velocities is None:
            return
        rows = zip(
            detections.points.tolist(), detections.boxes.tolist(), detections.scores.tolist(), strict=True
        )
        for (x, y), (left, _, right, _), score in rows:
            if score >= DEFAULT_BIRTH_SCORE:
                ratio = (right - left) / self._view.lookup_shoulder_width(x, y)
                self._ratio += (ratio - self._ratio) / _AVERAGED_COUNT

    def estimate_width(self, point: Point) -> float:
        """Return the width of a person at `point`, which is at most the configured one."""
        return min(max(self._ratio, _MIN_RATIO), 1) * self._view.lookup_shoulder_width(*point)
