"""Pixel coordinates, spatial kernels and contrast normalisation for the window on one target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Size, Windows
from transom.algorithms.types import FloatArray

NOISE_STD_LEVELS = 4.0
"""Regularises the normalisation, so that a window with less contrast than this is not amplified."""


def compute_unit_coordinates(size: Size) -> FloatArray:
    """Return the (pixels, 2) x and y of a window's pixel centres, from -0.5 to 0.5, in row-major order."""
    width, height = size
    pixels = np.indices((height, width)).reshape(2, -1).T[:, ::-1]
    coordinates: FloatArray = (pixels + 0.5) / size - 0.5
    return coordinates


def create_epanechnikov_kernel(size: Size, radius: float, centre: tuple[float, float] = (0, 0)) -> FloatArray:
    """Return (height, width) weights: 1 at `centre` and 0 beyond `radius`, both in unit coordinates."""
    width, height = size
    squared_distances = np.square(compute_unit_coordinates(size) - centre).sum(axis=1)
    weights: FloatArray = np.maximum(1 - squared_distances / radius**2, 0)
    return weights.reshape(height, width)


def normalise_windows(windows: Windows) -> NDArray[Any]:
    """Return (count, values) vectors with zero mean and about unit variance. This overwrites `windows`."""
    vectors = windows.reshape(len(windows), -1)
    vectors -= vectors.mean(axis=1, keepdims=True)
    variances = np.einsum("ij,ij->i", vectors, vectors) / vectors.shape[1]
    vectors /= np.sqrt(variances + NOISE_STD_LEVELS**2)[:, None]
    return vectors
