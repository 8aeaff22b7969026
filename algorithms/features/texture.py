"""Texture features: grey-level co-occurrences, local binary patterns, Laws energies and Gabor responses."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Windows
from transom.algorithms.types import Image, Plane

QUANTISATION_LEVEL_COUNT = 4
RANGE_PADDING_LEVELS = 8
"""Added to a window's range of grey levels, so that noise in a flat window is not amplified."""
_LEVEL = np.array([1, 4, 6, 4, 1], np.float32) / 8
_EDGE = np.array([-1, -2, 0, 2, 1], np.float32) / 8
_SPOT = np.array([-1, 0, 2, 0, -1], np.float32) / 8
LAWS_FILTER_PAIRS = ((_LEVEL, _EDGE), (_EDGE, _LEVEL), (_EDGE, _EDGE), (_SPOT, _SPOT))
_NEIGHBOUR_DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0))
BINARY_PATTERN_COUNT = 2 ** len(_NEIGHBOUR_DIRECTIONS)


def compute_co_occurrences(windows: Windows, cell_side: int) -> NDArray[Any]:
    """Return (count, values) square roots of each cell's vertical and horizontal co-occurrence matrices."""
    count, plane_count, height, width = windows.shape
    minima = windows.min(axis=(2, 3), keepdims=True)
    ranges = windows.max(axis=(2, 3), keepdims=True) - minima + RANGE_PADDING_LEVELS
    levels = (QUANTISATION_LEVEL_COUNT * (windows - minima) / ranges).astype(np.uint8)
    row_count = height // cell_side
    column_count = width // cell_side
    frequencies = []
    for axis in (2, 3):
        pair_codes = QUANTISATION_LEVEL_COUNT * levels + np.roll(levels, -1, axis)
        cropped_codes = pair_codes[..., : row_count * cell_side, : column_count * cell_side]
        cells = cropped_codes.reshape(count, plane_count, row_count, cell_side, column_count, cell_side)
        for code in range(QUANTISATION_LEVEL_COUNT**2):
            frequencies.append((cells == code).mean(axis=(3, 5), dtype=np.float32))
    features: NDArray[Any] = np.sqrt(np.stack(frequencies, axis=1)).reshape(count, -1)
    return features


def compute_laws_energies(plane: Plane) -> list[Plane]:
    """Return the local mean absolute response to each of `LAWS_FILTER_PAIRS`."""
    responses = [cv2.sepFilter2D(plane, cv2.CV_32F, *pair) for pair in LAWS_FILTER_PAIRS]
    return [cv2.blur(np.abs(response), (3, 3)) for response in responses]


@cache
def _create_gabor_kernel(wavelength: float, orientation: float, phase: float) -> Plane:
    side = 2 * round(0.75 * wavelength) + 1
    sigma = 0.35 * wavelength
    gabor = cv2.getGaborKernel((side, side), sigma, orientation, wavelength, 1, phase, cv2.CV_32F)
    zero_mean_kernel: Plane = (gabor - gabor.mean()) / np.abs(gabor).sum()
    return zero_mean_kernel


def compute_gabor_responses(plane: Plane, wavelength: float, orientation_count: int) -> NDArray[Any]:
    """Return (height, width, 2 * orientation_count) even and odd responses. `wavelength` is in pixels."""
    kernels = [
        _create_gabor_kernel(wavelength, math.pi * index / orientation_count, phase)
        for index in range(orientation_count)
        for phase in (0, math.pi / 2)
    ]
    return np.dstack([cv2.filter2D(plane, cv2.CV_32F, gabor) for gabor in kernels])


def compute_local_binary_patterns(plane: Plane, radius: int, margins: Plane) -> Image:
    """Return each pixel's pattern: one bit for each neighbour at `radius` that exceeds it by its margin."""
    height, width = plane.shape
    padded = np.pad(plane, radius, mode="edge")
    thresholds = plane + margins
    patterns = np.zeros(plane.shape, np.uint8)
    for bit, (dy, dx) in enumerate(_NEIGHBOUR_DIRECTIONS):
        top = radius * (1 + dy)
        left = radius * (1 + dx)
        patterns |= (padded[top : top + height, left : left + width] > thresholds).view(np.uint8) << bit
    return patterns
