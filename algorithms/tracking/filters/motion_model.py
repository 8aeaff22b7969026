"""The constant-velocity model and the options that the motion filters share.

Distances are in shoulder widths.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.registry import Options
from transom.algorithms.types import FloatArray

CHI_SQUARE_GATE = 14.0
"""Squared Mahalanobis distance in two dimensions that 0.1% of true pairs exceed."""
INITIAL_VELOCITY_STD = 3.0
"""Prior for an unmeasured velocity, in shoulder widths per second. It is about walking speed."""
MEASURED_VELOCITY_STD = 0.9
"""Noise of a detection's velocity, in shoulder widths per second, from `centre-net` in simulation."""

ProcessNoise = Annotated[
    float,
    Meta(
        gt=0,
        le=100,
        description="Process noise: the change of velocity over 1 s, in shoulder widths per second.",
    ),
]
PositionNoise = Annotated[
    float,
    Meta(gt=0, le=5, description="Standard deviation of a detection's position, in shoulder widths."),
]


class KalmanOptions(Options, frozen=True):
    position_noise: PositionNoise = 0.25
    agility: ProcessNoise = 2.0


def create_transition_matrix(elapsed_s: float) -> FloatArray:
    """Return the (2, 2) matrix that advances the position and velocity of one axis by `elapsed_s`."""
    return np.array([[1, elapsed_s], [0, 1]])


def create_process_covariance(elapsed_s: float) -> FloatArray:
    """Return the (2, 2) covariance that unit white-noise acceleration adds to one axis in `elapsed_s`."""
    return np.array([[elapsed_s**3 / 3, elapsed_s**2 / 2], [elapsed_s**2 / 2, elapsed_s]])
