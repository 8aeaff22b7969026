"""Differencing of consecutive frames. It cannot detect a stationary person."""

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


class FrameDifferenceOptions(BackgroundOptions, frozen=True):
    levels: ColourThreshold = 8.0


class FrameDifference(BackgroundModel):
    def __init__(self, options: FrameDifferenceOptions, first_frame: YuvFrame) -> None:
        self._threshold_levels = options.levels
        self._previous_frame = first_frame

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        squared_distances = compute_squared_norms(frame.planes[rows] - self._previous_frame.planes[rows])
        self._previous_frame = frame
        scores: Plane = np.sqrt(squared_distances) / self._threshold_levels
        return scores


METHOD: Method[FrameDifferenceOptions, Detector] = create_background_method(
    name="frame-difference",
    summary="Thresholds the difference between consecutive frames.",
    source="Jain and Nagel 1979; Porikli and Yilmaz, section 2.1.1",
    options_class=FrameDifferenceOptions,
    model_class=FrameDifference,
    bytes_per_pixel=lambda options: 12,
)
