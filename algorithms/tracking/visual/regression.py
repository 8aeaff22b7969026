"""Regression tracking: a linear map from orientation histograms to affine motion, in the Lie algebra.

The map is trained online, on random perturbations of the current pose.
"""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.hog import compute_cell_histograms, normalise_histograms
from transom.algorithms.features.patch import create_epanechnikov_kernel, normalise_windows
from transom.algorithms.geometry.affine import (
    compute_exponential_map,
    compute_logarithm_map,
    pose_to_state,
    warp_windows,
)
from transom.algorithms.tracking.visual.base import SKEW, VisualTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    ForgettingFactor,
    VisualTrackerOptions,
)
from transom.algorithms.types import FloatArray, Frame

WINDOW_SIZE = (20, 20)
# A motion is the top two rows of a 3x3 matrix: indices 2 and 5 are the translation.
PERTURBATION_STDS = np.array([0.05, 0.05, 0.11, 0.05, 0.05, 0.11])
MOTION_GAINS = np.array([0.2, 0.5, 1, 0.5, 0.2, 1])
"""Fraction of each predicted coordinate that is applied. Translation is the most reliable."""
SKEW_DECAY = 0.9
DESCRIPTOR_GAIN = 1000
"""Raises the descriptors above the noise floor of `normalise_windows`."""
START_SHIFTS = (0, -0.2, 0.2)
"""As fractions of the box size."""
_START_TRANSFORMS = compute_exponential_map([(0, 0, x, 0, 0, y) for x in START_SHIFTS for y in START_SHIFTS])
_CELL_WEIGHTS = create_epanechnikov_kernel((5, 5), 0.6)
"""The corner cells contain mostly background."""


class RegressionOptions(VisualTrackerOptions, frozen=True):
    initial_samples: Annotated[
        int, Meta(ge=20, le=2000, description="Number of training motions in the first frame.")
    ] = 200
    update_samples: Annotated[
        int, Meta(ge=1, le=200, description="Number of training motions in each later frame.")
    ] = 24
    ridge_penalty: Annotated[
        float, Meta(ge=0.001, le=100, description="Regularisation of the ridge regression.")
    ] = 0.15
    forgetting_factor: ForgettingFactor = 0.87
    iterations: Annotated[int, Meta(ge=1, le=20, description="Number of motion estimates in one frame.")] = 4


class RegressionTracker(VisualTracker):
    """The score is the correlation of the descriptor with its running mean."""

    options: RegressionOptions
    SCORE_AT_ZERO_CONFIDENCE = 0.44
    SCORE_AT_FULL_CONFIDENCE = 0.64

    def _initialize_model(self, frame: Frame) -> None:
        self._mean_descriptor = _compute_descriptors(frame, self.pose)[0]
        input_count = len(self._mean_descriptor) + 1
        self._gram_matrix = np.zeros((input_count, input_count))
        self._moment_matrix = np.zeros((input_count, len(PERTURBATION_STDS)))
        self._train_regression(frame, self.options.initial_samples)

    def _locate_target(self, frame: Frame) -> float:
        poses = self.pose @ _START_TRANSFORMS
        for _ in range(self.options.iterations):
            motions = _compute_descriptors(frame, poses) @ self._coefficients + self._intercept
            motions = np.clip(motions, -2 * PERTURBATION_STDS, 2 * PERTURBATION_STDS)
            poses = poses @ compute_exponential_map(MOTION_GAINS * motions)
        descriptors = normalise_windows(DESCRIPTOR_GAIN * _compute_descriptors(frame, poses))
        reference = normalise_windows(DESCRIPTOR_GAIN * self._mean_descriptor[None])[0]
        scores = descriptors @ reference / len(reference)
        self.state = pose_to_state(poses[scores.argmax()])
        self.state[SKEW] *= SKEW_DECAY
        return float(scores.max())

    def _update_model(self, frame: Frame) -> None:
        descriptor = _compute_descriptors(frame, self.pose)[0]
        self._mean_descriptor += (1 - self.options.forgetting_factor) * (descriptor - self._mean_descriptor)
        self._train_regression(frame, self.options.update_samples)

    def _train_regression(self, frame: Frame, sample_count: int) -> None:
        motions = self._rng.standard_normal((sample_count, len(PERTURBATION_STDS))) * PERTURBATION_STDS
        motions *= self._rng.random((sample_count, 1)) ** 0.5
        perturbations = compute_exponential_map(motions)
        inputs = np.column_stack(
            [_compute_descriptors(frame, self.pose @ perturbations), np.ones(sample_count)]
        )
        targets = compute_logarithm_map(np.linalg.inv(perturbations))
        self._gram_matrix = self.options.forgetting_factor * self._gram_matrix + inputs.T @ inputs
        self._moment_matrix = self.options.forgetting_factor * self._moment_matrix + inputs.T @ targets
        ridge = self.options.ridge_penalty * np.eye(len(self._gram_matrix))
        solution = np.linalg.solve(self._gram_matrix + ridge, self._moment_matrix)
        self._coefficients = solution[:-1]
        self._intercept = solution[-1]


def _compute_descriptors(frame: Frame, poses: FloatArray) -> NDArray[Any]:
    """Return the weighted orientation histograms at each pose, as (poses, values)."""
    histograms = compute_cell_histograms(warp_windows(frame.grey, poses, WINDOW_SIZE))
    descriptors: NDArray[Any] = normalise_histograms(histograms, axis=2) * _CELL_WEIGHTS
    return descriptors.reshape(len(histograms), -1)


METHOD = define_visual_method(
    name="regression",
    summary="Regresses the affine motion from orientation histograms. Estimates rotation and shear.",
    source="Tuzel, Porikli and Meer 2008; Porikli and Yilmaz, section 4.3",
    options_class=RegressionOptions,
    tracker_class=RegressionTracker,
    memory_per_target_kib=430,
    working_memory_mb=1.5,
)
