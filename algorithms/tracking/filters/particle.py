"""A bootstrap particle filter on position and velocity, whose model includes abrupt stops and turns."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.interfaces import MotionFilter
from transom.algorithms.registry import Method, Setup
from transom.algorithms.tracking.filters.array_filter import ArrayFilter
from transom.algorithms.tracking.filters.motion_model import (
    CHI_SQUARE_GATE,
    INITIAL_VELOCITY_STD,
    MEASURED_VELOCITY_STD,
    KalmanOptions,
    create_process_covariance,
    create_transition_matrix,
)
from transom.algorithms.tracking.filters.sampling import resample_systematic
from transom.algorithms.types import BoolArray, Detections, FloatArray, IndexArray

POSITION = 0
VELOCITY = 1
MAX_PAIRS_PER_TRACK = 4
"""Number of detections that each track evaluates. It bounds the CPU time in a crowd."""
GATE_LIKELIHOOD = math.exp(-CHI_SQUARE_GATE / 2) / 10
"""A pair whose mean likelihood is not above this is outside the gate."""
LIKELIHOOD_FLOOR = 1e-300
"""Prevents a division by zero when every likelihood underflows."""
PARTICLE_BYTES = 32


class ParticleOptions(KalmanOptions, frozen=True):
    particles: Annotated[int, Meta(ge=16, le=10_000, description="Number of particles per track.")] = 200
    swerves_per_s: Annotated[
        float, Meta(ge=0, le=10, description="Rate of abrupt velocity changes, per second.")
    ] = 0.2


class ParticleFilter(ArrayFilter):
    """A `MotionFilter` that resamples on every update, so that its particles have equal weights."""

    def __init__(self, options: ParticleOptions, setup: Setup) -> None:
        self._options = options
        self._view = setup.view
        self._rng = np.random.default_rng(0)
        self._particles = np.zeros((setup.max_tracks, 2, 2, options.particles))
        """In image widths. The axes are slot, x or y, POSITION or VELOCITY, and particle."""

    def initiate_tracks(self, slots: IndexArray, detections: Detections) -> None:
        if detections.velocities is None:
            velocities = np.zeros_like(detections.points)
            velocity_std = INITIAL_VELOCITY_STD
        else:
            velocities = detections.velocities
            velocity_std = MEASURED_VELOCITY_STD
        means = np.stack([detections.points, velocities], axis=2)[..., None]
        stds = [[self._options.position_noise], [velocity_std]]
        self._particles[slots] = means + self._sample_noise(detections.points) * stds

    def predict(self, slots: IndexArray, elapsed_s: float) -> None:
        if elapsed_s <= 0:
            return
        particles = self._particles[slots]
        noise = self._sample_noise(self.get_positions(slots))
        reset_probability = self._options.swerves_per_s * elapsed_s
        is_reset = self._rng.random((len(slots), 1, self._options.particles)) < reset_probability
        new_velocities = INITIAL_VELOCITY_STD * noise[:, :, VELOCITY]
        particles[:, :, VELOCITY] = np.where(is_reset, new_velocities, particles[:, :, VELOCITY])
        noise_factor = self._options.agility * np.linalg.cholesky(create_process_covariance(elapsed_s))
        self._particles[slots] = create_transition_matrix(elapsed_s) @ particles + noise_factor @ noise

    def compute_costs(self, slots: IndexArray, detections: Detections) -> FloatArray:
        distances = np.linalg.norm(detections.points - self.get_positions(slots)[:, None], axis=2)
        rows, columns = np.nonzero(_mark_smallest_per_row(distances))
        likelihoods = self._compute_position_likelihoods(slots[rows], detections.points[columns]).mean(axis=1)
        is_in_gate = likelihoods > GATE_LIKELIHOOD
        normaliser = math.tau * self._options.position_noise**2
        costs = np.full(distances.shape, np.inf)
        costs[rows[is_in_gate], columns[is_in_gate]] = np.log(normaliser / likelihoods[is_in_gate])
        return costs

    def correct(self, slots: IndexArray, detections: Detections, weights: FloatArray) -> None:
        rows, columns = np.nonzero((weights > 0) & _mark_smallest_per_row(-weights))
        points = detections.points[columns]
        likelihoods = self._compute_position_likelihoods(slots[rows], points) + LIKELIHOOD_FLOOR
        if detections.velocities is not None:
            errors = self._particles[slots[rows], :, VELOCITY] - detections.velocities[columns, :, None]
            likelihoods *= self._compute_likelihoods(errors, points, MEASURED_VELOCITY_STD)
            likelihoods += LIKELIHOOD_FLOOR
        # The posterior is a mixture: one component per detection, and the prior for a missed detection.
        miss_probabilities = np.maximum(1 - weights.sum(axis=1, keepdims=True), 0)
        posteriors = np.tile(miss_probabilities, self._options.particles)
        component_scales = weights[rows, columns] / likelihoods.mean(axis=1)
        np.add.at(posteriors, rows, likelihoods * component_scales[:, None])
        indices = resample_systematic(posteriors, self._rng)[:, None, None]
        self._particles[slots] = np.take_along_axis(self._particles[slots], indices, axis=3)

    def get_positions(self, slots: IndexArray) -> FloatArray:
        positions: FloatArray = self._particles[slots, :, POSITION].mean(axis=2)
        return positions

    def _sample_noise(self, points: FloatArray) -> FloatArray:
        """Return one track's worth of Gaussian noise per point, with a std of the local shoulder width."""
        shoulder_widths = self._view.compute_shoulder_widths(points)[:, None, None, None]
        return shoulder_widths * self._rng.standard_normal((len(points), *self._particles.shape[1:]))

    def _compute_position_likelihoods(self, slots: IndexArray, points: FloatArray) -> FloatArray:
        errors = self._particles[slots, :, POSITION] - points[:, :, None]
        return self._compute_likelihoods(errors, points, self._options.position_noise)

    def _compute_likelihoods(self, errors: FloatArray, points: FloatArray, noise_std: float) -> FloatArray:
        """Return (pairs, particles) Gaussian likelihoods, scaled to 1 for an error of zero.

        Args:
            errors: (pairs, 2, particles), in image widths.
            points: (pairs, 2) positions of the detections.
            noise_std: In shoulder widths at `points`.
        """
        stds = noise_std * self._view.compute_shoulder_widths(points)[:, None]
        likelihoods: FloatArray = np.exp((errors * errors).sum(axis=1) / (-2 * stds**2))
        return likelihoods


def _mark_smallest_per_row(values: FloatArray) -> BoolArray:
    """Return a mask of the MAX_PAIRS_PER_TRACK smallest values of each row."""
    mask = np.zeros(values.shape, dtype=np.bool_)
    columns = np.argsort(values, axis=1, kind="stable")[:, :MAX_PAIRS_PER_TRACK]
    np.put_along_axis(mask, columns, True, axis=1)
    return mask


def _estimate_memory_mb(options: ParticleOptions, setup: Setup) -> float:
    """Count the particle array and four temporary arrays of its size."""
    return 5 * setup.max_tracks * options.particles * PARTICLE_BYTES / 2**20


METHOD: Method[ParticleOptions, MotionFilter] = Method(
    name="particle",
    role="motion",
    summary="Particle filter whose motion model includes abrupt stops and turns.",
    source="Gordon, Salmond and Smith 1993; Porikli and Yilmaz, section 4.6",
    options=ParticleOptions,
    build=ParticleFilter,
    estimate_memory_mb=_estimate_memory_mb,
)
