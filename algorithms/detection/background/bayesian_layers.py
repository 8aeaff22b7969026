"""Gaussian layers for each pixel, each with a recursively updated normal-inverse-Wishart posterior.

A layer has a full covariance, and learns only from the colours that it matches. It is active, and part of
the background, while its weight exceeds `least_evidence`. The state has the shape
(height, layers, FIELD_COUNT, width).
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    DeviationThreshold,
    YuvFrame,
    compute_noise_variance,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.colour import Planes
from transom.algorithms.interfaces import Detector
from transom.algorithms.jit import kernel
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

WEIGHT_FIELD = 0
"""The paper's measurement count, as a fraction of the memory."""
MEAN_FIELD = 1
"""The first of three, one for each channel."""
VARIANCE_FIELD = 4
"""The first of three, one for each channel."""
COVARIANCE_FIELD = 7
"""The first of three: each channel's covariance with the next one, cyclically."""
FIELD_COUNT = 10
PRIOR_VARIANCE = 60.0
PRIOR_WEIGHT = 0.004
MIN_WEIGHT = np.float32(1e-6)
CHROMA_NOISE_RATIO = 0.6
"""Chroma noise variance divided by luma noise variance."""
NO_MATCH_DISTANCE = 1e6
REGULARISATION_RATIO = np.float32(1.02)
"""Multiplies the variances, so that perfectly correlated channels still have an invertible covariance."""


class BayesianLayersOptions(BackgroundOptions, frozen=True):
    layers: Annotated[int, Meta(ge=2, le=8, description="Maximum number of layers per pixel.")] = 5
    deviations: DeviationThreshold = 3.5
    least_evidence: Annotated[
        float, Meta(gt=0, le=0.5, description="Minimum weight of a background layer, as a fraction of 1.")
    ] = 0.12


@kernel
def _compute_layer_distances(layer: Planes, colours: Planes, distances: Plane, determinants: Plane) -> None:
    """Write the squared Mahalanobis distance from each colour of one row to `layer`, and the determinants.

    The covariance is factorised as L D L^T: each channel is conditioned on the channels before it.
    """
    for x in range(len(distances)):
        luma_variance = REGULARISATION_RATIO * layer[VARIANCE_FIELD, x]
        luma_blue = layer[COVARIANCE_FIELD, x]
        luma_red = layer[COVARIANCE_FIELD + 2, x]
        blue_slope = luma_blue / luma_variance
        red_slope = luma_red / luma_variance
        blue_variance = REGULARISATION_RATIO * layer[VARIANCE_FIELD + 1, x] - blue_slope * luma_blue
        blue_red = layer[COVARIANCE_FIELD + 1, x] - blue_slope * luma_red
        chroma_slope = blue_red / blue_variance
        red_variance = REGULARISATION_RATIO * layer[VARIANCE_FIELD + 2, x]
        red_variance -= red_slope * luma_red + chroma_slope * blue_red
        luma = colours[0, x] - layer[MEAN_FIELD, x]
        blue = colours[1, x] - layer[MEAN_FIELD + 1, x] - blue_slope * luma
        red = colours[2, x] - layer[MEAN_FIELD + 2, x] - red_slope * luma - chroma_slope * blue
        distances[x] = luma * luma / luma_variance + blue * blue / blue_variance + red * red / red_variance
        determinants[x] = luma_variance * blue_variance * red_variance


@kernel
def _find_min_distances(
    layers: NDArray[Any], planes: Planes, min_background_weight: np.float32, min_distances: Plane
) -> None:
    """Lower `min_distances` to the squared distance of each pixel's nearest background layer."""
    distances = np.empty(planes.shape[2], np.float32)
    determinants = np.empty_like(distances)
    for y in range(len(planes)):
        row_minima = min_distances[y]
        for layer in layers[y]:
            if layer[WEIGHT_FIELD].max() <= min_background_weight:
                continue
            _compute_layer_distances(layer, planes[y], distances, determinants)
            for x in range(len(row_minima)):
                is_background = layer[WEIGHT_FIELD, x] > min_background_weight
                row_minima[x] = min(row_minima[x], distances[x]) if is_background else row_minima[x]


@kernel
def _add_measurement(layer: Planes, colours: Planes, x: int, weight: float, noise_variance: float) -> None:
    """Apply the conjugate update at column `x`, for a measurement with the given `weight`."""
    gain = weight / (layer[WEIGHT_FIELD, x] + PRIOR_WEIGHT + weight)
    for plane in range(3):
        next_plane = (plane + 1) % 3
        error = colours[plane, x] - layer[MEAN_FIELD + plane, x]
        next_error = colours[next_plane, x] - layer[MEAN_FIELD + next_plane, x]
        covariance = layer[COVARIANCE_FIELD + plane, x] + gain * error * next_error
        layer[COVARIANCE_FIELD + plane, x] = (1 - gain) * covariance
    for plane in range(3):
        error = colours[plane, x] - layer[MEAN_FIELD + plane, x]
        layer[MEAN_FIELD + plane, x] += gain * error
        variance = (1 - gain) * (layer[VARIANCE_FIELD + plane, x] + gain * error * error)
        min_variance = noise_variance * CHROMA_NOISE_RATIO if plane > 0 else noise_variance
        layer[VARIANCE_FIELD + plane, x] = max(variance, min_variance)
    layer[WEIGHT_FIELD, x] += weight


@kernel
def _update_layers(
    layers: NDArray[Any], planes: Planes, rates: Plane, noise_variances: Plane, squared_threshold: float
) -> None:
    """Update each pixel's most confident matching layer or, without a match, replace its least confident."""
    layer_count = layers.shape[1]
    width = planes.shape[2]
    distances = np.empty((layer_count, width), np.float32)
    confidences = np.empty((layer_count, width), np.float32)
    determinants = np.empty(width, np.float32)
    for y in range(len(planes)):
        for index in range(layer_count):
            layer = layers[y, index]
            _compute_layer_distances(layer, planes[y], distances[index], determinants)
            for x in range(width):
                weight = max(layer[WEIGHT_FIELD, x] * (np.float32(1) - rates[y, x]), MIN_WEIGHT)
                layer[WEIGHT_FIELD, x] = weight
                confidences[index, x] = weight**4 / determinants[x]
        for x in range(width):
            match_index = -1
            weakest_index = 0
            for index in range(layer_count):
                confidence = confidences[index, x]
                is_match = distances[index, x] < squared_threshold
                if is_match and (match_index < 0 or confidence > confidences[match_index, x]):
                    match_index = index
                if confidence < confidences[weakest_index, x]:
                    weakest_index = index
            if match_index < 0:
                match_index = weakest_index
                layers[y, match_index, WEIGHT_FIELD, x] = 0
                for plane in range(3):
                    layers[y, match_index, MEAN_FIELD + plane, x] = planes[y, plane, x]
                    layers[y, match_index, VARIANCE_FIELD + plane, x] = PRIOR_VARIANCE
                    layers[y, match_index, COVARIANCE_FIELD + plane, x] = 0
            _add_measurement(layers[y, match_index], planes[y], x, rates[y, x], noise_variances[y, x])


class BayesianLayers(BackgroundModel):
    def __init__(self, options: BayesianLayersOptions, first_frame: YuvFrame) -> None:
        self._squared_threshold = options.deviations**2
        self._min_background_weight = np.float32(options.least_evidence)
        height, width = first_frame.luma.shape
        self._layers = np.zeros((height, options.layers, FIELD_COUNT, width), np.float32)
        self._layers[:, 0, WEIGHT_FIELD] = 1
        self._layers[:, :, MEAN_FIELD:VARIANCE_FIELD] = first_frame.planes[:, None]
        noise_variances = compute_noise_variance(first_frame.luma)
        self._layers[:, :, VARIANCE_FIELD:COVARIANCE_FIELD] = noise_variances[:, None, None]

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        min_distances = np.full(frame.luma[rows].shape, NO_MATCH_DISTANCE, np.float32)
        _find_min_distances(
            self._layers[rows], frame.planes[rows], self._min_background_weight, min_distances
        )
        scores: Plane = np.sqrt(min_distances / self._squared_threshold)
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        noise_variances = compute_noise_variance(frame.luma[rows])
        _update_layers(
            self._layers[rows], frame.planes[rows], rates, noise_variances, self._squared_threshold
        )


METHOD: Method[BayesianLayersOptions, Detector] = create_background_method(
    name="bayesian-layers",
    summary="Competing Gaussian layers per pixel, with Bayesian updates of their full covariances.",
    source="Tuzel, Porikli and Meer 2005; Porikli and Yilmaz, section 2.1.2",
    options_class=BayesianLayersOptions,
    model_class=BayesianLayers,
    bytes_per_pixel=lambda options: options.layers * FIELD_COUNT * 4,
)
