"""A grid index for point-in-polygon queries, whose cost barely depends on the polygon count."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.types import FloatArray, Point

CELLS_PER_IMAGE_WIDTH = 48
HALF_CELL_DIAGONAL = 0.71 / CELLS_PER_IMAGE_WIDTH


class _Cell(NamedTuple):
    covering_indices: frozenset[int] = frozenset()
    """Polygons that contain the whole cell."""
    boundary_indices: tuple[int, ...] = ()
    """Polygons whose boundary may pass through the cell."""


_EMPTY_CELL = _Cell()


class PolygonIndex:
    """Indexes (n, 2) polygons whose coordinates are in image widths and are not negative."""

    def __init__(self, polygons: Sequence[FloatArray]) -> None:
        self._contours = [polygon.astype(np.float32) for polygon in polygons]
        self._cells: dict[tuple[int, int], _Cell] = {}
        for index, polygon in enumerate(polygons):
            self._add_polygon(index, polygon)

    def find_containing(self, point: Point) -> frozenset[int]:
        """Return the indices of the polygons that contain `point`, boundary included."""
        column = int(point[0] * CELLS_PER_IMAGE_WIDTH)
        row = int(point[1] * CELLS_PER_IMAGE_WIDTH)
        cell = self._cells.get((column, row), _EMPTY_CELL)
        containing_indices = cell.covering_indices
        for index in cell.boundary_indices:
            if cv2.pointPolygonTest(self._contours[index], point, False) >= 0:
                containing_indices |= {index}
        return containing_indices

    def compute_signed_distance(self, index: int, point: Point) -> float:
        """Return the distance from `point` to the boundary of polygon `index`, positive inside."""
        return cv2.pointPolygonTest(self._contours[index], point, True)

    def _add_polygon(self, index: int, polygon: FloatArray) -> None:
        left, top = polygon.min(axis=0) * CELLS_PER_IMAGE_WIDTH
        right, bottom = polygon.max(axis=0) * CELLS_PER_IMAGE_WIDTH
        columns = range(int(left), math.floor(right) + 1)
        rows = range(int(top), math.floor(bottom) + 1)
        for column, row in product(columns, rows):
            centre = ((column + 0.5) / CELLS_PER_IMAGE_WIDTH, (row + 0.5) / CELLS_PER_IMAGE_WIDTH)
            signed_distance = self.compute_signed_distance(index, centre)
            cell = self._cells.get((column, row), _EMPTY_CELL)
            if signed_distance > HALF_CELL_DIAGONAL:
                self._cells[column, row] = cell._replace(covering_indices=cell.covering_indices | {index})
            elif signed_distance > -HALF_CELL_DIAGONAL:
                self._cells[column, row] = cell._replace(boundary_indices=(*cell.boundary_indices, index))
