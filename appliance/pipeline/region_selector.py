"""Selects the grid cells that the detector processes, in order of their importance to the counts.

A cell's rank is its distance from a line in shoulder widths, less any bonuses. Lower ranks go first.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, FloatArray, Track

URGENT_DISTANCE_SHOULDERS = 2.0
TRACK_RADIUS_SHOULDERS = 1.0
MAX_DISTANCE_SHOULDERS = 8.0
TRACK_RANK_BONUS = 3.0
DEFERRAL_RANK_BONUS_PER_S = 6.0
"""With this bonus, no cell is deferred for much more than two seconds."""


class CellRequest(NamedTuple):
    """The number of cells that need detection, and how many of them are near a line."""

    cell_count: int
    urgent_cell_count: int


class RegionSelector:
    """For each frame, call `request_cells`, and then `select_cells` with the number that was granted."""

    def __init__(self, view: View, boundaries: Iterable[Polyline]) -> None:
        """Rank the cells by their distance from `boundaries`, which are lines or zone outlines."""
        self._view = view
        self._track_radius_scale = TRACK_RADIUS_SHOULDERS / view.cell_size.item(0)
        shoulder_widths = view.compute_shoulder_widths(view.compute_cell_centres()).reshape(view.grid_shape)
        distances_shoulders = _compute_cell_distances(view, boundaries) / shoulder_widths
        self.line_distances = np.minimum(distances_shoulders, MAX_DISTANCE_SHOULDERS)
        self._urgent_cells = self.line_distances <= URGENT_DISTANCE_SHOULDERS
        self._track_cells = np.zeros(view.grid_shape, dtype=np.bool_)
        self._requested_cells = np.zeros(view.grid_shape, dtype=np.bool_)
        self._requested_count = 0
        self._deferred_cells: CellMask | None = None
        self._deferred_since_t = np.full(view.grid_shape, np.inf)

    def request_cells(
        self, motion_cells: CellMask, predicted_positions: FloatArray, tracks: Sequence[Track]
    ) -> CellRequest:
        """Request the cells with motion, the cells around tracks, and those deferred from earlier frames."""
        # A person who was last observed in a cell without motion is still there, whatever the prediction.
        stationary_positions = [
            track.point for track in tracks if not motion_cells[self._view.locate_cell(track.x, track.y)]
        ]
        self._track_cells.fill(False)
        for x, y in predicted_positions.tolist() + stationary_positions:
            row, column = self._view.locate_cell(x, y)
            radius_cells = max(round(self._track_radius_scale * self._view.lookup_shoulder_width(x, y)), 1)
            top = max(row - radius_cells, 0)
            left = max(column - radius_cells, 0)
            self._track_cells[top : row + radius_cells + 1, left : column + radius_cells + 1] = True
        self._requested_cells = motion_cells | self._track_cells
        if self._deferred_cells is not None:
            self._requested_cells |= self._deferred_cells
        is_urgent = self._urgent_cells[self._requested_cells]
        self._requested_count = len(is_urgent)
        return CellRequest(self._requested_count, int(np.count_nonzero(is_urgent)))

    def select_cells(self, t: float, cell_count: int) -> CellMask:
        """Return the `cell_count` requested cells with the lowest rank, and defer the others."""
        if cell_count >= self._requested_count:
            if self._deferred_cells is not None:
                self._deferred_cells = None
                self._deferred_since_t.fill(np.inf)
            return self._requested_cells
        deferred_s = np.maximum(t - self._deferred_since_t, 0)
        ranks = (
            self.line_distances
            - TRACK_RANK_BONUS * self._track_cells
            - DEFERRAL_RANK_BONUS_PER_S * deferred_s
        )
        ranks[~self._requested_cells] = np.inf
        selected_cells = np.zeros_like(self._requested_cells)
        selected_cells.flat[np.argsort(ranks, axis=None, kind="stable")[:cell_count]] = True
        self._deferred_cells = self._requested_cells & ~selected_cells
        self._deferred_since_t = np.where(self._deferred_cells, np.minimum(self._deferred_since_t, t), np.inf)
        return selected_cells


def _compute_cell_distances(view: View, boundaries: Iterable[Polyline]) -> FloatArray:
    """Return the distance, in image widths, from each cell to the nearest cell on a boundary."""
    canvas = np.ones(view.grid_shape, dtype=np.uint8)
    for boundary in boundaries:
        rows, columns = view.locate_cells(np.array(boundary.points))
        vertices = np.column_stack([columns, rows]).astype(np.int32)
        cv2.polylines(canvas, [vertices], isClosed=False, color=(0,))
    distances_cells = cv2.distanceTransform(canvas, cv2.DIST_L2, 3).astype(np.float64)
    distances: FloatArray = distances_cells * view.cell_size[0]
    return distances
