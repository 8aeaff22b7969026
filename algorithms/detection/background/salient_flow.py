"""Optical flow, accumulated along each pixel's trajectory. Oscillating motion does not accumulate."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundModel,
    BackgroundOptions,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.flow import DenseFlow, compute_flow_support, warp_by_flow
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane


class SalientFlowOptions(BackgroundOptions, frozen=True):
    travel: Annotated[
        float, Meta(ge=0.05, le=5, description="Minimum displacement in one direction, in shoulder widths.")
    ] = 0.25
    duration_s: Annotated[
        float, Meta(ge=0.1, le=10, description="Time constant of the accumulated flow, in seconds.")
    ] = 0.6


class SalientFlow(BackgroundModel):
    def __init__(self, options: SalientFlowOptions, first_frame: YuvFrame) -> None:
        self._threshold_pixels = options.travel * SHOULDER_WIDTH_PIXELS
        self._duration_s = options.duration_s
        self._dense_flow = DenseFlow(first_frame.to_grey())
        self._previous_t = first_frame.t
        self._cumulative_flow = np.zeros((*first_frame.luma.shape, 2), np.float32)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        decay = math.exp((self._previous_t - frame.t) / self._duration_s)
        self._previous_t = frame.t
        grey = frame.to_grey()
        flow = self._dense_flow.compute_backward_flow(grey)
        previous_flow = warp_by_flow(self._cumulative_flow, flow) * decay
        is_reversed = previous_flow * flow < 0
        previous_flow[is_reversed] = 0
        self._cumulative_flow = previous_flow + flow
        distances = np.abs(self._cumulative_flow.view(np.complex64)[..., 0])
        support = compute_flow_support(flow, grey, self._dense_flow.previous_grey, np.zeros_like(flow))
        scores: Plane = np.minimum(distances[rows] / self._threshold_pixels, support[rows])
        return scores


METHOD: Method[SalientFlowOptions, Detector] = create_background_method(
    name="salient-flow",
    summary="Detects motion with a consistent direction. Rejects swaying plants and flickering screens.",
    source="Wixson 2000; Porikli and Yilmaz, section 2.1.3",
    options_class=SalientFlowOptions,
    model_class=SalientFlow,
    bytes_per_pixel=lambda options: 50,
)
