"""Mean-shift tracking of kernel-weighted colour histograms, followed by a search over scale and rotation."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.histogram import (
    compute_bhattacharyya_coefficient,
    compute_colour_bins,
    compute_histograms,
)
from transom.algorithms.features.patch import compute_unit_coordinates, create_epanechnikov_kernel
from transom.algorithms.geometry.affine import states_to_poses, warp_windows
from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.tracking.visual.exhaustive_search import SCALE_AND_ROTATION_OFFSETS
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    LearningRate,
    VisualTrackerOptions,
)
from transom.algorithms.types import FloatArray, Frame, IndexArray

KERNELS = ((0.55, (0, 0)), (0.33, (0, -0.22)), (0.33, (0, 0.22)), (0.33, (-0.22, 0)), (0.33, (0.22, 0)))
"""Radius and centre, as fractions of the box size: one kernel for the whole box and one for each side."""
OVER_RELAXATION = 2.0
OFFSET_SEARCH_SCALE = 2
OFFSET_GAIN = 0.15


class MeanShiftOptions(VisualTrackerOptions, frozen=True):
    max_iterations: Annotated[
        int, Meta(ge=1, le=100, description="Maximum number of mean-shift steps in one frame.")
    ] = 12
    tolerance: Annotated[
        float,
        Meta(
            ge=0, le=0.5, description="The iteration ends at a step below this fraction of the target's size."
        ),
    ] = 0.0033
    learning_rate: LearningRate = 0.015


class MeanShiftTracker(VisualTracker):
    """The score is the Bhattacharyya coefficient with the model's histograms."""

    options: MeanShiftOptions
    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = 0.45
    SCORE_AT_FULL_CONFIDENCE = 0.8

    def _initialize_model(self, frame: Frame) -> None:
        self._coordinates = compute_unit_coordinates(self.patch_size)
        kernels = [create_epanechnikov_kernel(self.patch_size, radius, centre) for radius, centre in KERNELS]
        self._kernels = np.reshape(kernels, (len(kernels), -1))
        self._supports = self._kernels > 0
        self._support_centres = self._supports @ self._coordinates / self._supports.sum(axis=1, keepdims=True)
        self._model_histograms = self._compute_histograms(frame, self.state[None])[0]

    def _locate_target(self, frame: Frame) -> float:
        for _ in range(self.options.max_iterations):
            dx, dy = self._compute_mean_shift(frame)
            self._translate_state(dx, dy)
            if math.hypot(dx, dy) < self.options.tolerance * self.PATCH_SIDE:
                break
        states = self.state + OFFSET_SEARCH_SCALE * SCALE_AND_ROTATION_OFFSETS
        scores = compute_bhattacharyya_coefficient(
            self._compute_histograms(frame, states), self._model_histograms
        )
        self.state += OFFSET_GAIN * SCALE_AND_ROTATION_OFFSETS[scores.argmax()]
        return float(scores.max())

    def _update_model(self, frame: Frame) -> None:
        histograms = self._compute_histograms(frame, self.state[None])[0]
        self._model_histograms += self.options.learning_rate * (histograms - self._model_histograms)

    def _compute_mean_shift(self, frame: Frame) -> FloatArray:
        """Return the next step, in patch pixels."""
        bins = self._compute_bins(frame, self.state[None])
        histograms = compute_histograms(bins, self._kernels)[0]
        weights = np.sqrt(self._model_histograms / (histograms + 1e-4))[:, bins[0]] * self._supports
        total_weights = weights.sum(axis=1)
        moment = (weights @ self._coordinates - total_weights[:, None] * self._support_centres).sum(axis=0)
        step: FloatArray = OVER_RELAXATION * moment / (total_weights.sum() + 1e-9) * self.patch_size
        return step

    def _compute_bins(self, frame: Frame, states: FloatArray) -> IndexArray:
        return compute_colour_bins(warp_windows(frame.image, states_to_poses(states), self.patch_size))

    def _compute_histograms(self, frame: Frame, states: FloatArray) -> NDArray[Any]:
        return compute_histograms(self._compute_bins(frame, states), self._kernels)


METHOD = define_visual_method(
    name="mean-shift",
    summary="Moves an ellipse towards the target's colours. Tolerates any change of texture.",
    source="Comaniciu, Ramesh and Meer 2003; Porikli and Yilmaz, section 4.2",
    options_class=MeanShiftOptions,
    tracker_class=MeanShiftTracker,
    memory_per_target_kib=40,
    working_memory_mb=0.2,
)
