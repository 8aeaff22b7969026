"""A mixture of isotropic Gaussians for each pixel's colour.

The components are sorted by decreasing weight, and the first ones are the background. The state has the
shape (height, components, FIELD_COUNT, width). The kernels use short loops along a row, which vectorise.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    BLACK_NOISE_VARIANCE,
    NOISE_VARIANCE_PER_LEVEL,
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
VARIANCE_FIELD = 1
MEAN_FIELD = 2
"""The first of three: luma, blue chroma and red chroma."""
FIELD_COUNT = 5
MAX_VARIANCE = np.float32(400)
MIN_WEIGHT = np.float32(1e-9)
"""Keeps weights out of the denormal range, where arithmetic is slow."""
MAX_COMPONENT_RATE = np.float32(0.2)
NO_MATCH_DISTANCE = np.float32(1e6)


class GaussianMixtureOptions(BackgroundOptions, frozen=True):
    components: Annotated[int, Meta(ge=2, le=8, description="Number of Gaussians per pixel.")] = 3
    deviations: DeviationThreshold = 3.5
    background_share: Annotated[
        float, Meta(gt=0, lt=1, description="Fraction of a pixel's total weight that is background.")
    ] = 0.85
    initial_variance: Annotated[
        float, Meta(ge=4, le=400, description="Variance of a new Gaussian, in squared grey levels.")
    ] = 100.0


@kernel
def _compute_squared_distances(
    mixtures: NDArray[Any], planes: Planes, y: int, component: int, distances: Plane
) -> None:
    """Write the squared distance from each pixel of row `y` to the mean of `component`."""
    for x in range(len(distances)):
        luma = planes[y, 0, x] - mixtures[y, component, MEAN_FIELD, x]
        blue = planes[y, 1, x] - mixtures[y, component, MEAN_FIELD + 1, x]
        red = planes[y, 2, x] - mixtures[y, component, MEAN_FIELD + 2, x]
        distances[x] = luma * luma + blue * blue + red * red


@kernel
def _score_pixels(
    mixtures: NDArray[Any],
    planes: Planes,
    squared_threshold: np.float32,
    background_weight: np.float32,
    scores: Plane,
) -> None:
    """Write each pixel's normalised distance to its nearest background component."""
    width = planes.shape[2]
    cumulative_weights = np.empty(width, np.float32)
    distances = np.empty(width, np.float32)
    for y in range(len(planes)):
        for x in range(width):
            cumulative_weights[x] = 0
            scores[y, x] = NO_MATCH_DISTANCE
        for component in range(mixtures.shape[1]):
            _compute_squared_distances(mixtures, planes, y, component, distances)
            for x in range(width):
                distance = distances[x] / (squared_threshold * mixtures[y, component, VARIANCE_FIELD, x])
                is_foreground = cumulative_weights[x] >= background_weight
                scores[y, x] = min(scores[y, x], distance + NO_MATCH_DISTANCE * np.float32(is_foreground))
                cumulative_weights[x] += mixtures[y, component, WEIGHT_FIELD, x]
        for x in range(width):
            scores[y, x] = np.sqrt(scores[y, x])


@kernel
def _update_mixtures(
    mixtures: NDArray[Any],
    planes: Planes,
    rates: Plane,
    squared_threshold: np.float32,
    initial_variance: float,
) -> None:
    """Update, at each pixel, the matching component that has the largest weight."""
    width = planes.shape[2]
    zero = np.float32(0)
    one = np.float32(1)
    unmatched_rates = np.empty(width, np.float32)
    matched_rates = np.empty(width, np.float32)
    distances = np.empty(width, np.float32)
    for y in range(len(planes)):
        for x in range(width):
            unmatched_rates[x] = rates[y, x]
        for component in range(mixtures.shape[1]):
            _compute_squared_distances(mixtures, planes, y, component, distances)
            match_count = 0
            for x in range(width):
                is_match = distances[x] < squared_threshold * mixtures[y, component, VARIANCE_FIELD, x]
                matched_rates[x] = unmatched_rates[x] if is_match else zero
                match_count += matched_rates[x] > zero
            for x in range(width):
                weight = max(mixtures[y, component, WEIGHT_FIELD, x] * (one - rates[y, x]), MIN_WEIGHT)
                mixtures[y, component, WEIGHT_FIELD, x] = weight + matched_rates[x]
            if match_count == 0:
                continue
            for x in range(width):
                unmatched_rates[x] -= matched_rates[x]
                weight = mixtures[y, component, WEIGHT_FIELD, x]
                matched_rates[x] = min(matched_rates[x] / weight, MAX_COMPONENT_RATE)
            for x in range(width):
                rate = matched_rates[x]
                variance = mixtures[y, component, VARIANCE_FIELD, x] * (one - rate) + rate * distances[x]
                luma = mixtures[y, component, MEAN_FIELD, x]
                min_variance = BLACK_NOISE_VARIANCE + NOISE_VARIANCE_PER_LEVEL * luma
                mixtures[y, component, VARIANCE_FIELD, x] = min(max(variance, min_variance), MAX_VARIANCE)
            for plane in range(3):
                for x in range(width):
                    mean = mixtures[y, component, MEAN_FIELD + plane, x]
                    mean += matched_rates[x] * (planes[y, plane, x] - mean)
                    mixtures[y, component, MEAN_FIELD + plane, x] = mean
        _replace_last_components(mixtures, planes, y, unmatched_rates, initial_variance)
        _sort_components(mixtures, y)


@kernel
def _replace_last_components(
    mixtures: NDArray[Any], planes: Planes, y: int, unmatched_rates: Plane, initial_variance: float
) -> None:
    """Start a new component at each pixel of row `y` that matched none."""
    last = mixtures.shape[1] - 1
    unmatched_count = 0
    for x in range(len(unmatched_rates)):
        unmatched_count += unmatched_rates[x] > 0
    if unmatched_count == 0:
        return
    for x in range(len(unmatched_rates)):
        if unmatched_rates[x] > 0:
            mixtures[y, 0, WEIGHT_FIELD, x] += mixtures[y, last, WEIGHT_FIELD, x]
            mixtures[y, last, WEIGHT_FIELD, x] = unmatched_rates[x]
            mixtures[y, last, VARIANCE_FIELD, x] = initial_variance
            for plane in range(3):
                mixtures[y, last, MEAN_FIELD + plane, x] = planes[y, plane, x]


@kernel
def _sort_components(mixtures: NDArray[Any], y: int) -> None:
    """Restore the order in row `y`. One bubble-sort pass suffices, because only one weight increased."""
    width = mixtures.shape[3]
    for later in range(mixtures.shape[1] - 1, 0, -1):
        earlier = later - 1
        swap_count = 0
        for x in range(width):
            swap_count += mixtures[y, later, WEIGHT_FIELD, x] > mixtures[y, earlier, WEIGHT_FIELD, x]
        if swap_count == 0:
            continue
        for x in range(width):
            if mixtures[y, later, WEIGHT_FIELD, x] > mixtures[y, earlier, WEIGHT_FIELD, x]:
                for field in range(FIELD_COUNT):
                    earlier_value = mixtures[y, earlier, field, x]
                    mixtures[y, earlier, field, x] = mixtures[y, later, field, x]
                    mixtures[y, later, field, x] = earlier_value


class GaussianMixture(BackgroundModel):
    def __init__(self, options: GaussianMixtureOptions, first_frame: YuvFrame) -> None:
        self._squared_threshold = np.float32(options.deviations**2)
        self._background_weight = np.float32(options.background_share)
        self._initial_variance = float(options.initial_variance)
        height, width = first_frame.luma.shape
        self._mixtures = np.zeros((height, options.components, FIELD_COUNT, width), np.float32)
        self._mixtures[:, 0, WEIGHT_FIELD] = 1
        self._mixtures[:, :, VARIANCE_FIELD] = compute_noise_variance(first_frame.luma)[:, None]
        self._mixtures[:, :, MEAN_FIELD:] = first_frame.planes[:, None]

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        scores = np.empty(frame.luma[rows].shape, np.float32)
        _score_pixels(
            self._mixtures[rows], frame.planes[rows], self._squared_threshold, self._background_weight, scores
        )
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        _update_mixtures(
            self._mixtures[rows], frame.planes[rows], rates, self._squared_threshold, self._initial_variance
        )


METHOD: Method[GaussianMixtureOptions, Detector] = create_background_method(
    name="gaussian-mixture",
    summary="A mixture of Gaussians per pixel, which allows several background colours.",
    source="Stauffer and Grimson 1999; Porikli and Yilmaz, section 2.1.2",
    options_class=GaussianMixtureOptions,
    model_class=GaussianMixture,
    bytes_per_pixel=lambda options: options.components * FIELD_COUNT * 4,
)
