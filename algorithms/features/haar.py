"""Haar features: weighted sums of the means of a few rectangles, read from integral images."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Size
from transom.algorithms.jit import kernel
from transom.algorithms.types import IndexArray

RECTANGLES_PER_FEATURE = 4
PATTERN_SIDE = 6
WAVELET_PATTERN_COUNT = 3
_UNUSED = (0, 0, 6, 6, 0)
_PATTERNS = np.array(
    [
        [(0, 0, 3, 6, 1), (3, 0, 6, 6, -1), _UNUSED, _UNUSED],  # vertical edge
        [(0, 0, 6, 3, 1), (0, 3, 6, 6, -1), _UNUSED, _UNUSED],  # horizontal edge
        [(0, 0, 3, 3, 1), (3, 3, 6, 6, 1), (3, 0, 6, 3, -1), (0, 3, 3, 6, -1)],  # diagonal
        [(0, 0, 6, 6, 1), (2, 0, 4, 6, -1), _UNUSED, _UNUSED],  # vertical bar
        [(0, 0, 6, 6, 1), (0, 2, 6, 4, -1), _UNUSED, _UNUSED],  # horizontal bar
        [(0, 0, 6, 6, 1), (2, 2, 4, 4, -1), _UNUSED, _UNUSED],  # centre-surround
        [(0, 0, 6, 6, 1), _UNUSED, _UNUSED, _UNUSED],  # mean
    ]
)
"""Left, top, right, bottom and weight of each rectangle, in a square of `PATTERN_SIDE`. Wavelets first."""


@kernel
def _accumulate_responses(
    integrals: NDArray[Any],
    window_offsets: IndexArray,
    corner_offsets: IndexArray,
    weights: NDArray[Any],
    responses: NDArray[Any],
) -> None:
    for feature in range(len(corner_offsets)):
        for rectangle in range(RECTANGLES_PER_FEATURE):
            weight = weights[feature, rectangle]
            if weight == 0:
                continue
            top_left, top_right, bottom_left, bottom_right = corner_offsets[feature, rectangle]
            for window in range(len(window_offsets)):
                offset = window_offsets[window]
                responses[feature, window] += weight * (
                    integrals[offset + top_left]
                    - integrals[offset + top_right]
                    - integrals[offset + bottom_left]
                    + integrals[offset + bottom_right]
                )


class HaarBank(NamedTuple):
    """A set of Haar features for windows of one size."""

    plane_indices: IndexArray
    """(features,): the plane that each feature reads."""
    rectangles: IndexArray
    """(features, RECTANGLES_PER_FEATURE, 4): left, top, right and bottom, in pixels of the window."""
    weights: NDArray[Any]
    """(features, RECTANGLES_PER_FEATURE): the weight of each rectangle's mean."""

    @classmethod
    def create_random_rectangles(cls, count: int, size: Size, rng: np.random.Generator) -> "HaarBank":
        """Create features of two to four random rectangles with zero-sum weights (Dollar and others 2007)."""
        top_lefts = rng.integers(0, np.subtract(size, 2), (count, RECTANGLES_PER_FEATURE, 2))
        bottom_rights = rng.integers(top_lefts + 2, np.add(size, 1))
        rectangle_counts = rng.integers(2, RECTANGLES_PER_FEATURE + 1, (count, 1))
        is_used = np.arange(RECTANGLES_PER_FEATURE) < rectangle_counts
        weights = rng.uniform(-1, 1, (count, RECTANGLES_PER_FEATURE)) * is_used
        weights -= is_used * weights.sum(axis=1, keepdims=True) / rectangle_counts
        return cls(np.zeros(count, np.intp), np.concatenate([top_lefts, bottom_rights], axis=2), weights)

    @classmethod
    def create_random_patterns(
        cls, count: int, plane_count: int, size: Size, rng: np.random.Generator
    ) -> "HaarBank":
        """Create Viola-Jones features with random patterns, planes, sizes and positions."""
        feature_sizes = 2 * rng.integers(2, np.array(size) // 2 + 1, (count, 2))
        top_lefts = rng.integers(0, size - feature_sizes + 1)
        plane_indices = rng.integers(plane_count, size=count)
        pattern_indices = rng.integers(len(_PATTERNS), size=count)
        return cls._from_patterns(plane_indices, pattern_indices, top_lefts, feature_sizes)

    @classmethod
    def create_wavelets(cls, plane_count: int, size: Size, sides: tuple[int, ...]) -> "HaarBank":
        """Create square wavelets of each side length, overlapping by half (Papageorgiou and Poggio 2000)."""
        width, height = size
        wavelets = [
            (plane_index, pattern_index, (x, y), (side, side))
            for plane_index, pattern_index in np.ndindex(plane_count, WAVELET_PATTERN_COUNT)
            for side in sides
            for x in range(0, width - side + 1, side // 2)
            for y in range(0, height - side + 1, side // 2)
        ]
        plane_indices, pattern_indices, top_lefts, feature_sizes = map(np.array, zip(*wavelets, strict=True))
        return cls._from_patterns(plane_indices, pattern_indices, top_lefts, feature_sizes)

    @classmethod
    def _from_patterns(
        cls,
        plane_indices: IndexArray,
        pattern_indices: IndexArray,
        top_lefts: IndexArray,
        feature_sizes: IndexArray,
    ) -> "HaarBank":
        patterns = _PATTERNS[pattern_indices]
        scaled_rectangles = patterns[..., :4] * np.tile(feature_sizes, 2)[:, None] // PATTERN_SIDE
        return cls(plane_indices, np.tile(top_lefts, 2)[:, None] + scaled_rectangles, patterns[..., 4])

    def select_features(self, indices: IndexArray | slice) -> "HaarBank":
        return HaarBank(self.plane_indices[indices], self.rectangles[indices], self.weights[indices])

    def compute_responses(self, integrals: NDArray[Any], origins: IndexArray) -> NDArray[Any]:
        """Return the (features, windows) responses.

        Args:
            integrals: (images, planes, rows, columns) integral images.
            origins: (windows, 3) image index, y and x of each window's top left corner.
        """
        _, plane_count, row_count, column_count = integrals.shape
        plane_stride = row_count * column_count
        left, top, right, bottom = np.moveaxis(self.rectangles, 2, 0)
        corners = [y * column_count + x for y in (top, bottom) for x in (left, right)]
        corner_offsets = np.stack(corners, axis=2) + (self.plane_indices * plane_stride)[:, None, None]
        window_offsets = origins @ (plane_count * plane_stride, column_count, 1)
        weights = (self.weights / ((right - left) * (bottom - top))).astype(np.float32)
        responses = np.zeros((len(corner_offsets), len(window_offsets)), np.float32)
        _accumulate_responses(
            integrals.ravel(),
            window_offsets.astype(np.uintp),
            corner_offsets.astype(np.uintp),
            weights,
            responses,
        )
        return responses


def create_window_origins(image_indices: IndexArray) -> IndexArray:
    """Return the `origins` for `HaarBank.compute_responses` when each image is exactly one window."""
    return np.outer(image_indices, (1, 0, 0))
