"""Incremental visual tracking: a particle filter on a PCA subspace with a moving mean and forgetting."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.features.patch import normalise_windows
from transom.algorithms.geometry.affine import warp_windows
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    BasisSize,
    ForgettingFactor,
    ParticleCount,
)
from transom.algorithms.tracking.visual.particle_base import MotionNoise, ParticleOptions, ParticleTracker
from transom.algorithms.types import FloatArray, Frame

NOISE_VARIANCE = 0.01


class IvtOptions(ParticleOptions, frozen=True):
    particles: ParticleCount = 250
    basis_size: BasisSize = 16
    batch_size: Annotated[
        int, Meta(ge=1, le=50, description="Number of frames between updates of the subspace.")
    ] = 5
    forgetting_factor: ForgettingFactor = 0.995


class SubspaceTracker(ParticleTracker):
    """The score is the negative reconstruction error of the normalised grey patch."""

    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = -0.9
    SCORE_AT_FULL_CONFIDENCE = -0.4
    MOTION_NOISE = MotionNoise(
        log_scale=0.015, log_aspect_ratio=0.004, rotation_radians=0.1, skew_radians=0.001
    )
    LOG_LIKELIHOOD_PER_SCORE = 150.0

    def _extract_samples(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        """Return one normalised grey patch per pose, as (poses, pixels)."""
        return normalise_windows(warp_windows(frame.grey, poses, self.patch_size))


class IvtTracker(SubspaceTracker):
    """Models the patches with one subspace."""

    options: IvtOptions

    def _initialize_model(self, frame: Frame) -> None:
        self._subspace = Eigenspace.from_samples(
            self._extract_samples(frame, self.pose), self.options.basis_size
        )
        self._pending_samples: list[NDArray[Any]] = []

    def _score_poses(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        samples = self._extract_samples(frame, poses)
        return -self._subspace.compute_reconstruction_errors(samples, NOISE_VARIANCE)

    def _update_model(self, frame: Frame) -> None:
        self._pending_samples.append(self._extract_samples(frame, self.pose))
        if len(self._pending_samples) == self.options.batch_size:
            batch = np.vstack(self._pending_samples)
            self._subspace = self._subspace.add_samples(
                batch, self.options.basis_size, self.options.forgetting_factor
            )
            self._pending_samples.clear()


METHOD = define_visual_method(
    name="ivt",
    summary="Incremental PCA of the target's appearance. Estimates scale and rotation.",
    source="Ross, Lim, Lin and Yang 2008; Yang and Ho, section 2.1",
    options_class=IvtOptions,
    tracker_class=IvtTracker,
    memory_per_target_kib=70,
    working_memory_mb=1.4,
)
