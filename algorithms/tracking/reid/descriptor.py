"""The appearance descriptor for re-identification: a coarse grid of log colours."""

import numpy as np

from transom.algorithms.features.colour import BGR_TO_YUV
from transom.algorithms.geometry.affine import states_to_poses, warp_windows
from transom.algorithms.types import FloatArray, Image

GRID_COLUMNS = 3
GRID_ROWS = 8
SAMPLES_PER_CELL_SIDE = 3
CROP_FRACTIONS = np.array([0.55, 0.85])
"""Of a box's width and height. The crop excludes most of the background."""
LOG_OFFSET = 20
"""Added to the pixel values before the logarithm, to limit the noise of dark cells."""
DESCRIPTOR_SCALE = 2
_WEIGHTED_BGR_TO_YUV = BGR_TO_YUV * [[1], [2.5], [2.5]]


def compute_descriptors(image: Image, boxes: FloatArray) -> FloatArray:
    """Return one descriptor per box, as (boxes, values).

    Args:
        image: A BGR image.
        boxes: (n, 4) left, top, right and bottom, in image widths. There is at least one.
    """
    box_count = len(boxes)
    pixel_boxes = boxes * image.shape[1]
    centres = (pixel_boxes[:, :2] + pixel_boxes[:, 2:]) / 2
    sizes = np.maximum(pixel_boxes[:, 2:] - pixel_boxes[:, :2], 1)
    states = np.column_stack([centres, np.log(CROP_FRACTIONS * sizes), np.zeros((box_count, 2))])
    window_size = (GRID_COLUMNS * SAMPLES_PER_CELL_SIDE, GRID_ROWS * SAMPLES_PER_CELL_SIDE)
    windows = warp_windows(image, states_to_poses(states), window_size)
    cells = windows.reshape(
        box_count, 3, GRID_ROWS, SAMPLES_PER_CELL_SIDE, GRID_COLUMNS, SAMPLES_PER_CELL_SIDE
    )
    log_colours = np.log(cells.mean(axis=(3, 5)) + LOG_OFFSET).reshape(box_count, 3, -1)
    descriptors: FloatArray = (_WEIGHTED_BGR_TO_YUV @ log_colours).reshape(box_count, -1) * DESCRIPTOR_SCALE
    return descriptors
