"""The baseline pose tracker: an annealed particle filter on the full pose."""

import numpy as np

from transom.algorithms.pose.base import (
    POSE,
    POSITION,
    ROOT,
    ROOT_RATE_STDS,
    VELOCITY_SMOOTHING_FACTOR,
    PoseTrackerFactory,
)
from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.pose.training_data import SAMPLES_PER_S, TrainingData
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.filters.sampling import compute_softmax, resample_systematic
from transom.algorithms.types import FloatArray

LAYER_COUNT = 5
NOISE_DECAY_PER_LAYER = 0.7
SURVIVAL_RATE = 0.3
"""Target for the effective sample size, as a fraction of the particle count."""
INVERSE_TEMPERATURES = np.geomspace(10, 10_000, 40)[:, None]
"""Per metre of fit error."""


class AnnealedPoseTracker:
    """A `PoseTracker` that learns only the range and the rate of change of each pose value."""

    def __init__(self, training_data: TrainingData, evaluation_count: int, seed: int) -> None:
        self._particle_count = evaluation_count // LAYER_COUNT
        self._rng = np.random.default_rng(seed)
        pose_rate_stds = (training_data.next_poses - training_data.poses).std(axis=0) * SAMPLES_PER_S
        self._rate_stds = np.append(ROOT_RATE_STDS, pose_rate_stds)
        self._min_pose = training_data.poses.min(axis=0)
        self._max_pose = training_data.poses.max(axis=0)

    def initialize_pose(self, roots: FloatArray, poses: FloatArray) -> None:
        self._particles = np.resize(np.hstack([roots, poses]), (self._particle_count, len(self._rate_stds)))
        self._position = roots[0, POSITION]
        self._velocity = np.zeros(2)

    def update(self, silhouette: Silhouette, elapsed_s: float) -> tuple[FloatArray, FloatArray]:
        particles = self._particles
        particles[:, POSITION] += self._velocity * elapsed_s
        for layer in range(LAYER_COUNT):
            noise = self._rng.standard_normal(particles.shape) * self._rate_stds * elapsed_s
            particles = particles + noise * NOISE_DECAY_PER_LAYER**layer
            particles[:, POSE] = np.clip(particles[:, POSE], self._min_pose, self._max_pose)
            weights = _compute_weights(silhouette.compute_fit_errors(particles[:, ROOT], particles[:, POSE]))
            mean = weights @ particles
            particles = particles[resample_systematic(weights, self._rng)]
        measured_velocity = (mean[POSITION] - self._position) / elapsed_s
        self._velocity += VELOCITY_SMOOTHING_FACTOR * (measured_velocity - self._velocity)
        self._particles = particles
        self._position = mean[POSITION]
        return mean[ROOT], mean[POSE]


def _compute_weights(fit_errors: FloatArray) -> FloatArray:
    """Return the particle weights at the temperature whose survival rate is nearest to SURVIVAL_RATE."""
    weights_by_temperature = compute_softmax(-INVERSE_TEMPERATURES * fit_errors)
    effective_sizes = 1 / np.square(weights_by_temperature).sum(axis=1)
    best_index = np.abs(effective_sizes - SURVIVAL_RATE * len(fit_errors)).argmin()
    weights: FloatArray = weights_by_temperature[best_index]
    return weights


METHOD: Method[Options, PoseTrackerFactory] = Method(
    name="annealed",
    role="pose",
    summary="Annealed particle filter on the full pose. The baseline for `gcmfa-pose`.",
    source="Deutscher, Blake and Reid 2000",
    options=Options,
    build=lambda options, setup: AnnealedPoseTracker,
)
