"""A Kalman filter on position and box size, for detectors that return upright full-body boxes.

The scale comes from each box's height instead of from `scene`, and the box size is part of the cost. This
suits the side views of public tracking data, where people at different depths overlap in the image.

Every array of four values holds x and y, in shoulder widths, and then log width and log height.
"""

import math

import numpy as np

from transom.algorithms.interfaces import MotionFilter
from transom.algorithms.registry import Method, Options, Setup
from transom.algorithms.tracking.filters.array_filter import ArrayFilter
from transom.algorithms.tracking.filters.motion_model import ProcessNoise
from transom.algorithms.types import Detections, FloatArray, IndexArray

# Rows of one track's state.
VALUE, VELOCITY, VALUE_VARIANCE, CROSS_COVARIANCE, VELOCITY_VARIANCE = range(5)
# Columns of one track's state.
X, Y, LOG_WIDTH, LOG_HEIGHT = range(4)
POSITION = slice(X, Y + 1)

INITIAL_VELOCITY_STDS = np.array([2.5, 2.5, 0.05, 0.05])
MEASUREMENT_STDS = np.array([0.1, 0.12, 0.12, 0.05])
ACCELERATION_STDS = np.array([1.0, 1.0, 0.03, 0.03])
RANDOM_WALK_STDS = np.array([0.1, 0.1, 0.2, 0.05])
"""Change over 1 s that the velocity does not explain, such as from limb motion and partial occlusion."""
DEGREES_OF_FREEDOM = 4.0
"""Of the Student's t distribution of the errors. Its heavy tails allow for truncated boxes."""
GATE_SHOULDERS = 3.0
"""Maximum horizontal distance between a track and a detection."""
LOG_SIZE_VOLUME = 2.0
"""Added to every cost, to convert a density over position and size to a density over position."""
MIN_BOX_SIDE = 1e-4
"""In image widths."""
MIN_SCORE = 0.05
"""Lower bound of the score that divides a detection's measurement variance."""


class BoxKalmanOptions(Options, frozen=True):
    agility: ProcessNoise = 1.0


class BoxKalmanFilter(ArrayFilter):
    """A `MotionFilter` with four independent axes, each with a 2x2 covariance of value and velocity."""

    def __init__(self, options: BoxKalmanOptions, setup: Setup) -> None:
        self._process_noise = options.agility
        self._states = np.zeros((setup.max_tracks, 5, 4))

    def initiate_tracks(self, slots: IndexArray, detections: Detections) -> None:
        states = np.zeros_like(self._states[slots])
        states[:, VALUE] = _create_measurements(detections)
        states[:, VALUE_VARIANCE] = MEASUREMENT_STDS**2
        states[:, VELOCITY_VARIANCE] = INITIAL_VELOCITY_STDS**2
        states[:, VELOCITY_VARIANCE, Y] *= _compute_vertical_motion_scales(states) ** 2
        self._states[slots] = states

    def predict(self, slots: IndexArray, elapsed_s: float) -> None:
        dt = elapsed_s
        # The prediction of the mean and the covariance is linear in the five rows of the state.
        transition = np.array(
            [
                [1, dt, 0, 0, 0],
                [0, 1, 0, 0, 0],
                [0, 0, 1, 2 * dt, dt * dt],
                [0, 0, 0, 1, dt],
                [0, 0, 0, 0, 1],
            ]
        )
        states = self._states[slots]
        acceleration_variances = (self._process_noise * ACCELERATION_STDS) ** 2
        acceleration_noise = np.outer([0, 0, dt**3 / 3, dt**2 / 2, dt], acceleration_variances)
        process_noise = np.tile(acceleration_noise, (len(slots), 1, 1))
        process_noise[:, :, Y] *= _compute_vertical_motion_scales(states)[:, None] ** 2
        process_noise[:, VALUE_VARIANCE] += RANDOM_WALK_STDS**2 * dt
        self._states[slots] = transition @ states + process_noise

    def compute_costs(self, slots: IndexArray, detections: Detections) -> FloatArray:
        states = self._states[slots]
        shoulder_widths = _estimate_shoulder_widths(states)[:, None]
        horizontal_distances = np.abs(detections.points[:, X] - states[:, VALUE, X, None])
        rows, columns = np.nonzero(horizontal_distances < GATE_SHOULDERS * shoulder_widths)
        errors = _create_measurements(detections)[columns] - states[rows, VALUE]
        errors[:, POSITION] /= shoulder_widths[rows]
        variances = states[rows, VALUE_VARIANCE] + _compute_measurement_variances(detections)[columns]
        error_terms = (DEGREES_OF_FREEDOM + 1) * np.log1p(errors * errors / (DEGREES_OF_FREEDOM * variances))
        axis_costs = error_terms + np.log(math.tau * variances)
        costs = np.full((len(slots), len(detections)), np.inf)
        costs[rows, columns] = axis_costs.sum(axis=1) / 2 + LOG_SIZE_VOLUME
        return costs

    def correct(self, slots: IndexArray, detections: Detections, weights: FloatArray) -> None:
        states = self._states[slots]
        total_weights = weights.sum(axis=1, keepdims=True)
        variances = states[:, VALUE_VARIANCE]
        covariances = states[:, CROSS_COVARIANCE]
        innovations = weights @ _create_measurements(detections) - total_weights * states[:, VALUE]
        mean_noise = weights @ _compute_measurement_variances(detections) / np.maximum(total_weights, 1e-9)
        innovation_variances = variances + mean_noise + 1e-12
        variance_factors = 1 - total_weights * variances / innovation_variances
        states[:, VALUE] += variances / innovation_variances * innovations
        states[:, VELOCITY] += covariances / innovation_variances * innovations
        states[:, VELOCITY_VARIANCE] -= total_weights * covariances**2 / innovation_variances
        states[:, VALUE_VARIANCE] *= variance_factors
        states[:, CROSS_COVARIANCE] *= variance_factors
        self._states[slots] = states

    def get_positions(self, slots: IndexArray) -> FloatArray:
        positions: FloatArray = self._states[slots, VALUE, POSITION]
        return positions


def _create_measurements(detections: Detections) -> FloatArray:
    sizes = np.maximum(detections.boxes[:, 2:] - detections.boxes[:, :2], MIN_BOX_SIDE)
    return np.concatenate([detections.points, np.log(sizes)], axis=1)


def _compute_measurement_variances(detections: Detections) -> FloatArray:
    """Return (n, 4) variances, which are inversely proportional to the detection scores."""
    variances: FloatArray = MEASUREMENT_STDS**2 / np.maximum(detections.scores, MIN_SCORE)[:, None]
    return variances


def _compute_vertical_motion_scales(states: FloatArray) -> FloatArray:
    """Return width / height, at most 1. A tall box implies a side view, with little vertical motion."""
    return np.exp(np.minimum(states[:, VALUE, LOG_WIDTH] - states[:, VALUE, LOG_HEIGHT], 0))


def _estimate_shoulder_widths(states: FloatArray) -> FloatArray:
    """In a side view a body is 4 shoulder widths tall, and a stride adds 15% of that to its width."""
    widths = np.exp(states[:, VALUE, LOG_WIDTH])
    heights = np.exp(states[:, VALUE, LOG_HEIGHT])
    return np.maximum(heights / 4, widths - 0.15 * heights)


METHOD: Method[BoxKalmanOptions, MotionFilter] = Method(
    name="box-kalman",
    role="motion",
    summary="Kalman filter on a box's position and size. For side views, with external detections.",
    source="Kalman 1960; Bewley and others 2016",
    options=BoxKalmanOptions,
    build=BoxKalmanFilter,
)
