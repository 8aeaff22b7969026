"""Affine motion models. A motion is a (3, 2) matrix that maps a pixel's (1, x, y) to its displacement."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import SHOULDER_WIDTH_PIXELS
from transom.algorithms.features.flow import FlowField
from transom.algorithms.types import FloatArray, Plane

RIDGE = np.diag([1e-3, 1, 1]).astype(np.float32)
"""Makes the motion of very few pixels a translation."""
REWEIGHTING_ITERATION_COUNT = 5
OUTLIER_SCALE_PIXELS = 0.3


class AffineGrid:
    """The pixel coordinates of one image size.

    Attributes:
        coordinates: (height, width, 3) values of 1, x and y, in shoulder widths from the image centre.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        y, x = (np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2) / SHOULDER_WIDTH_PIXELS
        self.coordinates = np.dstack([np.ones(shape), x, y]).astype(np.float32)

    def create_flow(self, motion: FloatArray) -> FlowField:
        flow: FlowField = self.coordinates @ motion
        return flow


def compute_flow_distances(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return the Euclidean distances between two float32 arrays of displacements, shape (..., 2)."""
    distances: NDArray[Any] = np.abs((first - second).view(np.complex64)[..., 0])
    return distances


def fit_affine_motion(coordinates: Plane, displacements: Plane, weights: NDArray[Any]) -> FloatArray:
    """Fit a motion to (n, 2) `displacements` at (n, 3) `coordinates`, by weighted least squares."""
    weighted_coordinates = coordinates.T * weights
    return np.linalg.solve(weighted_coordinates @ coordinates + RIDGE, weighted_coordinates @ displacements)


def fit_dominant_motion(coordinates: Plane, displacements: Plane) -> FloatArray:
    """Fit the motion of most pixels, by iteratively reweighted least squares from the median translation."""
    errors = compute_flow_distances(displacements, np.median(displacements, axis=0))
    for _ in range(REWEIGHTING_ITERATION_COUNT):
        weights = 1 / (1 + (errors / OUTLIER_SCALE_PIXELS) ** 2) ** 2
        motion = fit_affine_motion(coordinates, displacements, weights)
        errors = compute_flow_distances(displacements, coordinates @ motion)
    return motion
