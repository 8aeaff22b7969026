"""Floor mappings against an independent forward projection."""

import math

import numpy as np
import pytest

from transom.algorithms.geometry.floor import MeasuredFloor, MountedLens

ASPECT = 0.75
CAMERA_HEIGHT_M = 4
CHEST_HEIGHT_M = 1.3
SHOULDER_WIDTH_M = 0.45


def create_lens(tilt_degrees, field_of_view_degrees=90, is_fisheye=False):
    return MountedLens(CAMERA_HEIGHT_M, field_of_view_degrees, tilt_degrees, is_fisheye, ASPECT)


def project_points(positions_m, height_m, lens):
    """Return the image points of floor positions that are raised by `height_m`."""
    tilt = math.radians(lens.tilt_degrees)
    half_field = math.radians(lens.field_of_view_degrees) / 2
    drop_m = lens.height_m - height_m
    camera_y = positions_m[:, 1] * math.cos(tilt) + drop_m * math.sin(tilt)
    camera_z = drop_m * math.cos(tilt) - positions_m[:, 1] * math.sin(tilt)
    camera_xy = np.column_stack([positions_m[:, 0], camera_y])
    radii_m = np.linalg.norm(camera_xy, axis=1)
    if lens.is_fisheye:
        image_radii = np.arctan2(radii_m, camera_z) / half_field / 2
    else:
        image_radii = radii_m / camera_z / math.tan(half_field) / 2
    return camera_xy * (image_radii / radii_m)[:, None] + (0.5, ASPECT / 2)


def sample_positions(lens):
    """Return floor positions of people around the image centre."""
    centre_y = -(lens.height_m - CHEST_HEIGHT_M) * math.tan(math.radians(lens.tilt_degrees))
    return np.random.default_rng(0).uniform(-1, 1, (20, 2)) + np.array([0, centre_y])


def measure_floor(lens):
    marks_m = np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]) + sample_positions(lens).mean(axis=0)
    return MeasuredFloor(project_points(marks_m, 0, lens), marks_m, CAMERA_HEIGHT_M, ASPECT)


@pytest.mark.parametrize("tilt_degrees", [0, 25, 55, -30])
@pytest.mark.parametrize(("field_of_view_degrees", "is_fisheye"), [(62, False), (110, False), (180, True)])
def test_mounted_lens_maps_chests_to_floor_positions(tilt_degrees, field_of_view_degrees, is_fisheye):
    lens = create_lens(tilt_degrees, field_of_view_degrees, is_fisheye)
    positions_m = sample_positions(lens)
    assert np.allclose(lens.map_to_floor(project_points(positions_m, CHEST_HEIGHT_M, lens)), positions_m)


@pytest.mark.parametrize("tilt_degrees", [0, 25, 55])
def test_mounted_lens_shoulder_width_equals_projected_width(tilt_degrees):
    lens = create_lens(tilt_degrees)
    positions_m = sample_positions(lens)
    half_width_m = np.array([SHOULDER_WIDTH_M / 2, 0])
    chests = project_points(positions_m, CHEST_HEIGHT_M, lens)
    left_shoulders = project_points(positions_m - half_width_m, CHEST_HEIGHT_M, lens)
    right_shoulders = project_points(positions_m + half_width_m, CHEST_HEIGHT_M, lens)
    expected_widths = np.linalg.norm(right_shoulders - left_shoulders, axis=1)
    assert np.allclose(lens.compute_shoulder_widths(chests), expected_widths)


@pytest.mark.parametrize("tilt_degrees", [0, 25, 55, -30])
def test_measured_floor_maps_chests_to_floor_positions(tilt_degrees):
    lens = create_lens(tilt_degrees)
    positions_m = sample_positions(lens)
    chests = project_points(positions_m, CHEST_HEIGHT_M, lens)
    assert np.allclose(measure_floor(lens).map_to_floor(chests), positions_m, atol=0.02)


@pytest.mark.parametrize("tilt_degrees", [0, 25, 55, -30])
def test_measured_floor_shoulder_widths_match_mounted_lens(tilt_degrees):
    lens = create_lens(tilt_degrees)
    chests = project_points(sample_positions(lens), CHEST_HEIGHT_M, lens)
    widths = measure_floor(lens).compute_shoulder_widths(chests)
    assert np.allclose(widths, lens.compute_shoulder_widths(chests), rtol=0.15)
