"""Base class of the visual trackers that score every translation near the predicted state."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.tracking.visual.options import SearchRadius, VisualTrackerOptions
from transom.algorithms.types import FloatArray, Frame, Plane

# Each row is an offset from the affine state.
NO_OFFSET = np.zeros((1, 6))
SCALE_OFFSETS = np.outer((0, -0.03, 0.03), (0, 0, 1, 1, 0, 0))
SCALE_AND_ROTATION_OFFSETS = np.vstack([SCALE_OFFSETS, np.outer((-0.06, 0.06), (0, 0, 0, 0, 1, 0))])
OFFSET_GAIN = 0.6
"""Fraction of the best offset that is applied."""


class SearchOptions(VisualTrackerOptions, frozen=True):
    search_radius: SearchRadius = 0.38


class _Peak(NamedTuple):
    penalised_score: float
    score: float
    dx: float
    """In patch pixels, as is `dy`."""
    dy: float


class SearchTracker(VisualTracker):
    """Searches once for each of `STATE_OFFSETS`. A subclass supplies `_compute_score_map`."""

    options: SearchOptions
    STATE_OFFSETS: ClassVar[FloatArray] = NO_OFFSET
    DISPLACEMENT_PENALTY: ClassVar[float] = 0.15
    """Quadratic penalty at `search_radius`, as a fraction of the score range from zero to full confidence."""

    @property
    def search_radius(self) -> int:
        """In patch pixels."""
        return round(self.options.search_radius * self.PATCH_SIDE)

    @abstractmethod
    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        """Return the match scores on a square grid that spans `search_radius` on each side of `state`."""

    def _locate_target(self, frame: Frame) -> float:
        peaks = [
            self._find_peak(self._compute_score_map(frame, self.state + offset))
            for offset in self.STATE_OFFSETS
        ]
        best_index = max(range(len(peaks)), key=lambda index: peaks[index].penalised_score)
        peak = peaks[best_index]
        self.state += OFFSET_GAIN * self.STATE_OFFSETS[best_index]
        self._translate_state(peak.dx, peak.dy)
        return peak.score

    def _find_peak(self, score_map: Plane) -> _Peak:
        side = len(score_map)
        score_range = self.SCORE_AT_FULL_CONFIDENCE - self.SCORE_AT_ZERO_CONFIDENCE
        penalties = self.DISPLACEMENT_PENALTY * score_range * np.linspace(-1, 1, side, dtype=np.float32) ** 2
        penalised_map = score_map - penalties - penalties[:, None]
        _, penalised_score, _, (column, row) = cv2.minMaxLoc(penalised_map)
        subpixel_column = _interpolate_peak(penalised_map[row], column)
        subpixel_row = _interpolate_peak(penalised_map[:, column], row)
        return _Peak(
            penalised_score=penalised_score,
            score=float(score_map[row, column]),
            dx=self.search_radius * (2 * subpixel_column / (side - 1) - 1),
            dy=self.search_radius * (2 * subpixel_row / (side - 1) - 1),
        )


def _interpolate_peak(values: NDArray[Any], index: int) -> float:
    """Return the fractional index of the vertex of the parabola through `index` and its neighbours."""
    if not 0 < index < len(values) - 1:
        return index
    left, peak, right = values[index - 1 : index + 2].tolist()
    return float(index + 0.5 * (right - left) / max(2 * peak - left - right, 1e-9))


def correlate_template(patch: NDArray[Any], template: NDArray[Any]) -> Plane:
    """Return the normalised cross-correlation of (channels, height, width) arrays, averaged by channel."""
    correlations = [
        cv2.matchTemplate(patch_channel, template_channel, cv2.TM_CCOEFF_NORMED)
        for patch_channel, template_channel in zip(patch, template, strict=True)
    ]
    mean_correlation: Plane = np.mean(correlations, axis=0)
    return mean_correlation
