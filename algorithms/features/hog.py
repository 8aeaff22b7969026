"""Histograms of oriented gradients (HOG)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Windows
from transom.algorithms.jit import kernel

ORIENTATION_BIN_COUNT = 9
CELL_SIDE = 4
"""In pixels."""
MAX_CELLS_PER_ROW = 8
NOISE_GRADIENT = 1.5
"""In grey levels per pixel. It regularises the normalisation, which would otherwise amplify noise."""
MAX_NORMALISED_VALUE = 0.3


@kernel
def _accumulate_orientations(planes: NDArray[Any], cell_side: int, histograms: NDArray[Any]) -> None:
    height = histograms.shape[2] * cell_side
    width = histograms.shape[3] * cell_side
    magnitudes = np.zeros(width, np.float32)
    bin_positions = np.zeros(width, np.float32)
    quarter_pi = np.float32(math.pi / 4)
    half = np.float32(0.5)
    for plane in range(len(planes)):
        for y in range(1, height - 1):
            for x in range(width - 2):
                dx = planes[plane, y, x + 2] - planes[plane, y, x]
                dy = planes[plane, y + 1, x + 1] - planes[plane, y - 1, x + 1]
                # A cubic approximates the arc tangent to half a degree. The trained models depend on it.
                ratio = (abs(dx) - abs(dy)) / (abs(dx) + abs(dy) + np.float32(1e-6))
                angle = quarter_pi + ratio * (np.float32(0.1963) * ratio * ratio - np.float32(0.9817))
                angle = max(angle, np.float32(0))
                angle = 4 * quarter_pi - angle if dx * dy < 0 else angle
                magnitudes[x] = half * np.sqrt(dx * dx + dy * dy)
                bin_positions[x] = angle * np.float32(ORIENTATION_BIN_COUNT / math.pi)
            for x in range(width - 2):
                lower_bin = int(bin_positions[x])
                upper_vote = magnitudes[x] * (bin_positions[x] - np.float32(lower_bin))
                row = y // cell_side
                column = (x + 1) // cell_side
                lower_vote = magnitudes[x] - upper_vote
                histograms[plane, lower_bin % ORIENTATION_BIN_COUNT, row, column] += lower_vote
                histograms[plane, (lower_bin + 1) % ORIENTATION_BIN_COUNT, row, column] += upper_vote


def compute_cell_histograms(windows: Windows, cell_side: int = CELL_SIDE) -> NDArray[Any]:
    """Return each cell's mean gradient magnitude by orientation, in grey levels per pixel.

    The shape is (count, planes, ORIENTATION_BIN_COUNT, rows, columns).
    """
    count, plane_count, height, width = windows.shape
    histogram_shape = (ORIENTATION_BIN_COUNT, height // cell_side, width // cell_side)
    histograms = np.zeros((count * plane_count, *histogram_shape), np.float32)
    _accumulate_orientations(np.ascontiguousarray(windows).reshape(-1, height, width), cell_side, histograms)
    histograms /= cell_side * cell_side
    return histograms.reshape(count, plane_count, *histogram_shape)


def normalise_histograms(histograms: NDArray[Any], axis: int) -> NDArray[Any]:
    """Normalise to about unit L2 norm along `axis`, then clip so that no single edge dominates."""
    norms = np.sqrt(np.square(histograms).sum(axis=axis, keepdims=True) + NOISE_GRADIENT**2)
    clipped: NDArray[Any] = np.minimum(histograms / norms, MAX_NORMALISED_VALUE)
    return clipped


def _create_pooling_matrix(half_cell_count: int) -> NDArray[Any]:
    """Return (cells, half cells) weights that interpolate each half cell linearly between two cells."""
    distances = np.abs(np.arange(half_cell_count) - 2 * np.arange(half_cell_count // 2)[:, None] - 0.5)
    return np.maximum(1 - distances / 2, 0).astype(np.float32) / 2


def _compute_pooled_histograms(windows: Windows, cell_side: int) -> NDArray[Any]:
    """Return cell histograms pooled from half cells, which makes them insensitive to a shift of one pixel."""
    half_cells = compute_cell_histograms(windows, cell_side // 2)
    row_count, column_count = half_cells.shape[3:]
    cells: NDArray[Any] = (
        _create_pooling_matrix(row_count) @ half_cells @ _create_pooling_matrix(column_count).T
    )
    return cells


def compute_hog_blocks(windows: Windows) -> NDArray[Any]:
    """Return (count, values, rows, columns) normalised descriptors of overlapping blocks of 2x2 cells."""
    cells = _compute_pooled_histograms(windows, max(CELL_SIDE, windows.shape[3] // MAX_CELLS_PER_ROW))
    block_cells = [cells[..., :-1, :-1], cells[..., :-1, 1:], cells[..., 1:, :-1], cells[..., 1:, 1:]]
    blocks = normalise_histograms(np.concatenate(block_cells, axis=2), axis=2)
    return blocks.reshape(len(blocks), -1, *blocks.shape[3:])
