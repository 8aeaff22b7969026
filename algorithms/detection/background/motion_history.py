"""A motion history image: frame differences that decay linearly with age."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import ColourThreshold, YuvFrame
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.frame_difference import FrameDifference, FrameDifferenceOptions
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

MOTION_SCORE = np.float32(2)
"""The score of a moving pixel. It decays to the threshold, 1, after `duration_s`."""


class MotionHistoryOptions(FrameDifferenceOptions, frozen=True):
    levels: ColourThreshold = 12.0
    duration_s: Annotated[
        float, Meta(ge=0.05, le=10, description="Seconds for which a pixel stays foreground after motion.")
    ] = 0.2


class MotionHistory(FrameDifference):
    def __init__(self, options: MotionHistoryOptions, first_frame: YuvFrame) -> None:
        super().__init__(options, first_frame)
        self._duration_s = options.duration_s
        self._scores = np.zeros_like(first_frame.luma)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        decay = (frame.t - self._previous_frame.t) / self._duration_s
        is_moving = super().compute_scores(frame, slice(None)) > 1
        self._scores = np.where(is_moving, MOTION_SCORE, np.maximum(self._scores - decay, 0))
        return self._scores[rows]


METHOD: Method[MotionHistoryOptions, Detector] = create_background_method(
    name="motion-history",
    summary="Accumulates recent frame differences, so it detects people who move slowly or pause.",
    source="Bobick and Davis 2001; Porikli and Yilmaz, section 2.1.1",
    options_class=MotionHistoryOptions,
    model_class=MotionHistory,
    bytes_per_pixel=lambda options: 16,
)
