"""Converts person labels to the network's target tensor."""

import math

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import (
    DISPLACEMENT,
    HEATMAP,
    LOG_WIDTH,
    OFFSET,
    OUTPUT_CHANNEL_COUNT,
    STRIDE,
)
from transom.algorithms.jit import kernel
from transom.tools.simulator.camera import Floats
from transom.training.data import samples
from transom.training.data.samples import PART_TYPE, PERSON_NUMBER, VISIBLE_AREA, WIDTH

# The two masks are auxiliary outputs: inference does not use them, but they speed up training.
BODY_MASK = OUTPUT_CHANNEL_COUNT
HEAD_MASK = OUTPUT_CHANNEL_COUNT + 1
TRAINED_CHANNEL_COUNT = OUTPUT_CHANNEL_COUNT + 2
HEATMAP_WEIGHT = TRAINED_CHANNEL_COUNT
REGRESSION_WEIGHT = TRAINED_CHANNEL_COUNT + 1
TARGET_CHANNEL_COUNT = TRAINED_CHANNEL_COUNT + 2

_OFFSET_X = OFFSET.start
_DISPLACEMENT_X = DISPLACEMENT.start
_NECK_X = samples.NECK.start
_CHEST_X = samples.CHEST.start
_MIN_VISIBLE_AREA = 0.12
"""About one head, in squared shoulder widths."""
_MIN_WIDTH_PX = 5.0
_PEAK_RADIUS_CELLS = 4


@kernel
def draw_targets(
    labels: Floats,
    previous_labels: Floats,
    segmentation: NDArray[np.uint8],
    window: tuple[int, int, int, int],
    targets: Floats,
) -> None:
    """Fill the zeroed `targets`, (TARGET_CHANNEL_COUNT, rows, columns), for the people in `window`.

    The heatmap peaks at the neck, which stays visible in a crowd. Every cell of a person and their luggage
    regresses to the chest, so a spurious second peak coincides with the first. The heatmap loss ignores
    people who are occluded, tiny or just outside `window`, which is (left, top, right, bottom) in pixels.
    """
    left, top, right, bottom = window
    targets[HEATMAP_WEIGHT] = 1
    for row in range(top // STRIDE, bottom // STRIDE):
        for column in range(left // STRIDE, right // STRIDE):
            index = int(segmentation[row, column, PERSON_NUMBER]) - 1
            part_type = segmentation[row, column, PART_TYPE]
            targets[BODY_MASK, row, column] = part_type != samples.OTHER_PART
            targets[HEAD_MASK, row, column] = part_type == samples.HEAD_PART
            if index >= 0:
                weight = min(0.2 * (STRIDE / labels[index, WIDTH]) ** 2, 0.03)
                _set_regression_targets(labels[index], previous_labels[index], weight, row, column, targets)
    for index in range(len(labels)):
        _draw_peak(labels[index], previous_labels[index], window, targets)


@kernel
def _draw_peak(
    label: Floats, previous_label: Floats, window: tuple[int, int, int, int], targets: Floats
) -> None:
    left, top, right, bottom = window
    width_px = label[WIDTH]
    chest_x = label[_CHEST_X]
    chest_y = label[_CHEST_X + 1]
    outside_shoulders = max(left - chest_x, chest_x - right, top - chest_y, chest_y - bottom) / width_px
    if outside_shoulders > 0.8 or label[VISIBLE_AREA] == 0:
        return
    is_required = (
        outside_shoulders < 0.05 and label[VISIBLE_AREA] > _MIN_VISIBLE_AREA and width_px > _MIN_WIDTH_PX
    )
    x = min(max(label[_NECK_X], left + 2), right - 2) / STRIDE - 0.5
    y = min(max(label[_NECK_X + 1], top + 2), bottom - 2) / STRIDE - 0.5
    std_cells = min(0.42 + 0.028 * width_px, 1.5)
    min_squared_distance = (x - round(x)) ** 2 + (y - round(y)) ** 2
    row_count, column_count = targets.shape[1:]
    radius = _PEAK_RADIUS_CELLS
    for row in range(max(round(y) - radius, 0), min(round(y) + radius + 1, row_count)):
        for column in range(max(round(x) - radius, 0), min(round(x) + radius + 1, column_count)):
            squared_distance = (column - x) ** 2 + (row - y) ** 2
            value = math.exp((min_squared_distance - squared_distance) / (2 * std_cells**2))
            if not is_required:
                if value > 0.1 and targets[HEATMAP, row, column] < 0.3:
                    targets[HEATMAP_WEIGHT, row, column] = 0
            elif value > targets[HEATMAP, row, column]:
                targets[HEATMAP, row, column] = value
                if value > 0.3:
                    targets[HEATMAP_WEIGHT, row, column] = 1 + value**2
                    weight = value / (5 * std_cells**2)
                    _set_regression_targets(label, previous_label, weight, row, column, targets)


@kernel
def _set_regression_targets(
    label: Floats, previous_label: Floats, weight: float, row: int, column: int, targets: Floats
) -> None:
    for axis, cell in enumerate((column, row)):
        chest_px = label[_CHEST_X + axis]
        targets[_OFFSET_X + axis, row, column] = chest_px / STRIDE - 0.5 - cell
        targets[_DISPLACEMENT_X + axis, row, column] = (chest_px - previous_label[_CHEST_X + axis]) / STRIDE
    targets[LOG_WIDTH, row, column] = math.log(label[WIDTH] / STRIDE)
    targets[REGRESSION_WEIGHT, row, column] = weight * min(12 / label[WIDTH], 1)
