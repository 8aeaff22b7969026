"""A steady-state Kalman filter for each pixel, whose state is its colour and the colour's drift."""

import numpy as np

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    ColourThreshold,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.colour import compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

GAIN_PER_LEARNING_RATE = 6.0
MAX_GAIN = 0.08
"""The gain exceeds this only where the learning rate does."""
DRIFT_DAMPING = 0.98


class KalmanBackgroundOptions(BackgroundOptions, frozen=True):
    levels: ColourThreshold = 18.0


class KalmanBackground(BackgroundModel):
    def __init__(self, options: KalmanBackgroundOptions, first_frame: YuvFrame) -> None:
        self._threshold_levels = options.levels
        self._colour = first_frame.planes.copy()
        self._drift = np.zeros_like(first_frame.planes)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        squared_errors = compute_squared_norms(frame.planes[rows] - self._colour[rows])
        scores: Plane = np.sqrt(squared_errors) / self._threshold_levels
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        gains = np.maximum(np.minimum(GAIN_PER_LEARNING_RATE * rates, MAX_GAIN), rates)[:, None]
        innovations = frame.planes[rows] - self._colour[rows]
        self._drift[rows] = DRIFT_DAMPING * self._drift[rows] + (1 - gains) * gains**2 * innovations
        # A rate of 1 replaces the colour, and that step must not become a drift.
        self._drift[rows] *= 1 - rates[:, None]
        self._colour[rows] += gains * innovations + self._drift[rows]


METHOD: Method[KalmanBackgroundOptions, Detector] = create_background_method(
    name="kalman-background",
    summary="Filters each pixel's colour and drift, so it follows gradual changes of illumination.",
    source="Karmann and von Brandt 1990; Porikli and Yilmaz, section 2.1.2",
    options_class=KalmanBackgroundOptions,
    model_class=KalmanBackground,
    bytes_per_pixel=lambda options: 24,
)
