"""Operations on the cost and weight matrices that the tracker and the associators share."""

import numpy as np

from transom.algorithms.interfaces import MotionFilter
from transom.algorithms.types import Detections, FloatArray, IndexArray


def compute_pair_costs(motion: MotionFilter, slots: IndexArray, detections: Detections) -> FloatArray:
    """Return the motion costs plus the negative log of each detection's score, shape (tracks, detections)."""
    return motion.compute_costs(slots, detections) - np.log(detections.scores)


def group_weights_by_row(weights: FloatArray) -> dict[int, list[tuple[int, float]]]:
    """Return the non-zero entries of `weights` as {row: [(column, weight), ...]}."""
    entries_by_row: dict[int, list[tuple[int, float]]] = {}
    rows, columns = weights.nonzero()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        entries_by_row.setdefault(row, []).append((column, weights.item(row, column)))
    return entries_by_row
