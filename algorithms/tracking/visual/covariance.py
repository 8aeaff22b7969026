"""Region covariance tracking, with the Riemannian mean of recent covariances as the model."""

from collections import deque
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.features.covariance import (
    RIDGE,
    compute_covariance_distances,
    compute_intrinsic_mean,
    compute_whitening_matrix,
)
from transom.algorithms.features.gradients import compute_gradients
from transom.algorithms.features.integral import compute_integral_images, sum_rectangles
from transom.algorithms.tracking.visual.exhaustive_search import SCALE_OFFSETS, SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    SearchRadius,
)
from transom.algorithms.types import FloatArray, Frame, Plane

SEARCH_STRIDE = 2
"""In patch pixels."""
UPDATE_INTERVAL_FRAMES = 4
INITIAL_COVARIANCE_WEIGHT = 3.0
FEATURE_SCALE = 20.0
"""Divides the features, so that the regularisation of a covariance matches the sensor noise."""


class CovarianceOptions(SearchOptions, frozen=True):
    search_radius: SearchRadius = 0.4
    history_length: Annotated[
        int, Meta(ge=1, le=64, description="Number of recent covariances in the model.")
    ] = 8


class CovarianceTracker(SearchTracker):
    """The score is the negative Riemannian distance from the model."""

    options: CovarianceOptions
    PATCH_SIDE = 20
    STATE_OFFSETS = SCALE_OFFSETS
    SCORE_AT_ZERO_CONFIDENCE = -3.0
    SCORE_AT_FULL_CONFIDENCE = -1.4

    def _initialize_model(self, frame: Frame) -> None:
        self._initial_covariance = self._compute_covariances(frame, 0, self.state)[0, 0]
        self._recent_covariances: deque[FloatArray] = deque(maxlen=self.options.history_length)
        self._whitening_matrix = compute_whitening_matrix(self._initial_covariance)
        self._update_count = 0

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        covariances = self._compute_covariances(frame, self.search_radius, state)
        return -compute_covariance_distances(self._whitening_matrix, covariances)

    def _update_model(self, frame: Frame) -> None:
        self._update_count += 1
        if self._update_count % UPDATE_INTERVAL_FRAMES:
            return
        self._recent_covariances.append(self._compute_covariances(frame, 0, self.state)[0, 0])
        covariances = np.array([self._initial_covariance, *self._recent_covariances])
        weights = np.ones(len(covariances))
        weights[0] = INITIAL_COVARIANCE_WEIGHT
        self._whitening_matrix = compute_whitening_matrix(compute_intrinsic_mean(covariances, weights))

    def _compute_covariances(self, frame: Frame, margin: int, state: FloatArray) -> FloatArray:
        """Return one covariance per translation within `margin`: (rows, columns, features, features)."""
        # One more pixel of margin gives valid gradients at the border.
        colour = self.extract_patch(frame.image, margin + 1, state)
        grey = colour.mean(axis=0)
        coordinates = np.indices(grey.shape, np.float32)
        chroma = (colour[::2] - grey) / 3
        gradient_magnitudes = np.abs(compute_gradients(grey))
        features = (
            np.array([*coordinates, grey, *chroma, *gradient_magnitudes])[:, 1:-1, 1:-1] / FEATURE_SCALE
        )
        # Centring keeps the sums small, and so accurate in float32.
        features -= features.mean(axis=(1, 2), keepdims=True)
        width, height = self.patch_size
        edges = [slice(edge, edge + 2 * margin + 1, SEARCH_STRIDE) for edge in (0, 0, width, height)]
        means = sum_rectangles(compute_integral_images(features), *edges) / (width * height)
        products = compute_integral_images(features[:, None] * features)
        central_moments = sum_rectangles(products, *edges) / (width * height) - means[:, None] * means
        covariances: FloatArray = central_moments.transpose(2, 3, 0, 1) + RIDGE * np.eye(len(features))
        return covariances


METHOD = define_visual_method(
    name="covariance",
    summary="Matches the covariance of position, colour and gradients. Invariant to a brightness offset.",
    source="Porikli, Tuzel and Meer 2006; Porikli and Yilmaz, section 4.2",
    options_class=CovarianceOptions,
    tracker_class=CovarianceTracker,
    memory_per_target_kib=8,
    working_memory_mb=0.7,
)
