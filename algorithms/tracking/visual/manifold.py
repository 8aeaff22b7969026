"""A particle filter on an appearance manifold: several subspaces, with learned transition probabilities."""

from typing import Annotated, Any

from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.manifold import AppearanceManifold
from transom.algorithms.tracking.visual.ivt import SubspaceTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    BasisSize,
)
from transom.algorithms.tracking.visual.particle_base import ParticleOptions
from transom.algorithms.types import FloatArray, Frame

ERROR_SCALE = 0.08


class ManifoldOptions(ParticleOptions, frozen=True):
    subspaces: Annotated[int, Meta(ge=1, le=16, description="Maximum number of subspaces.")] = 4
    basis_size: BasisSize = 8


class ManifoldTracker(SubspaceTracker):
    """Models the patches with a manifold instead of one subspace."""

    options: ManifoldOptions

    def _initialize_model(self, frame: Frame) -> None:
        first_sample = self._extract_samples(frame, self.pose)[0]
        self._manifold = AppearanceManifold(
            first_sample, self.options.subspaces, self.options.basis_size, ERROR_SCALE
        )

    def _score_poses(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        samples = self._extract_samples(frame, poses)
        distances, _ = self._manifold.compute_distances(samples, self._manifold.subspace_probabilities)
        return -distances

    def _update_model(self, frame: Frame) -> None:
        self._manifold.add_sample(self._extract_samples(frame, self.pose)[0])


METHOD = define_visual_method(
    name="manifold",
    summary="One subspace per appearance of the target, so it recognises an early appearance much later.",
    source="Lee and Kriegman 2005; Yang and Ho, sections 2.1 and 2.2",
    options_class=ManifoldOptions,
    tracker_class=ManifoldTracker,
    memory_per_target_kib=120,
    working_memory_mb=1.2,
)
