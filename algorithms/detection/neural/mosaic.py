"""Packs the requested regions of an image into one small image, so that the network runs once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import ALIGNMENT, STRIDE
from transom.algorithms.types import CellMask

_GAP_PX = 2 * STRIDE
_ALL_REGIONS = 0


class Rectangle(NamedTuple):
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Patch(NamedTuple):
    """A rectangle of the image, its position in the mosaic, and the connected region that it covers."""

    source: Rectangle
    target: Rectangle
    region_label: int


@dataclass
class _Column:
    left: int
    used_height: int = 0


class Mosaic:
    """Covers `cells` of an image of `size` (width, height), with `margin_px` of context around them.

    Attributes:
        shape: The mosaic's height and width, which are multiples of `ALIGNMENT`.
    """

    def __init__(self, cells: CellMask, size: tuple[int, int], margin_px: int) -> None:
        _, self._region_labels, statistics, _ = cv2.connectedComponentsWithStats(cells.view(np.uint8))
        self._size = size
        self._margin_px = margin_px
        self._cell_size_px = (size[0] / cells.shape[1], size[1] / cells.shape[0])
        sources = {}
        for label, (column, row, column_count, row_count, _) in enumerate(statistics[1:].tolist(), 1):
            left, width = self._compute_span(column, column_count, axis=0)
            top, height = self._compute_span(row, row_count, axis=1)
            sources[label] = Rectangle(left, top, width, height)
        self.patches, self.shape = _pack_rectangles(sources)
        if len(sources) > 1:
            single_patch, shape = _pack_rectangles({_ALL_REGIONS: _compute_bounds(sources.values())})
            if shape[0] * shape[1] <= self.shape[0] * self.shape[1]:
                self.patches = single_patch
                self.shape = shape

    def gather(self, layers: NDArray[Any], padding_value: int) -> NDArray[Any]:
        """Return the mosaic of `layers`, (layer count, height, width, ...)."""
        packed = np.empty((len(layers), *self.shape, *layers.shape[3:]), layers.dtype)
        packed.fill(padding_value)
        for patch in self.patches:
            source_rows, source_columns = patch.source.slices
            target_rows, target_columns = patch.target.slices
            packed[:, target_rows, target_columns] = layers[:, source_rows, source_columns]
        return packed

    def find_offset(self, x: float, y: float) -> tuple[int, int] | None:
        """Return the offset from mosaic pixel (x, y) to the image, or None if it is padding or context."""
        for source, target, region_label in self.patches:
            if 0 <= x - target.left < target.width and 0 <= y - target.top < target.height:
                offset_x = source.left - target.left
                offset_y = source.top - target.top
                row = int((y + offset_y) / self._cell_size_px[1])
                column = int((x + offset_x) / self._cell_size_px[0])
                label = self._region_labels.item(row, column)
                return (offset_x, offset_y) if label and region_label in (_ALL_REGIONS, label) else None
        return None

    def _compute_span(self, first_cell: int, cell_count: int, axis: int) -> tuple[int, int]:
        """Return the first pixel and the length that cover the cells and their margin along `axis`."""
        cell_size_px = self._cell_size_px[axis]
        start = max(round(first_cell * cell_size_px) - self._margin_px, 0) // STRIDE * STRIDE
        stop = _round_up(round((first_cell + cell_count) * cell_size_px) + self._margin_px, STRIDE)
        return start, min(stop, self._size[axis]) - start


def _pack_rectangles(sources: dict[int, Rectangle]) -> tuple[list[Patch], tuple[int, int]]:
    """Stack `sources`, widest first, in columns as tall as the tallest. Return the patches and the shape."""
    mosaic_height = _round_up(max([source.height for source in sources.values()]), ALIGNMENT)
    columns: list[_Column] = []
    patches = []
    used_width = -_GAP_PX
    for label, source in sorted(sources.items(), key=lambda item: -item[1].width):
        for column in columns:
            if column.used_height + source.height <= mosaic_height:
                break
        else:
            column = _Column(left=used_width + _GAP_PX)
            columns.append(column)
            used_width = column.left + _round_up(source.width, STRIDE)
        patches.append(
            Patch(source, Rectangle(column.left, column.used_height, source.width, source.height), label)
        )
        column.used_height += _round_up(source.height, STRIDE) + _GAP_PX
    return patches, (mosaic_height, _round_up(used_width, ALIGNMENT))


def _compute_bounds(rectangles: Iterable[Rectangle]) -> Rectangle:
    edges = [(left, top, left + width, top + height) for left, top, width, height in rectangles]
    lefts, tops, rights, bottoms = zip(*edges, strict=True)
    return Rectangle(min(lefts), min(tops), max(rights) - min(lefts), max(bottoms) - min(tops))


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
