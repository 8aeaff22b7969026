"""Finds the crossings that several cameras counted for the same person.

Each crossing of a fused track is one passage, to which each camera's line contributes at most one crossing.
A camera's crossing that fits no passage starts a new one, so a count is kept if its track is missing.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.counting.line_crossing import LineCrossing
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray, Point
from transom.common.protocol.events import Direction

MAX_DISTANCE_M = 1.0
MAX_TIME_ERROR_S = 1.0
"""In addition to the offset between the clocks."""
DISTANCE_STD_M = 0.25
TIME_STD_S = 1.0


class CameraCrossing(NamedTuple):
    camera_index: int
    line: str
    direction: Direction
    t: float
    point: Point
    """On the floor plan, in metres."""


def find_duplicates(
    crossings: Sequence[CameraCrossing], fused_crossings: Sequence[LineCrossing], max_skew_s: float
) -> set[int]:
    """Return the indices in `crossings` whose passage a camera with a lower index has counted."""
    indices_by_stream: dict[tuple[int, str, Direction], list[int]] = defaultdict(list)
    for index, crossing in enumerate(crossings):
        indices_by_stream[crossing.camera_index, crossing.line, crossing.direction].append(index)
    passages = {
        direction: _stack_coordinates([item for item in fused_crossings if item.direction == direction])
        for direction in ("in", "out")
    }
    counting_cameras: dict[tuple[Direction, int], int] = {}
    duplicates = set()
    for (camera_index, _, direction), indices in sorted(indices_by_stream.items()):
        coordinates = _stack_coordinates([crossings[index] for index in indices])
        passage_by_row = _assign_passages(coordinates, passages[direction], max_skew_s + MAX_TIME_ERROR_S)
        new_rows = [row for row in range(len(indices)) if row not in passage_by_row]
        passage_by_row |= {row: len(passages[direction]) + rank for rank, row in enumerate(new_rows)}
        passages[direction] = np.vstack([passages[direction], coordinates[new_rows]])
        for row, passage in passage_by_row.items():
            if counting_cameras.setdefault((direction, passage), camera_index) != camera_index:
                duplicates.add(indices[row])
    return duplicates


def _stack_coordinates(crossings: Sequence[CameraCrossing | LineCrossing]) -> FloatArray:
    """Return (n, 3): t, x and y."""
    return np.array([(crossing.t, *crossing.point) for crossing in crossings], np.float64).reshape(-1, 3)


def _assign_passages(crossings: FloatArray, passages: FloatArray, max_time_error_s: float) -> dict[int, int]:
    """Return the row of `passages` for each row of `crossings` that has one."""
    gate = np.array([max_time_error_s, MAX_DISTANCE_M, MAX_DISTANCE_M])
    is_in_bounds = (passages >= crossings.min(axis=0) - gate) & (passages <= crossings.max(axis=0) + gate)
    nearby_rows = np.flatnonzero(is_in_bounds.all(axis=1))
    differences = crossings[:, None] - passages[nearby_rows]
    time_errors_s = np.abs(differences[:, :, 0])
    distances_m = np.linalg.norm(differences[:, :, 1:], axis=2)
    costs = (time_errors_s / TIME_STD_S) ** 2 + (distances_m / DISTANCE_STD_M) ** 2
    costs[(time_errors_s > max_time_error_s) | (distances_m > MAX_DISTANCE_M)] = np.inf
    miss_cost = (max_time_error_s / TIME_STD_S) ** 2 + (MAX_DISTANCE_M / DISTANCE_STD_M) ** 2
    return {row: int(nearby_rows[column]) for row, column in solve_assignment(costs, miss_cost).items()}
