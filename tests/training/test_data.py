from random import Random

import numpy as np
import pytest

from transom.algorithms.detection.neural.preprocessing import DISPLACEMENT, HEATMAP, OFFSET, STRIDE
from transom.training.data.batches import create_batch
from transom.training.data.samples import CELL_COUNT, SAMPLE_SIZE_PX, render_samples
from transom.training.data.targets import BODY_MASK, HEATMAP_WEIGHT, TARGET_CHANNEL_COUNT, draw_targets

pytestmark = pytest.mark.slow


def make_label(neck=(41, 21), chest=(43, 27), visible_area=1.0):
    return np.array([[*neck, *chest, 12, visible_area]], np.float32)


def create_targets(label, previous_label):
    targets = np.zeros((TARGET_CHANNEL_COUNT, CELL_COUNT, CELL_COUNT), np.float32)
    segmentation = np.zeros((CELL_COUNT, CELL_COUNT, 2), np.uint8)
    draw_targets(label, previous_label, segmentation, (0, 0, SAMPLE_SIZE_PX, SAMPLE_SIZE_PX), targets)
    return targets


def test_heatmap_peaks_at_neck():
    targets = create_targets(make_label(), make_label())
    assert np.argwhere(targets[HEATMAP] == 1).tolist() == [[21 // STRIDE, 41 // STRIDE]]


def test_peak_cell_regresses_to_chest_and_its_displacement():
    targets = create_targets(make_label(), make_label(chest=(40, 28)))
    assert (targets[OFFSET, 5, 10] + (10.5, 5.5)) * STRIDE == pytest.approx([43, 27])
    assert targets[DISPLACEMENT, 5, 10] * STRIDE == pytest.approx([3, -1])


def test_heatmap_loss_ignores_occluded_person():
    occluded = make_label(visible_area=0.02)
    targets = create_targets(occluded, occluded)
    assert targets[HEATMAP].max() == 0
    assert targets[HEATMAP_WEIGHT, 5, 10] == 0


def test_targets_stay_on_people_after_augmentation():
    inputs, targets = create_batch(Random(0), render_samples(Random(0), 24), 96)
    is_peak = targets[:, HEATMAP] == 1
    is_body = targets[:, BODY_MASK] == 1
    background_distances = np.abs(inputs[:, 2::STRIDE, 2::STRIDE, 3])
    assert is_body[is_peak].mean() > 0.7
    assert background_distances[is_peak].mean() > 1.5 * background_distances[~is_body].mean()
