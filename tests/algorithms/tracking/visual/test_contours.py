"""The contours and the sizes that the contour trackers report."""

import cv2
import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import create_red_texture
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import add_sensor_noise, create_texture
from transom import create_visual_tracker

pytestmark = [pytest.mark.slow, for_each_seed]

SIZE = (200, 140)
ROWS, COLUMNS = np.indices(SIZE[::-1]) + 0.5
FLOOR = create_texture(1, SIZE, 6, (90, 150), planes=1)
TARGET = create_red_texture(2, SIZE)
CONTOUR_TRACKERS = ["blocks", "condensation", "kalman-snake", "level-set"]
FRACTIONS = np.linspace(0, 1, 30)


def create_disc(x, diameter):
    return np.hypot(COLUMNS - x, ROWS - 70) < diameter / 2


def compute_box(mask):
    return cv2.boundingRect(mask.view(np.uint8))


def track_masks(name, masks, seed, **options):
    images = [
        add_sensor_noise(np.where(mask[..., None], TARGET, FLOOR), 1000 * seed + index)
        for index, mask in enumerate(masks)
    ]
    tracker = create_visual_tracker(name, seed=seed, **options)
    return [tracker.init(images[0], compute_box(masks[0])), *map(tracker.update, images[1:])]


def compute_overlap(result, mask):
    """Return the intersection over union of `mask` and the interior of the contours."""
    polygons = [contour.astype(np.int32) for contour in result.contours]
    interior = cv2.fillPoly(np.zeros(mask.shape, np.uint8), polygons, 1) > 0
    return (interior & mask).sum() / (interior | mask).sum()


@pytest.mark.parametrize("name", CONTOUR_TRACKERS)
@pytest.mark.parametrize(("first_diameter", "last_diameter"), [(40, 80), (80, 40)])
def test_box_and_contour_follow_size_of_moving_disc(name, first_diameter, last_diameter, seed):
    diameters = first_diameter + FRACTIONS * (last_diameter - first_diameter)
    masks = list(map(create_disc, 80 + 40 * FRACTIONS, diameters))
    results = track_masks(name, masks, seed)
    assert results[-1].box == pytest.approx(compute_box(masks[-1]), abs=0.1 * last_diameter)
    assert min(map(compute_overlap, results, masks)) > 0.8


def test_level_set_follows_split_and_merge_that_snake_cannot(seed):
    offsets = 35 * np.concatenate([FRACTIONS, FRACTIONS[::-1]])
    masks = [create_disc(100 - offset, 40) | create_disc(100 + offset, 40) for offset in offsets]
    results = track_masks("level-set", masks, seed)
    split_index = len(FRACTIONS)
    assert [len(results[index].contours) for index in (0, split_index, -1)] == [1, 2, 1]
    for index in (split_index, -1):
        assert results[index].box == pytest.approx(compute_box(masks[index]), abs=8)
        assert compute_overlap(results[index], masks[index]) > 0.8
    snake_result = track_masks("kalman-snake", masks[: split_index + 1], seed)[-1]
    assert compute_overlap(snake_result, masks[split_index]) < 0.7


def test_condensation_follows_change_of_shape_that_no_affine_motion_explains(seed):
    angles = np.arctan2(ROWS - 70, COLUMNS - 100)
    masks = [create_disc(100, 60 * (1 + 0.3 * fraction * np.cos(3 * angles))) for fraction in FRACTIONS]
    overlap = compute_overlap(track_masks("condensation", masks, seed)[-1], masks[-1])
    affine_overlap = compute_overlap(track_masks("condensation", masks, seed, shape_noise=0)[-1], masks[-1])
    assert overlap > affine_overlap + 0.08


def test_stiff_springs_keep_snake_out_of_narrow_notch(seed):
    disc = create_disc(100, 60)
    notch = (np.abs(ROWS - 70) < 6) & (COLUMNS > 118)
    masks = [disc] + 10 * [disc & ~notch]

    def measure_notch_depth(stiffness):
        contour = track_masks("kalman-snake", masks, seed, stiffness=stiffness)[-1].contour
        return 30 - np.hypot(*(contour - (100, 70)).T).min()

    assert measure_notch_depth(stiffness=10) < measure_notch_depth(stiffness=0) / 1.5


def test_tracker_without_contour_reports_none(seed):
    result = track_masks("template", [create_disc(100, 40)] * 2, seed)[-1]
    assert result.contour is None
    assert result.contours == ()
