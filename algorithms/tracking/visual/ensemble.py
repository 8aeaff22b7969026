"""Ensemble tracking: AdaBoost over linear pixel classifiers, of which the worst is replaced on each frame."""

import math
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.features.patch import compute_unit_coordinates, create_epanechnikov_kernel
from transom.algorithms.features.texture import compute_laws_energies
from transom.algorithms.tracking.visual.exhaustive_search import SearchOptions, SearchTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.types import FloatArray, Frame, Plane

RIDGE_PENALTY = 0.003
MIN_ERROR_RATE = 0.02
MAX_ERROR_RATE = 0.49
# Radii as fractions of the box size. The pixels between the first two are not used for training.
POSITIVE_RADIUS = 0.45
NEGATIVE_RADIUS = 0.59
WINDOW_RADIUS = math.sqrt(0.3)


class EnsembleOptions(SearchOptions, frozen=True):
    classifiers: Annotated[int, Meta(ge=2, le=32, description="Number of weak classifiers.")] = 5


class EnsembleTracker(SearchTracker):
    """The score is the kernel-weighted mean of the pixels' positive margins."""

    options: EnsembleOptions
    PATCH_SIDE = 22
    SCORE_AT_ZERO_CONFIDENCE = 0.1
    SCORE_AT_FULL_CONFIDENCE = 0.4

    def _initialize_model(self, frame: Frame) -> None:
        self._padded_size = self.get_padded_size(self.search_radius)
        coordinates = compute_unit_coordinates(self._padded_size) * self._padded_size / self.patch_size
        radii = np.hypot(*coordinates.T)
        is_positive = radii < POSITIVE_RADIUS
        is_negative = radii > NEGATIVE_RADIUS
        self._labels = is_positive.astype(np.float64) - is_negative
        self._initial_weights = (is_negative / is_negative.sum() + is_positive / is_positive.sum()) / 2
        window = create_epanechnikov_kernel(self.patch_size, WINDOW_RADIUS)
        self._window = (window / window.sum()).astype(np.float32)
        self._classifiers: list[FloatArray] = []
        self._update_model(frame)

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        predictions = np.sign(np.array(self._classifiers) @ self._compute_features(frame, state))
        margins = self._classifier_weights @ predictions / self._classifier_weights.sum()
        confidence_map = np.maximum(margins, 0).reshape(self._padded_size[::-1]).astype(np.float32)
        score_map: Plane = cv2.matchTemplate(confidence_map, self._window, cv2.TM_CCORR)
        return score_map

    def _update_model(self, frame: Frame) -> None:
        features = self._compute_features(frame, self.state)
        sample_weights = self._initial_weights
        candidates = self._classifiers[1:]
        classifiers = []
        classifier_weights = []
        for index in range(self.options.classifiers):
            if index == 0 and self._classifiers:
                # The first classifier was trained on the initial box. Keeping it limits drift.
                classifier = self._classifiers[0]
            elif candidates and index < self.options.classifiers - 1:
                error_rates = (np.array(candidates) @ features * self._labels < 0) @ sample_weights
                classifier = candidates.pop(int(error_rates.argmin()))
            else:
                classifier = self._fit_classifier(features, sample_weights)
            is_misclassified = classifier @ features * self._labels <= 0
            error_rate = min(max(float(sample_weights @ is_misclassified), MIN_ERROR_RATE), MAX_ERROR_RATE)
            classifier_weight = 0.5 * math.log((1 - error_rate) / error_rate)
            sample_weights = sample_weights * np.exp(classifier_weight * is_misclassified)
            sample_weights /= sample_weights.sum()
            classifiers.append(classifier)
            classifier_weights.append(classifier_weight)
        self._classifiers = classifiers
        self._classifier_weights = np.array(classifier_weights)

    def _fit_classifier(self, features: FloatArray, sample_weights: FloatArray) -> FloatArray:
        """Return the coefficients of a weighted ridge regression on the labels."""
        weighted_features = features * sample_weights
        normal_matrix = weighted_features @ features.T + RIDGE_PENALTY * np.eye(len(features))
        coefficients: FloatArray = np.linalg.solve(normal_matrix, weighted_features @ self._labels)
        return coefficients

    def _compute_features(self, frame: Frame, state: FloatArray) -> FloatArray:
        """Return (features, pixels). The squares let a linear classifier select an interval of colour."""
        colour = self.extract_patch(frame.image, self.search_radius, state) / 128 - 1
        grey = colour.mean(axis=0)
        chroma = 3 * (colour[::2] - grey)
        channels = np.array([grey, *chroma])
        texture = np.sqrt(np.abs(compute_laws_energies(grey)))
        planes = [*channels, *channels**2, *texture, np.ones_like(grey)]
        return np.array(planes, np.float64).reshape(len(planes), -1)


METHOD = define_visual_method(
    name="ensemble",
    summary="Classifies pixels by colour and texture, so the floor may have the same colours.",
    source="Avidan 2007; Porikli and Yilmaz, section 3.2.4",
    options_class=EnsembleOptions,
    tracker_class=EnsembleTracker,
    memory_per_target_kib=20,
    working_memory_mb=0.5,
)
