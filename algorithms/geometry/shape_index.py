"""A grid index that finds the polylines near a step, whose cost does not depend on the polyline count."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from transom.algorithms.geometry.polyline import Polyline, Segment, interpolate_point
from transom.algorithms.types import Point

CELLS_PER_IMAGE_WIDTH = 32

_Cell = tuple[int, int]
"""Column and row."""


def _locate_cell(point: Point) -> _Cell:
    return int(point[0] * CELLS_PER_IMAGE_WIDTH), int(point[1] * CELLS_PER_IMAGE_WIDTH)


def _iterate_box_cells(corner: _Cell, opposite_corner: _Cell) -> Iterator[_Cell]:
    left, right = sorted((corner[0], opposite_corner[0]))
    top, bottom = sorted((corner[1], opposite_corner[1]))
    return product(range(left, right + 1), range(top, bottom + 1))


def _iterate_segment_cells(segment: Segment) -> Iterator[_Cell]:
    """Yield every cell that `segment` touches, and some adjacent ones, possibly more than once."""
    step_count = math.ceil(math.dist(segment.start, segment.end) * CELLS_PER_IMAGE_WIDTH)
    points = [interpolate_point(*segment, step / step_count) for step in range(step_count + 1)]
    for start, end in pairwise(points):
        yield from _iterate_box_cells(_locate_cell(start), _locate_cell(end))


class PolylineIndex:
    """Indexes polylines whose coordinates are in image widths."""

    def __init__(self, polylines: Sequence[Polyline]) -> None:
        indices_by_cell: dict[_Cell, set[int]] = defaultdict(set)
        for index, polyline in enumerate(polylines):
            for segment in polyline.segments:
                for cell in _iterate_segment_cells(segment):
                    indices_by_cell[cell].add(index)
        self._indices_by_cell = {cell: sorted(indices) for cell, indices in indices_by_cell.items()}

    def find_candidates(self, before: Point, after: Point) -> Sequence[int]:
        """Return the sorted indices of all polylines that the step from `before` to `after` may cross."""
        first_cell = _locate_cell(before)
        last_cell = _locate_cell(after)
        if first_cell == last_cell:
            return self._indices_by_cell.get(first_cell, ())
        indices: set[int] = set()
        for cell in _iterate_box_cells(first_cell, last_cell):
            indices.update(self._indices_by_cell.get(cell, ()))
        return sorted(indices)
