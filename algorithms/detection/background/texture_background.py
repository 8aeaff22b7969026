"""Histograms of local binary patterns over overlapping blocks, with a mixture of histograms for each block.

A pattern records which neighbours are brighter than a pixel, so a change of illumination leaves it unchanged.
A person without texture is visible on a floor without texture only by their contour.
"""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import BackgroundModel, BackgroundOptions, YuvFrame
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.texture import BINARY_PATTERN_COUNT, compute_local_binary_patterns
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

BLOCK_STRIDE = 2
"""The distance between the centres of adjacent blocks, in pixels."""
MIN_BACKGROUND_WEIGHT = 0.2
MIN_WEIGHT = 1e-9
PATTERN_RADIUS = 2
MARGIN_LEVELS = 1.5
MARGIN_FRACTION = 0.04
"""A neighbour is brighter if it exceeds a pixel by `MARGIN_LEVELS` plus this fraction of the pixel."""


class TextureBackgroundOptions(BackgroundOptions, frozen=True):
    block_size: Annotated[int, Meta(ge=3, le=31, description="Side of a block, in working pixels.")] = 5
    histograms: Annotated[int, Meta(ge=2, le=8, description="Number of histograms per block.")] = 3
    distance: Annotated[
        float, Meta(ge=0.05, le=0.95, description="Foreground threshold: 1 minus the histogram intersection.")
    ] = 0.35


class TextureBackground(BackgroundModel):
    def __init__(self, options: TextureBackgroundOptions, first_frame: YuvFrame) -> None:
        self._options = options
        self._frame_histograms = self._compute_histograms(first_frame)
        self._histograms = np.repeat(self._frame_histograms[None], options.histograms, axis=0)
        """(histograms, patterns, block rows, block columns)."""
        self._weights = np.zeros_like(self._histograms[:, 0])
        self._weights[0] = 1

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        distances = _compute_distances(self._histograms, self._compute_histograms(frame))
        is_background = self._weights >= np.minimum(self._weights.max(axis=0), MIN_BACKGROUND_WEIGHT)
        block_scores = distances.min(axis=0, initial=1, where=is_background) / self._options.distance
        height, width = frame.luma.shape
        scores: Plane = cv2.resize(block_scores, (width, height))
        return scores[rows]

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        """Update each block's nearest histogram or, if none matches, replace the one of least weight."""
        if not rows.start:
            self._frame_histograms = self._compute_histograms(frame)
        block_rates = rates[-rows.start % BLOCK_STRIDE :: BLOCK_STRIDE, ::BLOCK_STRIDE]
        first_block_row = math.ceil(rows.start / BLOCK_STRIDE)
        block_rows = slice(first_block_row, first_block_row + len(block_rates))
        histograms = self._histograms[:, :, block_rows]
        weights = self._weights[:, block_rows]
        frame_histograms = self._frame_histograms[:, block_rows]
        distances = _compute_distances(histograms, frame_histograms)
        has_match = distances.min(axis=0) < self._options.distance
        selected_indices = np.where(has_match, distances.argmin(axis=0), weights.argmin(axis=0))
        is_selected = np.arange(len(weights))[:, None, None] == selected_indices
        weights[is_selected & ~has_match] = 0
        weights += block_rates * (is_selected - weights)
        gains = is_selected * block_rates / np.maximum(weights, MIN_WEIGHT)
        histograms += gains[:, None] * (frame_histograms - histograms)

    def _compute_histograms(self, frame: YuvFrame) -> NDArray[Any]:
        """Return the (patterns, block rows, block columns) frequencies."""
        margins = MARGIN_LEVELS + MARGIN_FRACTION * frame.luma
        patterns = compute_local_binary_patterns(frame.luma, PATTERN_RADIUS, margins)
        block = (self._options.block_size, self._options.block_size)
        counts = [
            cv2.boxFilter((patterns == pattern).view(np.uint8), cv2.CV_16U, block, normalize=False)[
                ::BLOCK_STRIDE, ::BLOCK_STRIDE
            ]
            for pattern in range(BINARY_PATTERN_COUNT)
        ]
        frequencies: NDArray[Any] = np.array(counts, np.float32) / math.prod(block)
        return frequencies


def _compute_distances(histograms: NDArray[Any], frame_histograms: NDArray[Any]) -> NDArray[Any]:
    """Return 1 minus the intersection with each of a block's histograms."""
    distances: NDArray[Any] = 1 - np.minimum(histograms, frame_histograms).sum(axis=1)
    return distances


METHOD: Method[TextureBackgroundOptions, Detector] = create_background_method(
    name="texture-background",
    summary="Histograms of local binary patterns in blocks, which are insensitive to illumination.",
    source="Heikkila and Pietikainen 2006; Porikli and Yilmaz, section 2.1.2",
    options_class=TextureBackgroundOptions,
    model_class=TextureBackground,
    bytes_per_pixel=lambda options: 50 + 34 * options.histograms,
)
