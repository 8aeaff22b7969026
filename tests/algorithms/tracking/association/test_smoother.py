"""The batch smoother of `pmht`, against a forward Kalman filter and a Rauch-Tung-Striebel pass."""

import numpy as np
import pytest

from transom.algorithms.tracking.association import smoother
from transom.algorithms.tracking.filters.motion_model import (
    create_process_covariance,
    create_transition_matrix,
)


def smooth_recursively(times_s, measurements, noise_variances):
    """Return the mean and the variance of the position in each frame."""
    mean = np.zeros((2, 2))
    covariance = np.diag([smoother.OFFSET_STD_SHOULDERS, smoother.DRIFT_STD_SHOULDERS_PER_S]) ** 2
    predictions = []
    estimates = []
    for elapsed_s, measurement, noise_variance in zip(
        np.diff(times_s, prepend=0), measurements, noise_variances, strict=True
    ):
        transition = create_transition_matrix(elapsed_s)
        mean = transition @ mean
        covariance = transition @ covariance @ transition.T
        covariance += smoother.ACCELERATION_VARIANCE_PER_S * create_process_covariance(elapsed_s)
        predictions.append((transition, mean, covariance))
        gain = covariance[:, 0] / (covariance[0, 0] + noise_variance)
        mean = mean + np.outer(gain, measurement - mean[0])
        covariance = covariance - np.outer(gain, covariance[0])
        estimates.append((mean, covariance))
    for index in reversed(range(len(times_s) - 1)):
        transition, predicted_mean, predicted_covariance = predictions[index + 1]
        next_mean, next_covariance = estimates[index + 1]
        mean, covariance = estimates[index]
        gain = covariance @ transition.T @ np.linalg.inv(predicted_covariance)
        estimates[index] = (
            mean + gain @ (next_mean - predicted_mean),
            covariance + gain @ (next_covariance - predicted_covariance) @ gain.T,
        )
    return [(mean[0], covariance[0, 0]) for mean, covariance in estimates]


@pytest.mark.parametrize("seed", range(5))
def test_batch_estimate_equals_recursive_smoother_without_that_frame(seed):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum([0, *rng.uniform(0.03, 0.3, 4)])
    measurements = rng.normal(0, 1, (5, 2))
    noise_variances = rng.uniform(0.05, 2, 5)
    result = smoother.smooth_offsets(
        smoother.compute_prior_covariance(times_s), measurements[None], noise_variances[None]
    )
    for index in range(5):
        other_variances = np.where(np.arange(5) == index, np.inf, noise_variances)
        expected_mean, expected_variance = smooth_recursively(times_s, measurements, other_variances)[index]
        assert result.means[0, index] == pytest.approx(expected_mean)
        assert result.variances[0, index] == pytest.approx(expected_variance)
