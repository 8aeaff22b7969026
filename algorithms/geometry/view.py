"""A camera's view: the image shape, the apparent size of people, and a grid of cells over the image."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from transom.algorithms.geometry.floor import FloorMapping
from transom.algorithms.geometry.scale_ramp import ScaleRamp
from transom.algorithms.types import BoolArray, CellMask, FloatArray, IndexArray, Point

MIN_CELLS_PER_SIDE = 8
MAX_CELLS_PER_SIDE = 64
SHOULDER_TABLE_SHAPE = (64, 64)

FractionalPoints = Sequence[Point]
"""Points as fractions of the image's width and height, as in the configuration."""


class View:
    """The geometry of one camera. Points and lengths are in image widths unless stated otherwise.

    Attributes:
        size: Image width and height, in pixels.
        aspect: Image height divided by image width.
        floor: The mapping to metres, if the scene has one.
        centre_shoulder_width: Apparent shoulder width at the image centre.
        grid_shape: Rows and columns of cells. The cells tile the image and are about one shoulder wide.
        cell_size: (2,) width and height of a cell.
    """

    def __init__(
        self,
        size: tuple[int, int],
        shoulder_width: float | ScaleRamp | None = None,
        floor: FloorMapping | None = None,
        ignore_regions: Sequence[FractionalPoints] = (),
    ) -> None:
        """Use `shoulder_width` or, if it is None, the widths that `floor` gives.

        Raises:
            ValueError: Both `shoulder_width` and `floor` are None.
        """
        self.size = size
        self.aspect = size[1] / size[0]
        self.floor = floor
        self._shoulder_width = shoulder_width
        image_centre = np.array([[0.5, self.aspect / 2]])
        self.centre_shoulder_width = float(self.compute_shoulder_widths(image_centre)[0])
        self._ignore_regions = [self.from_fractions(region).astype(np.float32) for region in ignore_regions]
        column_count = self._count_cells(1)
        row_count = self._count_cells(self.aspect)
        self.grid_shape = (row_count, column_count)
        self.cell_size = np.array([1 / column_count, self.aspect / row_count])
        self._last_cell = np.array([column_count - 1, row_count - 1])

    @property
    def has_ignore_regions(self) -> bool:
        return bool(self._ignore_regions)

    def from_fractions(self, points: FractionalPoints) -> FloatArray:
        """Convert fractions of the image's width and height to (n, 2) points in image widths."""
        return np.array(points, dtype=np.float64).reshape(-1, 2) * (1, self.aspect)

    def to_fractions(self, x: float, y: float) -> Point:
        """Convert a point to fractions of the image's width and height, clamped to 0..1."""
        return min(max(x, 0.0), 1.0), min(max(y / self.aspect, 0.0), 1.0)

    def compute_shoulder_widths(self, points: FloatArray) -> FloatArray:
        """Return the (n,) apparent shoulder widths at the (n, 2) `points`."""
        if isinstance(self._shoulder_width, ScaleRamp):
            return self._shoulder_width.compute_shoulder_widths(points)
        if self._shoulder_width is not None:
            return np.full(len(points), self._shoulder_width)
        if self.floor is None:
            raise ValueError("View requires shoulder_width or floor, but both are None")
        return self.floor.compute_shoulder_widths(points)

    def lookup_shoulder_width(self, x: float, y: float) -> float:
        """Return the shoulder width at one point from a table, which is less accurate near the horizon."""
        if isinstance(self._shoulder_width, float):
            return self._shoulder_width
        return self._shoulder_table.item(self._locate_in_grid(SHOULDER_TABLE_SHAPE, x, y))

    def locate_cell(self, x: float, y: float) -> tuple[int, int]:
        """Return the row and column of a point. A point outside the image gets the nearest cell."""
        return self._locate_in_grid(self.grid_shape, x, y)

    def locate_cells(self, points: FloatArray) -> tuple[IndexArray, IndexArray]:
        """Return the rows and columns of (n, 2) `points`, as an index into a `CellMask`."""
        cells = np.minimum(np.maximum((points / self.cell_size).astype(np.intp), 0), self._last_cell)
        return cells[:, 1], cells[:, 0]

    def compute_cell_centres(self) -> FloatArray:
        """Return the (rows * columns, 2) cell centres, in row-major order."""
        return self._compute_grid_centres(self.grid_shape)

    def create_full_cell_mask(self) -> CellMask:
        """Return a new mask that selects every cell."""
        return np.ones(self.grid_shape, dtype=np.bool_)

    def compute_ignore_mask(self, points: FloatArray) -> BoolArray:
        """Return (n,) flags that mark the `points` inside an ignore region."""
        is_ignored = [
            any(cv2.pointPolygonTest(region, point, False) >= 0 for region in self._ignore_regions)
            for point in points.tolist()
        ]
        return np.array(is_ignored, dtype=np.bool_)

    @cached_property
    def _shoulder_table(self) -> FloatArray:
        centres = self._compute_grid_centres(SHOULDER_TABLE_SHAPE)
        return self.compute_shoulder_widths(centres).reshape(SHOULDER_TABLE_SHAPE)

    def _count_cells(self, side_length: float) -> int:
        cell_count = round(side_length / self.centre_shoulder_width)
        return min(max(cell_count, MIN_CELLS_PER_SIDE), MAX_CELLS_PER_SIDE)

    def _compute_grid_centres(self, grid_shape: tuple[int, int]) -> FloatArray:
        row_count, column_count = grid_shape
        rows, columns = np.indices(grid_shape).reshape(2, -1)
        cell_size = (1 / column_count, self.aspect / row_count)
        centres: FloatArray = (np.column_stack([columns, rows]) + 0.5) * cell_size
        return centres

    def _locate_in_grid(self, grid_shape: tuple[int, int], x: float, y: float) -> tuple[int, int]:
        row_count, column_count = grid_shape
        row = int(y / self.aspect * row_count)
        column = int(x * column_count)
        if 0 <= row < row_count and 0 <= column < column_count:
            return row, column
        return min(max(row, 0), row_count - 1), min(max(column, 0), column_count - 1)
