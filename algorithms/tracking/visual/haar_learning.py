"""Base class of the visual trackers that boost Haar features into a classifier online."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.features.haar import HaarBank
from transom.algorithms.features.integral import compute_integral_images
from transom.algorithms.tracking.visual.exhaustive_search import SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.options import (
    ForgettingFactor,
    SearchRadius,
)
from transom.algorithms.types import FloatArray, Frame, IndexArray, Plane

MIN_NEGATIVE_RADIUS = 4
"""In patch pixels. No negative sample is within the positive radius either."""
MIN_VARIANCE = 1.0
NEGATIVE = 0
POSITIVE = 1

PositiveRadius = Annotated[
    float,
    Meta(ge=0, le=0.15, description="Radius of the positive samples, as a fraction of the target's size."),
]


class HaarBoostingOptions(SearchOptions, frozen=True):
    search_radius: SearchRadius = 0.33
    positive_radius: PositiveRadius = 0.042
    negative_radius: Annotated[
        float,
        Meta(
            ge=0.25,
            le=1.5,
            description="Outer radius of the negative samples, as a fraction of the target's size.",
        ),
    ] = 0.56
    negative_samples: Annotated[
        int, Meta(ge=5, le=200, description="Number of negative samples in each frame.")
    ] = 65
    features: Annotated[int, Meta(ge=100, le=1000, description="Number of candidate Haar features.")] = 250
    selected_features: Annotated[
        int, Meta(ge=1, le=100, description="Number of weak classifiers in the strong one.")
    ] = 50
    forgetting_factor: ForgettingFactor = 0.87


class HaarBoostingTracker(SearchTracker):
    """Keeps a running Gaussian per class and feature. A subclass selects and combines the features."""

    options: HaarBoostingOptions
    PATCH_SIDE = 36
    DISPLACEMENT_PENALTY = 0.05

    @abstractmethod
    def _select_features(self, responses: FloatArray, positive_count: int) -> None:
        """Set `_selected_features` from (features, samples) `responses`, with the positives first."""

    @abstractmethod
    def _score_responses(self, responses: FloatArray) -> FloatArray:
        """Apply the strong classifier to (selected features, samples) `responses`."""

    def _initialize_model(self, frame: Frame) -> None:
        self._bank = HaarBank.create_random_rectangles(self.options.features, self.patch_size, self._rng)
        self._selected_features = np.arange(self.options.selected_features)
        self._means = np.zeros((2, self.options.features, 1))
        """The first axis is NEGATIVE or POSITIVE, as in `_variances`."""
        self._variances = np.zeros((2, self.options.features, 1))
        self._train_classifier(frame, learning_rate=1.0)

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        integrals = compute_integral_images(self.extract_patch(frame.grey, self.search_radius, state)[None])
        selected_bank = self._bank.select_features(self._selected_features)
        responses = selected_bank.compute_responses(integrals, _list_window_origins(self.search_radius))
        return self._score_responses(responses).reshape(2 * self.search_radius + 1, -1)

    def _update_model(self, frame: Frame) -> None:
        self._train_classifier(frame, learning_rate=1 - self.options.forgetting_factor)

    def _train_classifier(self, frame: Frame, learning_rate: float) -> None:
        margin = round(self.options.negative_radius * self.PATCH_SIDE)
        origins = _list_window_origins(margin)
        radii = np.hypot(*(origins[:, 1:] - margin).T)
        is_positive = radii <= self.options.positive_radius * self.PATCH_SIDE
        positives = origins[is_positive]
        annulus = origins[~is_positive & (radii >= MIN_NEGATIVE_RADIUS) & (radii <= margin)]
        negatives = annulus[self._rng.integers(len(annulus), size=self.options.negative_samples)]
        integrals = compute_integral_images(self.extract_patch(frame.grey, margin)[None])
        responses = self._bank.compute_responses(integrals, np.vstack([positives, negatives]))
        self._update_gaussians(NEGATIVE, responses[:, len(positives) :], learning_rate)
        self._update_gaussians(POSITIVE, responses[:, : len(positives)], learning_rate)
        self._select_features(responses, len(positives))

    def _update_gaussians(self, label: int, responses: FloatArray, learning_rate: float) -> None:
        self._means[label] += learning_rate * (responses.mean(axis=1, keepdims=True) - self._means[label])
        variances = np.square(responses - self._means[label]).mean(axis=1, keepdims=True) + MIN_VARIANCE
        self._variances[label] += learning_rate * (variances - self._variances[label])


def _list_window_origins(margin: int) -> IndexArray:
    """Return the (image index, row, column) of every window in one patch that is padded by `margin`."""
    side = 2 * margin + 1
    return np.indices((1, side, side)).reshape(3, -1).T
