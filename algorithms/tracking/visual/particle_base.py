"""Base class of the visual trackers that use a particle filter over the affine state."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Box, states_to_poses
from transom.algorithms.tracking.filters.sampling import compute_softmax, resample_systematic
from transom.algorithms.tracking.visual.base import LOG_HEIGHT, LOG_SIZE, LOG_WIDTH, VisualTracker
from transom.algorithms.tracking.visual.options import ParticleCount, PositionNoise, VisualTrackerOptions
from transom.algorithms.types import FloatArray, Frame

ANNEALING_NOISE_SCALES = (1, 0.35)
"""Each frame has one sampling pass per value. The second, narrower pass refines the estimate."""


class ParticleOptions(VisualTrackerOptions, frozen=True):
    particles: ParticleCount = 200
    position_noise: PositionNoise = 0.1


class MotionNoise(NamedTuple):
    """Standard deviations of the change per frame of the state other than its position."""

    log_scale: float
    log_aspect_ratio: float = 0.0
    rotation_radians: float = 0.0
    skew_radians: float = 0.0


class ParticleTracker(VisualTracker):
    """A subclass supplies the appearance model, through `_score_poses`."""

    options: ParticleOptions
    MOTION_NOISE: ClassVar[MotionNoise]
    LOG_LIKELIHOOD_PER_SCORE: ClassVar[float]

    @abstractmethod
    def _score_poses(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        """Return the match score of each of the (n, 3, 3) `poses`."""

    def initialize_target(self, frame: Frame, box: Box) -> None:
        self._particle_offsets = np.zeros((self.options.particles, 6))
        """Relative to `state`."""
        super().initialize_target(frame, box)

    def _locate_target(self, frame: Frame) -> float:
        noise = self.MOTION_NOISE
        position_std = self.options.position_noise * np.exp(self.state[LOG_SIZE].mean())
        stds = (
            position_std,
            position_std,
            noise.log_scale,
            noise.log_aspect_ratio,
            noise.rotation_radians,
            noise.skew_radians,
        )
        particles = self.state + self._particle_offsets
        for noise_scale in ANNEALING_NOISE_SCALES:
            perturbations = self._rng.standard_normal(particles.shape) * stds * noise_scale
            perturbations[:, LOG_HEIGHT] += perturbations[:, LOG_WIDTH]
            particles += perturbations
            scores = self._score_poses(frame, states_to_poses(particles))
            weights = compute_softmax(self.LOG_LIKELIHOOD_PER_SCORE * scores.astype(np.float64))
            self.state = weights @ particles
            particles = particles[resample_systematic(weights, self._rng)]
        self._particle_offsets = particles - self.state
        return float(scores.max())
