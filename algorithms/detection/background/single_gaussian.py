"""One isotropic Gaussian for each pixel's colour."""

import numpy as np

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    DeviationThreshold,
    YuvFrame,
    compute_noise_variance,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.colour import compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

MAX_VARIANCE = 600.0
MAX_UPDATE_DEVIATIONS = 4
"""A larger error updates the variance as if it had this size."""


class SingleGaussianOptions(BackgroundOptions, frozen=True):
    deviations: DeviationThreshold = 3.5


class SingleGaussian(BackgroundModel):
    def __init__(self, options: SingleGaussianOptions, first_frame: YuvFrame) -> None:
        self._threshold_deviations = options.deviations
        self._mean = first_frame.planes.copy()
        self._variance = compute_noise_variance(first_frame.luma)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        squared_errors = compute_squared_norms(frame.planes[rows] - self._mean[rows])
        deviations: Plane = np.sqrt(squared_errors / self._variance[rows])
        return deviations / self._threshold_deviations

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        errors = frame.planes[rows] - self._mean[rows]
        self._mean[rows] += rates[:, None] * errors
        variance = self._variance[rows]
        squared_errors = np.minimum(compute_squared_norms(errors), MAX_UPDATE_DEVIATIONS**2 * variance)
        variance = (1 - rates) * (variance + rates * squared_errors)
        self._variance[rows] = np.clip(variance, compute_noise_variance(self._mean[rows, 0]), MAX_VARIANCE)


METHOD: Method[SingleGaussianOptions, Detector] = create_background_method(
    name="single-gaussian",
    summary="One Gaussian per pixel, which adapts the threshold to each pixel's noise.",
    source="Wren and others 1997; Porikli and Yilmaz, section 2.1.2",
    options_class=SingleGaussianOptions,
    model_class=SingleGaussian,
    bytes_per_pixel=lambda options: 16,
)
