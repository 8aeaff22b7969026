"""A constant-velocity Kalman filter in image coordinates, with noise in shoulder widths."""

import copy
import math
from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from transom.algorithms.interfaces import MotionFilter
from transom.algorithms.registry import Method, Setup
from transom.algorithms.tracking.costs import group_weights_by_row
from transom.algorithms.tracking.filters.motion_model import (
    CHI_SQUARE_GATE,
    INITIAL_VELOCITY_STD,
    MEASURED_VELOCITY_STD,
    KalmanOptions,
)
from transom.algorithms.types import Detections, FloatArray, IndexArray, Point

MEASURED_VELOCITY_VARIANCE = MEASURED_VELOCITY_STD**2
INITIAL_SPEED_ERROR_FRACTION = 0.3
"""Additional standard deviation of a track's first measured velocity, as a fraction of its speed."""


@dataclass(slots=True)
class KalmanState:
    """The mean and covariance of one track.

    The mean is in image widths and the covariance in shoulder widths. The noise is isotropic, so both
    axes have the same 2x2 covariance of position and velocity.

    The updates take the weighted sum of the measurements and their total weight, from 0 to 1. With a total
    weight of 1 they are the standard Kalman update.
    """

    x: float = 0.0
    y: float = 0.0
    velocity_x: float = 0.0
    velocity_y: float = 0.0
    position_variance: float = 0.0
    cross_covariance: float = 0.0
    velocity_variance: float = 0.0

    def predict(self, elapsed_s: float, added_velocity_variance: float) -> None:
        """Advance the state by `elapsed_s`, under white-noise acceleration."""
        self.x += elapsed_s * self.velocity_x
        self.y += elapsed_s * self.velocity_y
        self.position_variance += elapsed_s * (
            2 * self.cross_covariance + elapsed_s * (self.velocity_variance + added_velocity_variance / 3)
        )
        self.cross_covariance += elapsed_s * (self.velocity_variance + added_velocity_variance / 2)
        self.velocity_variance += added_velocity_variance

    def update_position(self, weighted_sum: Point, total_weight: float, noise_variance: float) -> None:
        """Correct the state with measurements of the position."""
        innovation_x = weighted_sum[0] - total_weight * self.x
        innovation_y = weighted_sum[1] - total_weight * self.y
        innovation_variance = self.position_variance + noise_variance
        position_gain = self.position_variance / innovation_variance
        velocity_gain = self.cross_covariance / innovation_variance
        self.x += position_gain * innovation_x
        self.y += position_gain * innovation_y
        self.velocity_x += velocity_gain * innovation_x
        self.velocity_y += velocity_gain * innovation_y
        self.position_variance -= total_weight * position_gain * self.position_variance
        self.velocity_variance -= total_weight * velocity_gain * self.cross_covariance
        self.cross_covariance -= total_weight * position_gain * self.cross_covariance

    def update_velocity(self, weighted_sum: Point, total_weight: float, noise_variance: float) -> None:
        """Correct the state with measurements of the velocity."""
        innovation_x = weighted_sum[0] - total_weight * self.velocity_x
        innovation_y = weighted_sum[1] - total_weight * self.velocity_y
        innovation_variance = self.velocity_variance + noise_variance
        position_gain = self.cross_covariance / innovation_variance
        velocity_gain = self.velocity_variance / innovation_variance
        self.x += position_gain * innovation_x
        self.y += position_gain * innovation_y
        self.velocity_x += velocity_gain * innovation_x
        self.velocity_y += velocity_gain * innovation_y
        self.position_variance -= total_weight * position_gain * self.cross_covariance
        self.velocity_variance -= total_weight * velocity_gain * self.velocity_variance
        self.cross_covariance -= total_weight * velocity_gain * self.cross_covariance


class KalmanFilter:
    """A `MotionFilter` in Python floats.

    Array operations are slower at these sizes: compare `extended-kalman`, which computes the same estimates
    with arrays, in docs/trackers.md.
    """

    def __init__(self, options: KalmanOptions, setup: Setup) -> None:
        self._measurement_variance = options.position_noise**2
        self._process_variance_per_s = options.agility**2
        self._view = setup.view
        self._states = [KalmanState() for _ in range(setup.max_tracks)]

    def initiate_tracks(self, slots: IndexArray, detections: Detections) -> None:
        for index, slot in enumerate(slots.tolist()):
            x, y = detections.points[index].tolist()
            state = KalmanState(x, y, position_variance=self._measurement_variance)
            if detections.velocities is None:
                state.velocity_variance = INITIAL_VELOCITY_STD**2
            else:
                state.velocity_x, state.velocity_y = detections.velocities[index].tolist()
                speed = math.hypot(state.velocity_x, state.velocity_y)
                speed_error = INITIAL_SPEED_ERROR_FRACTION * speed / self._view.lookup_shoulder_width(x, y)
                state.velocity_variance = MEASURED_VELOCITY_VARIANCE + speed_error**2
            self._states[slot] = state

    def predict(self, slots: IndexArray, elapsed_s: float) -> None:
        added_velocity_variance = self._process_variance_per_s * elapsed_s
        for slot in slots.tolist():
            self._states[slot].predict(elapsed_s, added_velocity_variance)

    def compute_costs(self, slots: IndexArray, detections: Detections) -> FloatArray:
        costs = np.full((len(slots), len(detections)), math.inf)
        points = detections.points.tolist()
        velocities = None if detections.velocities is None else detections.velocities.tolist()
        shoulder_widths = [self._view.lookup_shoulder_width(x, y) for x, y in points]
        max_shoulder_width = max(shoulder_widths, default=0.0)
        # A binary search on x limits each track to the detections that can be inside its gate.
        columns_by_x = sorted(range(len(points)), key=points.__getitem__)
        sorted_x = [points[column][0] for column in columns_by_x]
        for row, slot in enumerate(slots.tolist()):
            state = self._states[slot]
            innovation_variance = state.position_variance + self._measurement_variance
            gate_radius = math.sqrt(CHI_SQUARE_GATE * innovation_variance)
            start = bisect_left(sorted_x, state.x - gate_radius * max_shoulder_width)
            stop = bisect_left(sorted_x, state.x + gate_radius * max_shoulder_width)
            position = (state.x, state.y)
            for column in columns_by_x[start:stop]:
                distance = math.dist(points[column], position) / shoulder_widths[column]
                if distance < gate_radius:
                    cost = distance**2 / (2 * innovation_variance) + math.log(math.tau * innovation_variance)
                    if velocities is not None:
                        cost += _compute_velocity_cost(state, velocities[column], shoulder_widths[column])
                    costs[row, column] = cost
        return costs

    def correct(self, slots: IndexArray, detections: Detections, weights: FloatArray) -> None:
        points = detections.points.tolist()
        velocities = None if detections.velocities is None else detections.velocities.tolist()
        slot_by_row = slots.tolist()
        for row, column_weights in group_weights_by_row(weights).items():
            state = self._states[slot_by_row[row]]
            position_sum, total_weight = _sum_weighted(points, column_weights)
            state.update_position(position_sum, total_weight, self._measurement_variance)
            if velocities is not None:
                velocity_sum, total_weight = _sum_weighted(velocities, column_weights)
                state.update_velocity(velocity_sum, total_weight, MEASURED_VELOCITY_VARIANCE)

    def get_positions(self, slots: IndexArray) -> FloatArray:
        coordinates: list[float] = []
        for slot in slots.tolist():
            state = self._states[slot]
            coordinates += (state.x, state.y)
        return np.array(coordinates).reshape(-1, 2)

    def copy_slots(self, slots: IndexArray) -> "KalmanFilter":
        duplicate = copy.copy(self)
        duplicate._states = [replace(self._states[slot]) for slot in slots.tolist()]
        return duplicate


def _compute_velocity_cost(state: KalmanState, velocity: Point, shoulder_width: float) -> float:
    """Return a heavy-tailed cost for the difference between a detection's velocity and the track's."""
    error = math.dist(velocity, (state.velocity_x, state.velocity_y)) / shoulder_width
    return math.log1p(error**2 / (state.velocity_variance + MEASURED_VELOCITY_VARIANCE))


def _sum_weighted(vectors: list[Point], column_weights: list[tuple[int, float]]) -> tuple[Point, float]:
    """Return the weighted sum of `vectors` and the total weight, for (index, weight) pairs."""
    sum_x = 0.0
    sum_y = 0.0
    total_weight = 0.0
    for column, weight in column_weights:
        x, y = vectors[column]
        sum_x += weight * x
        sum_y += weight * y
        total_weight += weight
    return (sum_x, sum_y), total_weight


METHOD: Method[KalmanOptions, MotionFilter] = Method(
    name="kalman",
    role="motion",
    summary="Constant-velocity Kalman filter in image coordinates.",
    source="Kalman 1960; Porikli and Yilmaz, section 4.5",
    options=KalmanOptions,
    build=KalmanFilter,
)
