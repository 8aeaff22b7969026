"""The options that several visual trackers share. Each tracker's module sets its own defaults."""

from typing import Annotated

import msgspec
from msgspec import Meta

from transom.algorithms.registry import Options

SearchRadius = Annotated[
    float,
    Meta(
        ge=0.1, le=1.5, description="Largest displacement between frames, as a fraction of the target's size."
    ),
]
LearningRate = Annotated[
    float, Meta(ge=0, le=0.9, description="Weight of each new frame in the appearance model.")
]
ForgettingFactor = Annotated[
    float, Meta(ge=0.1, le=1, description="Weight that the earlier samples keep at each update of the model.")
]
BasisSize = Annotated[int, Meta(ge=1, le=64, description="Maximum number of eigenvectors in a subspace.")]
ParticleCount = Annotated[int, Meta(ge=10, le=2000, description="Number of particles.")]
PositionNoise = Annotated[
    float,
    Meta(
        ge=0.01,
        le=1,
        description="Standard deviation of a particle's step, as a fraction of the target's size.",
    ),
]
ControlPointCount = Annotated[int, Meta(ge=6, le=64, description="Number of control points of the contour.")]

MEMORY_EXPONENTS = {
    "basis_size": 1,
    "batch_size": 1,
    "bins": 1,
    "blocks": 1,
    "control_points": 2,
    "features": 1,
    "initial_samples": 1,
    "negative_radius": 2,
    "negative_samples": 1,
    "particles": 1,
    "scales": 2,
    "search_radius": 2,
    "selected_features": 1,
    "strips": 1,
    "subspaces": 1,
    "update_samples": 1,
}
"""A tracker's memory grows at most with this power of the option."""


class VisualTrackerOptions(Options, frozen=True):
    pool: Annotated[int, Meta(ge=1, le=128, description="Maximum number of targets at one time.")] = 8
    seed: Annotated[int, Meta(ge=0, le=2**31, description="Random seed, for the methods that sample.")] = 0


def compute_memory_factor(options: VisualTrackerOptions) -> float:
    """Return an upper bound of a tracker's memory with `options`, relative to that with the defaults."""
    factor = 1.0
    for field in msgspec.structs.fields(options):
        if field.name in MEMORY_EXPONENTS:
            factor *= max(getattr(options, field.name) / field.default, 1) ** MEMORY_EXPONENTS[field.name]
    return factor
