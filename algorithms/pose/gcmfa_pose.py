"""Multiple-hypothesis pose tracking in the latent space of a coordinated mixture of factor analysers."""

from functools import partial
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.pose.base import (
    POSE,
    POSITION,
    ROOT,
    ROOT_RATE_STDS,
    VELOCITY_SMOOTHING_FACTOR,
    PoseTrackerFactory,
)
from transom.algorithms.pose.factor_mixture import train_mixture
from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.pose.training_data import SAMPLES_PER_S, TrainingData
from transom.algorithms.registry import Method, Options
from transom.algorithms.types import FloatArray

ITERATION_COUNT = 5
NOISE_DECAY_PER_ITERATION = 0.65
ELITE_FRACTION = 0.2
FIT_ERROR_SCALE_M = 0.001
"""The fit error that costs one unit of log likelihood."""
PRIOR_WEIGHT = 0.3
PREDICTION_WEIGHT = 0.15
COST_FORGETTING_FACTOR = 0.7
RESET_COST_MARGIN = 12.0
"""A hypothesis that costs this much more than the best is replaced by the best."""
MIN_LATENT_RATE_STD = 0.1
NEIGHBOUR_COUNT = 5


class GcmfaOptions(Options, frozen=True):
    dimensions: Annotated[int, Meta(ge=2, le=8, description="Number of latent dimensions of a pose.")] = 4
    hypotheses: Annotated[int, Meta(ge=1, le=10, description="Number of pose hypotheses.")] = 4


class GcmfaPoseTracker:
    """A `PoseTracker` that refines each hypothesis by the cross-entropy method."""

    def __init__(
        self, options: GcmfaOptions, training_data: TrainingData, evaluation_count: int, seed: int
    ) -> None:
        self._mixture = train_mixture(training_data.poses, options.dimensions, seed)
        self._rng = np.random.default_rng(seed)
        self._hypothesis_count = options.hypotheses
        self._sample_count = max(evaluation_count // (ITERATION_COUNT * options.hypotheses), 2)
        self._elite_count = max(round(ELITE_FRACTION * self._sample_count), 1)
        self._training_latents = self._mixture.encode_poses(training_data.poses)
        next_latents = self._mixture.encode_poses(training_data.next_poses)
        self._training_rates = (next_latents - self._training_latents) * SAMPLES_PER_S
        latent_rate_std = max(self._training_rates.std(), MIN_LATENT_RATE_STD)
        self._rate_stds = np.append(ROOT_RATE_STDS, np.full(options.dimensions, latent_rate_std))

    def initialize_pose(self, roots: FloatArray, poses: FloatArray) -> None:
        estimates = np.hstack([roots, self._mixture.encode_poses(poses)])
        self._states = np.resize(estimates, (self._hypothesis_count, estimates.shape[1]))
        self._velocities = np.zeros((self._hypothesis_count, 2))
        self._costs = np.zeros(self._hypothesis_count)

    def update(self, silhouette: Silhouette, elapsed_s: float) -> tuple[FloatArray, FloatArray]:
        states, costs = self._refine_states(self._predict_states(elapsed_s), silhouette, elapsed_s)
        measured_velocities = (states - self._states)[:, POSITION] / elapsed_s
        self._velocities += VELOCITY_SMOOTHING_FACTOR * (measured_velocities - self._velocities)
        self._states = states
        self._costs = COST_FORGETTING_FACTOR * self._costs + costs
        best_index = int(self._costs.argmin())
        needs_reset = self._costs > self._costs[best_index] + RESET_COST_MARGIN
        for values in (self._states, self._velocities, self._costs):
            values[needs_reset] = values[best_index]
        best_state = states[best_index].copy()
        return best_state[ROOT], self._mixture.decode_latents(best_state[None, POSE])[0]

    def _predict_states(self, elapsed_s: float) -> FloatArray:
        """Advance the root at constant velocity, and the latents as the nearest training poses moved."""
        squared_distances = np.square(self._states[:, None, POSE] - self._training_latents).sum(axis=2)
        neighbours = np.argsort(squared_distances, axis=1)[:, :NEIGHBOUR_COUNT]
        rates = np.zeros_like(self._states)
        rates[:, POSITION] = self._velocities
        rates[:, POSE] = self._training_rates[neighbours].mean(axis=1)
        return self._states + elapsed_s * rates

    def _refine_states(
        self, predictions: FloatArray, silhouette: Silhouette, elapsed_s: float
    ) -> tuple[FloatArray, FloatArray]:
        """Return each hypothesis's refined state, and the minimum cost of its last samples."""
        stds = self._rate_stds * elapsed_s
        states = predictions
        for noise_scale in NOISE_DECAY_PER_ITERATION ** np.arange(ITERATION_COUNT):
            noise = self._rng.standard_normal((self._hypothesis_count, self._sample_count, len(stds)))
            samples = states[:, None] + noise_scale * stds * noise
            costs = self._compute_costs(samples.reshape(-1, len(stds)), silhouette).reshape(len(samples), -1)
            costs += PREDICTION_WEIGHT * np.square((samples - predictions[:, None]) / stds).sum(axis=2)
            elite_indices = np.argsort(costs, axis=1)[:, : self._elite_count]
            states = np.take_along_axis(samples, elite_indices[..., None], axis=1).mean(axis=1)
        return states, costs.min(axis=1)

    def _compute_costs(self, states: FloatArray, silhouette: Silhouette) -> FloatArray:
        latents = states[:, POSE]
        fit_errors = silhouette.compute_fit_errors(states[:, ROOT], self._mixture.decode_latents(latents))
        return fit_errors / FIT_ERROR_SCALE_M - PRIOR_WEIGHT * self._mixture.compute_log_densities(latents)


METHOD: Method[GcmfaOptions, PoseTrackerFactory] = Method(
    name="gcmfa-pose",
    role="pose",
    summary="Tracks a body's 3D pose in a latent space that it learns from motion capture.",
    source="Li, Tian, Sclaroff and Yang 2010; Yang and Ho, section 3.3",
    options=GcmfaOptions,
    build=lambda options, setup: partial(GcmfaPoseTracker, options),
)
