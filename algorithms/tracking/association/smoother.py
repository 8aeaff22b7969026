"""A fixed-interval Kalman smoother for a short batch, computed as one linear solve for each track.

The state is a track's deviation from its predicted trajectory, in shoulder widths, under white-noise
acceleration. Both axes have the same covariance.
"""

from typing import NamedTuple

import numpy as np

from transom.algorithms.types import FloatArray

OFFSET_STD_SHOULDERS = 0.3
DRIFT_STD_SHOULDERS_PER_S = 2.0
ACCELERATION_VARIANCE_PER_S = 4.0


class SmoothedOffsets(NamedTuple):
    means: FloatArray
    """(tracks, frames, 2)."""
    variances: FloatArray
    """(tracks, frames), for each axis."""


def compute_prior_covariance(times_s: FloatArray) -> FloatArray:
    """Return the (frames, frames) covariance of the deviations at `times_s`, which start at 0."""
    first_s = np.minimum.outer(times_s, times_s)
    last_s = np.maximum.outer(times_s, times_s)
    covariance: FloatArray = (
        OFFSET_STD_SHOULDERS**2
        + DRIFT_STD_SHOULDERS_PER_S**2 * first_s * last_s
        + ACCELERATION_VARIANCE_PER_S * first_s**2 * (last_s / 2 - first_s / 6)
    )
    return covariance


def smooth_offsets(
    prior_covariance: FloatArray, measurements: FloatArray, noise_variances: FloatArray
) -> SmoothedOffsets:
    """Estimate each frame's deviation from the measurements of all the other frames.

    Args:
        prior_covariance: From `compute_prior_covariance`.
        measurements: (tracks, frames, 2).
        noise_variances: (tracks, frames), finite.
    """
    precisions = np.linalg.inv(prior_covariance + noise_variances[:, :, None] * np.eye(len(prior_covariance)))
    innovation_variances = 1 / precisions.diagonal(axis1=1, axis2=2)
    means = measurements - innovation_variances[:, :, None] * (precisions @ measurements)
    return SmoothedOffsets(means, innovation_variances - noise_variances)
