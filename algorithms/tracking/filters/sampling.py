"""Weighting and resampling for particle filters. The last axis of every array is the particle."""

import numpy as np

from transom.algorithms.types import FloatArray, IndexArray


def compute_softmax(log_weights: FloatArray) -> FloatArray:
    """Convert log weights to weights that sum to 1 along the last axis."""
    weights: FloatArray = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def resample_systematic(weights: FloatArray, rng: np.random.Generator) -> IndexArray:
    """Return the indices of the resampled particles, in the shape of `weights`.

    The weights need not sum to 1. Each particle's number of copies is within 1 of its expected number.
    """
    particle_count = weights.shape[-1]
    cumulative_weights = np.cumsum(weights, axis=-1)
    offsets = rng.random((*weights.shape[:-1], 1))
    cumulative_counts = np.ceil(cumulative_weights / cumulative_weights[..., -1:] * particle_count - offsets)
    copy_counts = np.diff(cumulative_counts.astype(np.intp), axis=-1, prepend=0)
    indices: IndexArray = np.repeat(np.arange(weights.size) % particle_count, copy_counts.ravel())
    return indices.reshape(weights.shape)
