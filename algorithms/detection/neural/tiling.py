"""Runs a network that has one fixed input shape on an input of any shape."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import ALIGNMENT, OUTPUT_CHANNEL_COUNT, STRIDE

_CONTEXT_FRACTION = 0.25
"""Of a tile's side. Its output within this distance of a cut edge is discarded."""


class _Span(NamedTuple):
    """A tile along one axis: the input pixels that it covers, and the output cells that it supplies."""

    pixels: slice
    output_cells: slice
    tile_cells: slice


def run_tiled(
    run_tile: Callable[[NDArray[Any]], NDArray[Any]], input_tensor: NDArray[Any], tile_shape: tuple[int, int]
) -> NDArray[np.float32]:
    """Pad `input_tensor`, or cut it into overlapping tiles, and return the assembled output.

    Args:
        run_tile: Maps (*tile_shape, channels) to (rows, columns, OUTPUT_CHANNEL_COUNT).
        input_tensor: (height, width, channels). All sides, and those of `tile_shape`, are multiples of
            ALIGNMENT.
    """
    height, width, channel_count = input_tensor.shape
    output_tensor = np.empty((height // STRIDE, width // STRIDE, OUTPUT_CHANNEL_COUNT), np.float32)
    for rows, columns in product(_split_axis(height, tile_shape[0]), _split_axis(width, tile_shape[1])):
        content = input_tensor[rows.pixels, columns.pixels]
        tile = np.zeros((*tile_shape, channel_count), input_tensor.dtype)
        tile[: content.shape[0], : content.shape[1]] = content
        output_tensor[rows.output_cells, columns.output_cells] = run_tile(tile)[
            rows.tile_cells, columns.tile_cells
        ]
    return output_tensor


def _split_axis(length: int, tile_length: int) -> list[_Span]:
    context = int(_CONTEXT_FRACTION * tile_length) // ALIGNMENT * ALIGNMENT
    spans = []
    covered_length = 0
    while covered_length < length:
        start = max(min(covered_length - context, length - tile_length), 0)
        stop = start + tile_length
        used_stop = length if stop >= length else stop - context
        spans.append(
            _Span(
                pixels=slice(start, stop),
                output_cells=slice(covered_length // STRIDE, used_stop // STRIDE),
                tile_cells=slice((covered_length - start) // STRIDE, (used_stop - start) // STRIDE),
            )
        )
        covered_length = used_stop
    return spans
