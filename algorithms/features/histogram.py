"""Kernel-weighted colour histograms, and their Bhattacharyya coefficient."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.affine import Windows
from transom.algorithms.jit import kernel
from transom.algorithms.types import FloatArray, IndexArray

LUMA_BIN_COUNT = 12
"""Luma has more bins than chroma, so that histograms from a grey camera are still distinctive."""
CHROMA_BIN_COUNT = 5
COLOUR_BIN_COUNT = LUMA_BIN_COUNT * CHROMA_BIN_COUNT * CHROMA_BIN_COUNT
CHROMA_GAIN = 7
DARK_OFFSET_LEVELS = 40
"""Added to the luma that divides the chroma, so that the noise of dark pixels is not amplified."""


@kernel
def _quantise_colours(colours: NDArray[Any], bins: IndexArray) -> None:
    for window in range(len(colours)):
        for pixel in range(colours.shape[2]):
            blue = colours[window, 0, pixel]
            green = colours[window, 1, pixel]
            red = colours[window, 2, pixel]
            luma = (blue + 2 * green + red) / 4
            bin_index = int(luma * LUMA_BIN_COUNT / 256)
            for channel in (blue, red):
                chroma = CHROMA_BIN_COUNT / 2 + CHROMA_GAIN * (channel - luma) / (luma + DARK_OFFSET_LEVELS)
                bin_index = bin_index * CHROMA_BIN_COUNT + int(min(max(chroma, 0), CHROMA_BIN_COUNT - 1))
            bins[window, pixel] = bin_index


def compute_colour_bins(windows: Windows) -> IndexArray:
    """Return the (count, pixels) bin indices of BGR `windows`.

    Raises:
        ValueError: `windows` does not have three planes. The kernel would leave bins unset.
    """
    if windows.shape[1] != 3:
        raise ValueError(f"windows must have 3 planes, got shape {windows.shape}")
    bins = np.empty((len(windows), windows[0, 0].size), np.intp)
    _quantise_colours(windows.reshape(len(windows), 3, -1), bins)
    return bins


@kernel
def _accumulate_histograms(bins: IndexArray, kernels: FloatArray, histograms: NDArray[Any]) -> None:
    for window in range(len(bins)):
        for kernel_index in range(len(kernels)):
            for pixel in range(bins.shape[1]):
                histograms[window, kernel_index, bins[window, pixel]] += kernels[kernel_index, pixel]


def compute_histograms(bins: IndexArray, kernels: FloatArray) -> NDArray[Any]:
    """Return (count, kernels, COLOUR_BIN_COUNT) histograms that each sum to 1.

    Args:
        bins: (count, pixels) from `compute_colour_bins`.
        kernels: (kernels, pixels) pixel weights.
    """
    histograms = np.zeros((len(bins), len(kernels), COLOUR_BIN_COUNT), np.float32)
    normalised_kernels = kernels / np.maximum(kernels.sum(axis=1, keepdims=True), 1e-9)
    _accumulate_histograms(bins, normalised_kernels, histograms)
    return histograms


def compute_bhattacharyya_coefficient(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return the similarity of (..., kernels, bins) histograms, averaged over the kernels: 1 if equal."""
    coefficients: NDArray[Any] = np.sqrt(first * second).sum(axis=-1).mean(axis=-1)
    return coefficients
