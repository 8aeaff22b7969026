"""Region covariances, and operations on the manifold of symmetric positive definite matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import FloatArray

RIDGE = 1e-3
MIN_EIGENVALUE = 1e-9
MEAN_ITERATION_COUNT = 3


def compute_covariances(features: NDArray[Any]) -> FloatArray:
    """Return (..., features, features) covariances of (..., features, pixels), with `RIDGE` added."""
    centred = features - features.mean(axis=-1, keepdims=True)
    feature_count, pixel_count = features.shape[-2:]
    covariances: FloatArray = centred @ centred.swapaxes(-1, -2) / pixel_count + RIDGE * np.eye(feature_count)
    return covariances


def _apply_matrix_function(function: Callable[[FloatArray], FloatArray], matrices: FloatArray) -> FloatArray:
    """Apply `function` to the eigenvalues of symmetric `matrices`."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    result: FloatArray = eigenvectors * function(eigenvalues)[..., None, :] @ eigenvectors.swapaxes(-1, -2)
    return result


def _compute_clamped_log(eigenvalues: NDArray[Any]) -> FloatArray:
    logarithms: FloatArray = np.log(np.maximum(eigenvalues, MIN_EIGENVALUE))
    return logarithms


def _compute_whitened_logs(whitening: FloatArray, matrices: FloatArray) -> FloatArray:
    return _apply_matrix_function(_compute_clamped_log, whitening @ matrices @ whitening)


def compute_whitening_matrix(matrix: FloatArray) -> FloatArray:
    """Return the inverse square root of `matrix`."""
    return _apply_matrix_function(lambda eigenvalues: eigenvalues**-0.5, matrix)


def map_to_tangent_space(whitening: FloatArray, matrices: FloatArray) -> FloatArray:
    """Map (..., d, d) `matrices` to (..., d * (d + 1) / 2) vectors in a tangent space.

    `whitening` is the whitening matrix of the tangent point. A vector's norm is its distance from that point.
    """
    rows, columns = np.triu_indices(len(whitening))
    logarithms = _compute_whitened_logs(whitening, matrices)
    vectors: FloatArray = logarithms[..., rows, columns] * np.where(rows == columns, 1, np.sqrt(2))
    return vectors


def compute_covariance_distances(whitening: FloatArray, matrices: FloatArray) -> FloatArray:
    """Return the Forstner distances of `matrices` from the matrix whose whitening matrix is given."""
    generalised_eigenvalues = np.linalg.eigvalsh(whitening @ matrices @ whitening)
    distances: FloatArray = np.linalg.norm(_compute_clamped_log(generalised_eigenvalues), axis=-1)
    return distances


def compute_intrinsic_mean(matrices: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the weighted Riemannian mean of (n, d, d) `matrices`, by iterated tangent-space averaging."""
    mean: FloatArray = np.average(matrices, axis=0, weights=weights)
    for _ in range(MEAN_ITERATION_COUNT):
        logarithms = _compute_whitened_logs(compute_whitening_matrix(mean), matrices)
        mean_logarithm = np.average(logarithms, axis=0, weights=weights)
        square_root = _apply_matrix_function(np.sqrt, mean)
        mean = square_root @ _apply_matrix_function(np.exp, mean_logarithm) @ square_root
    return mean
