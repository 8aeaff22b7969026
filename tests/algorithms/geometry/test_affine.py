"""Affine poses, their Lie algebra and the warp."""

import numpy as np
import pytest

from transom.algorithms.geometry.affine import (
    Box,
    compute_exponential_map,
    compute_logarithm_map,
    pose_to_state,
    states_to_poses,
    warp_windows,
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def image(rng):
    return rng.integers(0, 256, (20, 30, 3), np.uint8)


def test_logarithm_map_inverts_exponential_map(rng):
    motions = rng.normal(0, 0.2, (20, 6))
    assert np.allclose(compute_logarithm_map(compute_exponential_map(motions)), motions)


@pytest.mark.parametrize("angle", [0.3, 0.6, 0.9])
def test_exponential_map_of_antisymmetric_generator_is_rotation(angle):
    pose = compute_exponential_map([0, -angle, 0, angle, 0, 0])
    assert pose_to_state(pose) == pytest.approx([0, 0, 0, 0, angle, 0])


def test_pose_to_state_inverts_states_to_poses(rng):
    state = rng.normal(0, 0.2, 6)
    (pose,) = states_to_poses(state[None])
    assert pose_to_state(pose) == pytest.approx(state)


@pytest.mark.slow
def test_warp_windows_copies_pixels_when_box_is_pixel_aligned(image):
    poses = states_to_poses(Box(x=12, y=9, width=8, height=6).to_state()[None])
    (window,) = warp_windows(image, poses, (8, 6))
    assert np.allclose(window.transpose(1, 2, 0), image[6:12, 8:16], atol=0.01)


@pytest.mark.slow
def test_warp_windows_returns_finite_values_when_pose_is_nan(image):
    assert np.isfinite(warp_windows(image, np.full((3, 3), np.nan), (4, 4))).all()
