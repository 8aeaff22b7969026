"""Smooths a fused track whose points have very different variances."""

import numpy as np

from transom.algorithms.multicamera.observations import TICK_S
from transom.algorithms.types import FloatArray, IndexArray

KERNEL_STD_S = 0.4
HALF_WINDOW_POINTS = 6
RIDGE_FACTOR = 0.01
"""Keeps the slope defined where one point has all the weight."""


def smooth_positions(ticks: IndexArray, positions: FloatArray, variances: FloatArray) -> FloatArray:
    """Return (n, 2) `positions` after local linear regression, weighted by a Gaussian and by 1 / variance."""
    point_count = len(ticks)
    neighbours = np.arange(point_count)[:, None] + np.arange(-HALF_WINDOW_POINTS, HALF_WINDOW_POINTS + 1)
    is_in_range = (neighbours >= 0) & (neighbours < point_count)
    neighbours = neighbours.clip(0, point_count - 1)
    lags_s = (ticks[neighbours] - ticks[:, None]) * TICK_S
    weights = is_in_range * np.exp(-((lags_s / KERNEL_STD_S) ** 2) / 2) / variances[neighbours]
    weights /= weights.sum(axis=1, keepdims=True)
    mean_lags_s = (weights * lags_s).sum(axis=1, keepdims=True)
    centred_lags_s = lags_s - mean_lags_s
    lag_variances = (weights * centred_lags_s**2).sum(axis=1, keepdims=True) + RIDGE_FACTOR * TICK_S**2
    weights *= 1 - mean_lags_s * centred_lags_s / lag_variances
    smoothed_positions: FloatArray = (weights[:, :, None] * positions[neighbours]).sum(axis=1)
    return smoothed_positions
