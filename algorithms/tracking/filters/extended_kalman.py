"""An extended Kalman filter with constant velocity on the floor and measurements in the image.

Under a tilted or fisheye camera, constant velocity on the floor is not constant velocity in the image. If
`scene` defines no floor mapping, the floor is the image at one scale and the filter is linear.
"""

import math

import numpy as np

from transom.algorithms.geometry.floor import SHOULDER_WIDTH_M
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
from transom.algorithms.types import Detections, FloatArray, IndexArray

POSITION = slice(0, 2)
VELOCITY = slice(2, 4)
IDENTITY = np.eye(2)
FINITE_DIFFERENCE_STEP = 1e-5
"""In image widths."""
NEWTON_ITERATION_COUNT = 2
NEWTON_DAMPING = 1e-5
MAX_NEWTON_STEP = 0.25
"""In image widths. The floor mapping is ill-conditioned near the horizon."""


class ExtendedKalmanFilter(ArrayFilter):
    """A `MotionFilter` whose state is the position and velocity on the floor, in shoulder widths."""

    def __init__(self, options: KalmanOptions, setup: Setup) -> None:
        self._options = options
        self._view = setup.view
        self._means = np.zeros((setup.max_tracks, 4))
        self._covariances = np.zeros((setup.max_tracks, 4, 4))
        self._image_points = np.zeros((setup.max_tracks, 2))
        """Projection of each mean position, in image widths."""
        self._jacobians = np.zeros((setup.max_tracks, 2, 2))
        """Derivative of that projection, in local shoulder widths, with respect to the floor position."""

    def initiate_tracks(self, slots: IndexArray, detections: Detections) -> None:
        positions, floor_jacobians = self._map_to_floor(detections.points)
        if detections.velocities is None:
            velocities = np.zeros_like(positions)
            velocity_std = INITIAL_VELOCITY_STD
        else:
            velocities = _multiply_vectors(floor_jacobians, detections.velocities)
            velocity_std = MEASURED_VELOCITY_STD
        self._means[slots] = np.hstack([positions, velocities])
        self._image_points[slots] = detections.points
        self._update_projections(slots)
        inverses = np.linalg.inv(self._jacobians[slots]).astype(np.float64)
        position_covariances = self._options.position_noise**2 * inverses @ _transpose_matrices(inverses)
        self._covariances[slots] = np.diag([0, 0, velocity_std**2, velocity_std**2])
        self._covariances[slots, POSITION, POSITION] = position_covariances

    def predict(self, slots: IndexArray, elapsed_s: float) -> None:
        transition = np.kron(create_transition_matrix(elapsed_s), IDENTITY)
        process_noise = self._options.agility**2 * np.kron(create_process_covariance(elapsed_s), IDENTITY)
        self._means[slots] = self._means[slots] @ transition.T
        self._covariances[slots] = transition @ self._covariances[slots] @ transition.T + process_noise
        self._update_projections(slots)

    def compute_costs(self, slots: IndexArray, detections: Detections) -> FloatArray:
        covariances = self._compute_innovation_covariances(slots, POSITION, self._options.position_noise)
        offsets = detections.points - self._image_points[slots, None]
        innovations = offsets / self._compute_shoulder_widths(slots)[:, None]
        squared_distances = ((innovations @ np.linalg.inv(covariances)) * innovations).sum(axis=2)
        log_normalisers = np.log(math.tau * np.sqrt(np.linalg.det(covariances)))[:, None]
        return np.where(squared_distances < CHI_SQUARE_GATE, squared_distances / 2 + log_normalisers, np.inf)

    def correct(self, slots: IndexArray, detections: Detections, weights: FloatArray) -> None:
        total_weights = weights.sum(axis=1, keepdims=True)
        shoulder_widths = self._compute_shoulder_widths(slots)
        # Linearised about the prediction, the measurement is `jacobian @ position` plus a constant.
        offsets = (weights @ detections.points - total_weights * self._image_points[slots]) / shoulder_widths
        predictions = _multiply_vectors(self._jacobians[slots], self._means[slots, POSITION])
        position_sums = offsets + total_weights * predictions
        self._update_states(slots, POSITION, position_sums, total_weights, self._options.position_noise)
        if detections.velocities is not None:
            velocity_sums = weights @ detections.velocities / shoulder_widths
            self._update_states(slots, VELOCITY, velocity_sums, total_weights, MEASURED_VELOCITY_STD)
        covariances = self._covariances[slots]
        self._covariances[slots] = (covariances + _transpose_matrices(covariances)) / 2
        self._update_projections(slots)

    def get_positions(self, slots: IndexArray) -> FloatArray:
        positions: FloatArray = self._image_points[slots]
        return positions

    def _update_states(
        self,
        slots: IndexArray,
        measured_part: slice,
        weighted_sums: FloatArray,
        total_weights: FloatArray,
        noise_std: float,
    ) -> None:
        """Apply the Kalman update for measurements of `measured_part`, which is POSITION or VELOCITY."""
        jacobians = self._jacobians[slots]
        cross_covariances = self._covariances[slots][:, :, measured_part] @ _transpose_matrices(jacobians)
        innovation_covariances = self._compute_innovation_covariances(slots, measured_part, noise_std)
        gains = cross_covariances @ np.linalg.inv(innovation_covariances)
        predictions = _multiply_vectors(jacobians, self._means[slots, measured_part])
        self._means[slots] += _multiply_vectors(gains, weighted_sums - total_weights * predictions)
        self._covariances[slots] -= total_weights[:, None] * gains @ _transpose_matrices(cross_covariances)

    def _compute_innovation_covariances(
        self, slots: IndexArray, measured_part: slice, noise_std: float
    ) -> FloatArray:
        jacobians = self._jacobians[slots]
        covariances = self._covariances[slots, measured_part, measured_part]
        projected: FloatArray = jacobians @ covariances @ _transpose_matrices(jacobians)
        return projected + noise_std**2 * IDENTITY

    def _compute_shoulder_widths(self, slots: IndexArray) -> FloatArray:
        return self._view.compute_shoulder_widths(self._image_points[slots])[:, None]

    def _map_to_floor(self, image_points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (n, 2) floor positions of `image_points` and the (n, 2, 2) Jacobians of the mapping."""
        offsets = ((0, 0), (FINITE_DIFFERENCE_STEP, 0), (0, FINITE_DIFFERENCE_STEP))
        sample_points = (image_points[:, None] + offsets).reshape(-1, 2)
        if self._view.floor:
            positions = self._view.floor.map_to_floor(sample_points) / SHOULDER_WIDTH_M
        else:
            positions = sample_points / self._view.centre_shoulder_width
        positions = positions.reshape(-1, 3, 2)
        jacobians = _transpose_matrices(positions[:, 1:] - positions[:, :1]) / FINITE_DIFFERENCE_STEP
        return positions[:, 0], jacobians

    def _update_projections(self, slots: IndexArray) -> None:
        """Invert the floor mapping by Newton's method, starting from the previous image points."""
        image_points = self._image_points[slots]
        for _ in range(NEWTON_ITERATION_COUNT):
            positions, floor_jacobians = self._map_to_floor(image_points)
            transposes = _transpose_matrices(floor_jacobians)
            normal_matrices = transposes @ floor_jacobians + NEWTON_DAMPING * IDENTITY
            inverses = np.linalg.solve(normal_matrices, transposes).astype(np.float64)
            steps = _multiply_vectors(inverses, self._means[slots, POSITION] - positions)
            image_points += np.clip(steps, -MAX_NEWTON_STEP, MAX_NEWTON_STEP)
        self._image_points[slots] = image_points
        self._jacobians[slots] = inverses / self._compute_shoulder_widths(slots)[:, None]


def _transpose_matrices(matrices: FloatArray) -> FloatArray:
    return matrices.swapaxes(1, 2)


def _multiply_vectors(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    """Return `matrices[i] @ vectors[i]` for each `i`."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


METHOD: Method[KalmanOptions, MotionFilter] = Method(
    name="extended-kalman",
    role="motion",
    summary="Constant velocity on the floor, measured through the lens. For tilted and fisheye cameras.",
    source="Porikli and Yilmaz, section 4.5",
    options=KalmanOptions,
    build=ExtendedKalmanFilter,
)
