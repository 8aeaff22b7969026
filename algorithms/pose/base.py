"""The interface of the pose trackers."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.pose.training_data import TrainingData
from transom.algorithms.types import FloatArray

# A tracker's state vector is the root transform followed by the pose, or by its latent coordinates.
POSITION = slice(0, 2)
ROOT = slice(0, 3)
POSE = slice(3, None)

ROOT_RATE_STDS = np.array([0.9, 0.9, 1.2])
"""Process noise of x, y and heading, in metres and radians per second."""
VELOCITY_SMOOTHING_FACTOR = 0.3


class PoseTracker(Protocol):
    """Tracks one body. The module `body` defines root transforms and poses."""

    def initialize_pose(self, roots: FloatArray, poses: FloatArray, /) -> None:
        """Start from one or more estimates, sorted best first."""

    def update(self, silhouette: Silhouette, elapsed_s: float, /) -> tuple[FloatArray, FloatArray]:
        """Return the root transform and the pose that fit `silhouette`. `elapsed_s` must be positive."""


PoseTrackerFactory = Callable[[TrainingData, int, int], PoseTracker]
"""Takes the training data, the number of poses to evaluate per frame, and a random seed."""
