"""Finds a first pose for a person who has just appeared."""

import numpy as np

from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.types import FloatArray

ELITE_COUNT = 30
SAMPLES_PER_ELITE = 100
ITERATION_COUNT = 4
NOISE_DECAY_PER_ITERATION = 0.45
ROOT_STDS = (0.3, 0.8, 3)
"""Of x and y, in metres, and of the heading, in radians."""


def search_initial_poses(
    silhouette: Silhouette, training_poses: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """Return ELITE_COUNT root transforms and training poses that fit `silhouette`, best first."""
    elite_roots = np.tile([*silhouette.floor_position_m, 0], (ELITE_COUNT, 1))
    for noise_scale in NOISE_DECAY_PER_ITERATION ** np.arange(ITERATION_COUNT):
        roots = np.repeat(elite_roots, SAMPLES_PER_ELITE, axis=0)
        roots += noise_scale * rng.standard_normal(roots.shape) * ROOT_STDS
        poses = training_poses[rng.integers(len(training_poses), size=len(roots))]
        elite_indices = np.argsort(silhouette.compute_fit_errors(roots, poses))[:ELITE_COUNT]
        elite_roots = roots[elite_indices]
    return elite_roots, poses[elite_indices]
