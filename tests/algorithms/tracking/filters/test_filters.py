import numpy as np
import pytest

from tests.support.scripted_detector import make_detections
from tests.support.seeds import for_each_seed
from transom.algorithms.geometry.floor import MountedLens
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.algorithms.tracking.filters.sampling import resample_systematic

UNIFORM_VIEW = View((100, 100), 0.1)
FRAME_INTERVAL_S = 0.1
SLOTS = np.array([0])
MOTION_METHODS = [method.name for method in list_methods("motion")]


def run_filter(name, points, view=UNIFORM_VIEW, **options):
    """Return the filter after measuring `points`, and its estimate after each but the first."""
    motion = choose_method("motion", name, **options).build(Setup(view, 2))
    motion.initiate_tracks(SLOTS, make_detections(points[:1]))
    estimates = []
    for point in points[1:]:
        motion.predict(SLOTS, FRAME_INTERVAL_S)
        motion.correct(SLOTS, make_detections([point]), np.ones((1, 1)))
        estimates.append(motion.get_positions(SLOTS)[0])
    return motion, np.array(estimates)


def create_noisy_walk(seed=0):
    displacements = np.arange(20)[:, None] * (0.03, 0.01)
    return displacements + np.random.default_rng(seed).normal((0.1, 0.3), 0.02, displacements.shape)


@for_each_seed
def test_kalman_matches_least_squares_line_without_process_noise(seed):
    points = create_noisy_walk(seed)
    times = np.arange(len(points)) * FRAME_INTERVAL_S
    _, estimates = run_filter("kalman", points, agility=1e-6)
    assert estimates[-1] == pytest.approx(np.polyval(np.polyfit(times, points, 1), times[-1]), abs=1e-3)


@for_each_seed
@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [("extended-kalman", {}, 1e-6), ("particle", {"particles": 10_000, "swerves_per_s": 0}, 3e-3)],
)
def test_filter_matches_kalman_on_linear_problem(name, options, tolerance, seed):
    kalman, expected_estimates = run_filter("kalman", create_noisy_walk(seed))
    motion, estimates = run_filter(name, create_noisy_walk(seed), **options)
    assert estimates == pytest.approx(expected_estimates, abs=tolerance)
    nearby = make_detections([expected_estimates[-1] + (0.03, 0)])
    expected_costs = kalman.compute_costs(SLOTS, nearby)
    assert motion.compute_costs(SLOTS, nearby) == pytest.approx(expected_costs, abs=40 * tolerance)


def test_extended_kalman_predicts_better_than_kalman_under_tilted_camera():
    lens = MountedLens(3.0, 90, 50, False, 1.0)
    image_ys = np.linspace(0.25, 1, 2000)
    floor_ys_m = lens.map_to_floor(np.column_stack([np.full(2000, 0.5), image_ys]))[:, 1]
    walk_ys_m = floor_ys_m[0] + 1.2 * np.arange(31) * FRAME_INTERVAL_S
    points = np.column_stack([np.full(31, 0.5), np.interp(walk_ys_m, floor_ys_m, image_ys)])

    def measure_prediction_error(name):
        motion, _ = run_filter(name, points[:21], View((100, 100), floor=lens))
        motion.predict(SLOTS, 1.0)
        return np.linalg.norm(motion.get_positions(SLOTS)[0] - points[-1])

    assert measure_prediction_error("extended-kalman") < measure_prediction_error("kalman") / 10


def test_particle_gate_admits_reversal_that_kalman_rejects():
    points = [(0.1 + 0.04 * index, 0.5) for index in range(15)]
    reversal = make_detections([(points[-1][0] - 0.12, 0.5)])

    def compute_reversal_cost(name, **options):
        motion, _ = run_filter(name, points, **options)
        motion.predict(SLOTS, 0.4)
        return motion.compute_costs(SLOTS, reversal)[0, 0]

    assert compute_reversal_cost("kalman") == np.inf
    assert np.isfinite(compute_reversal_cost("particle", particles=2000))


@pytest.mark.parametrize("name", MOTION_METHODS)
def test_copy_slots_preserves_positions(name):
    motion, estimates = run_filter(name, create_noisy_walk())
    duplicate = motion.copy_slots(np.zeros(8, np.intp))
    assert duplicate.get_positions(np.arange(8)) == pytest.approx(np.tile(estimates[-1], (8, 1)))


@pytest.mark.parametrize("name", MOTION_METHODS)
def test_predict_on_copied_slot_changes_no_other_slot(name):
    motion, estimates = run_filter(name, create_noisy_walk())
    duplicate = motion.copy_slots(np.array([0, 0]))
    duplicate.predict(SLOTS, 1.0)
    assert motion.get_positions(SLOTS)[0] == pytest.approx(estimates[-1])
    assert duplicate.get_positions(np.array([1]))[0] == pytest.approx(estimates[-1])


@for_each_seed
def test_resampling_copies_each_particle_within_one_of_expected_count(seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(50, 0.1), 200)
    for row_weights, indices in zip(weights, resample_systematic(weights, rng), strict=True):
        assert np.abs(np.bincount(indices, minlength=50) - 50 * row_weights).max() < 1
