"""Kernel density estimation over the past colours of each pixel and of its neighbours."""

import math
from itertools import product
from typing import Annotated, Any

import cv2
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
from transom.algorithms.detection.background.sample_store import SampleStore, convert_densities_to_scores
from transom.algorithms.features.colour import Planes
from transom.algorithms.interfaces import Detector
from transom.algorithms.jit import kernel
from transom.algorithms.registry import Method
from transom.algorithms.types import IndexArray, Plane

SAMPLES_PER_NEIGHBOUR = 2
NEIGHBOUR_DISTANCE_SCALE = np.float32(3)
"""Narrows a neighbour's kernel, which would otherwise accept too many colours near an edge."""
MAX_LUMA_CHANGE_LEVELS = 12.0


class KernelDensityOptions(BackgroundOptions, frozen=True):
    samples: Annotated[int, Meta(ge=4, le=64, description="Number of colour samples per pixel.")] = 12
    deviations: DeviationThreshold = 4.0
    radius: Annotated[
        int, Meta(ge=0, le=4, description="Distance to the neighbours that may match, in working pixels.")
    ] = 1


@kernel
def _compute_max_densities(
    samples: NDArray[Any],
    band: Planes,
    precisions: Plane,
    top: int,
    offsets: IndexArray,
    max_densities: Plane,
) -> None:
    """Write each pixel's largest Epanechnikov density under its own or one neighbour's samples.

    `samples` covers the whole image. The other arrays cover the band that starts at row `top`.
    `offsets` holds the dy and dx of the pixel itself and of each neighbour.
    """
    width = band.shape[2]
    zero = np.float32(0)
    one = np.float32(1)
    kernel_sums = np.empty(width, np.float32)
    for y in range(len(band)):
        for dy, dx in offsets:
            is_centre = dy == dx == 0
            sample_count = samples.shape[1] if is_centre else SAMPLES_PER_NEIGHBOUR
            distance_scale = one if is_centre else NEIGHBOUR_DISTANCE_SCALE
            sample_weight = one / np.float32(sample_count)
            sample_y = min(max(top + y + dy, 0), len(samples) - 1)
            # Unsigned indices need no wraparound test, so the loop vectorises.
            first_x = np.uintp(max(-dx, 0))
            first_sample_x = np.uintp(max(dx, 0))
            kernel_sums[:] = 0
            for slot in range(sample_count):
                for offset in range(np.uintp(max(width - abs(dx), 0))):
                    x = first_x + offset
                    sample_x = first_sample_x + offset
                    luma = band[y, 0, x] - np.float32(samples[sample_y, slot, 0, sample_x])
                    blue = band[y, 1, x] - np.float32(samples[sample_y, slot, 1, sample_x])
                    red = band[y, 2, x] - np.float32(samples[sample_y, slot, 2, sample_x])
                    distance = (luma * luma + blue * blue + red * red) * precisions[y, x] * distance_scale
                    kernel_sums[x] += max(one - distance, zero)
            for column in range(width):
                max_densities[y, column] = max(max_densities[y, column], kernel_sums[column] * sample_weight)


class KernelDensity(BackgroundModel):
    def __init__(self, options: KernelDensityOptions, first_frame: YuvFrame) -> None:
        self._squared_threshold = options.deviations**2
        steps = range(-options.radius, options.radius + 1)
        self._offsets = np.array(
            [pair for pair in product(steps, steps) if math.hypot(*pair) <= options.radius]
        )
        self._store = SampleStore(first_frame.planes, options.samples, np.int16)
        self._previous_luma = first_frame.luma.copy()
        # The mean absolute change between updates sets the bandwidth. A precision is 1 / bandwidth**2.
        self._mean_changes = np.zeros_like(self._previous_luma)
        self._precisions = 1 / (self._squared_threshold * compute_noise_variance(first_frame.luma))

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        densities = np.zeros(frame.luma[rows].shape, np.float32)
        top = rows.start or 0
        _compute_max_densities(
            self._store.samples, frame.planes[rows], self._precisions[rows], top, self._offsets, densities
        )
        return convert_densities_to_scores(densities)

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        self._store.add_band(frame.planes[rows], rates, rows)
        luma = frame.luma[rows]
        changes = cv2.min(cv2.absdiff(luma, self._previous_luma[rows]), MAX_LUMA_CHANGE_LEVELS)
        self._previous_luma[rows] = luma
        mean_changes = self._mean_changes[rows]
        mean_changes += rates * (1 - rates) * (changes - mean_changes)
        variances = cv2.max(mean_changes * mean_changes, compute_noise_variance(luma))
        self._precisions[rows] = 1 / (self._squared_threshold * variances)


METHOD: Method[KernelDensityOptions, Detector] = create_background_method(
    name="kernel-density",
    summary="Kernel density over samples of each pixel and its neighbours. Tolerates camera shake.",
    source="Elgammal, Harwood and Davis 2000; Porikli and Yilmaz, section 2.1.2",
    options_class=KernelDensityOptions,
    model_class=KernelDensity,
    bytes_per_pixel=lambda options: options.samples * 6 + 16,
)
