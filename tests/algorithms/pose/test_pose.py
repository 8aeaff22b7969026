import numpy as np
import pytest

from tests.support.motion_capture import require_motion_directory
from tests.support.seeds import for_each_seed
from transom.algorithms.geometry.floor import CHEST_HEIGHT_M, MountedLens
from transom.algorithms.pose.body import JOINT_NAMES, Body, compute_roots_and_poses
from transom.benchmarks.accuracy.trackers.poses import (
    PATH_ANGLE_RADIANS,
    evaluate_method,
    load_test_clip,
    load_training_data,
)


@pytest.fixture(scope="module")
def walk_joints():
    return load_test_clip(require_motion_directory(), "02_02")


@pytest.mark.parametrize("is_fisheye", [False, True])
def test_project_to_image_inverts_map_to_floor(is_fisheye):
    lens = MountedLens(3, 100, 40, is_fisheye, 0.75)
    image_points = np.array([[0.2, 0.3], [0.7, 0.6]])
    world_points = np.column_stack([lens.map_to_floor(image_points) * (1, -1), [CHEST_HEIGHT_M] * 2])
    assert lens.project_to_image(world_points)[0] == pytest.approx(image_points)


@pytest.mark.footage
def test_loaded_walk_has_head_at_standing_height(walk_joints):
    assert 1.3 < walk_joints[:, JOINT_NAMES.index("head"), 2].mean() < 1.8


@pytest.mark.footage
def test_root_heading_matches_walking_direction(walk_joints):
    roots, _ = compute_roots_and_poses(walk_joints)
    assert roots[:, 2].mean() % (2 * np.pi) == pytest.approx(1.5 * np.pi + PATH_ANGLE_RADIANS, abs=0.2)


@pytest.mark.footage
def test_compute_joints_inverts_compute_roots_and_poses(walk_joints):
    joints = Body.from_joints(walk_joints).compute_joints(*compute_roots_and_poses(walk_joints))
    assert np.abs(joints - walk_joints).max() < 0.03


@pytest.mark.footage
@pytest.mark.slow
@for_each_seed
def test_gcmfa_is_more_accurate_than_annealed_at_equal_evaluation_count(walk_joints, seed):
    training_data = load_training_data(require_motion_directory())
    result = evaluate_method("gcmfa-pose", training_data, walk_joints, seed)
    baseline = evaluate_method("annealed", training_data, walk_joints, seed)
    assert result.root_relative_error_mm < min(60, baseline.root_relative_error_mm)
