"""Compares the scalar Kalman filter with the textbook matrix form."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.scripted_detector import make_detections
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.filters.kalman import KalmanState

POSITION_OBSERVATION = np.eye(4)[:2]
VELOCITY_OBSERVATION = np.eye(4)[2:]


def convert_to_matrices(state):
    mean = np.array([state.x, state.y, state.velocity_x, state.velocity_y])
    axis_covariance = [
        [state.position_variance, state.cross_covariance],
        [state.cross_covariance, state.velocity_variance],
    ]
    return mean, np.kron(axis_covariance, np.eye(2))


def assert_state_equals(state, expected_mean, expected_covariance):
    mean, covariance = convert_to_matrices(state)
    assert mean == pytest.approx(expected_mean, abs=1e-12)
    assert covariance == pytest.approx(expected_covariance, abs=1e-12)


@pytest.fixture
def state():
    return KalmanState(
        0.3, 0.6, 0.2, -0.1, position_variance=0.5, cross_covariance=0.4, velocity_variance=2.0
    )


@pytest.mark.parametrize("dt", [0.0, 0.07, 1.5])
def test_predict_matches_matrix_form(state, dt):
    spectral_density = 4.0
    mean, covariance = convert_to_matrices(state)
    transition = np.kron([[1, dt], [0, 1]], np.eye(2))
    process_noise = spectral_density * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2))
    state.predict(dt, spectral_density * dt)
    assert_state_equals(state, transition @ mean, transition @ covariance @ transition.T + process_noise)


@pytest.mark.parametrize("weight", [1.0, 0.4, 0.0])
@pytest.mark.parametrize(
    ("update", "observation"),
    [
        (KalmanState.update_position, POSITION_OBSERVATION),
        (KalmanState.update_velocity, VELOCITY_OBSERVATION),
    ],
)
def test_update_matches_matrix_form(state, update, observation, weight):
    measurement = np.array([0.45, 0.5])
    noise_variance = 0.3
    mean, covariance = convert_to_matrices(state)
    innovation_covariance = observation @ covariance @ observation.T + noise_variance * np.eye(2)
    gain = covariance @ observation.T @ np.linalg.inv(innovation_covariance)
    update(state, tuple(weight * measurement), weight, noise_variance)
    assert_state_equals(
        state,
        mean + weight * gain @ (measurement - observation @ mean),
        covariance - weight * gain @ observation @ covariance,
    )


def test_costs_equal_gaussian_negative_log_likelihood_inside_gate():
    rng = np.random.default_rng(0)
    track_points = rng.random((10, 2))
    detection_points = rng.random((40, 2))
    slots = np.arange(10)
    motion = choose_method("motion", "kalman", position_noise=0.5).build(Setup(View((100, 100), 0.1), 10))
    motion.initiate_tracks(slots, make_detections(track_points))
    variance = 2 * 0.5**2
    squared_distances = np.square((track_points[:, None] - detection_points) / 0.1).sum(axis=2) / variance
    expected = np.where(squared_distances < 14, squared_distances / 2 + np.log(2 * np.pi * variance), np.inf)
    assert motion.compute_costs(slots, make_detections(detection_points)) == pytest.approx(expected)


def test_costs_prefer_detection_with_matching_velocity():
    slots = np.array([0])
    motion = choose_method("motion", "kalman").build(Setup(View((100, 100), 0.1), 1))
    motion.initiate_tracks(slots, replace(make_detections([(0.5, 0.5)]), velocities=np.array([[0.3, 0.0]])))
    candidates = replace(make_detections([(0.5, 0.5)] * 2), velocities=np.array([[0.3, 0.0], [-0.3, 0.0]]))
    same_direction_cost, opposite_direction_cost = motion.compute_costs(slots, candidates)[0]
    assert same_direction_cost < opposite_direction_cost
