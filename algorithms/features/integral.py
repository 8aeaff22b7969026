"""Integral images, which give the sum over any rectangle in constant time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.jit import kernel

Edge = int | slice | NDArray[Any]
"""The coordinate of one side of a rectangle, or of many rectangles."""


@kernel
def _accumulate_integrals(planes: NDArray[Any], integrals: NDArray[Any]) -> None:
    for plane in range(len(planes)):
        for y in range(planes.shape[1]):
            row_sum = np.float32(0)
            for x in range(planes.shape[2]):
                row_sum += planes[plane, y, x]
                integrals[plane, y + 1, x + 1] = integrals[plane, y, x + 1] + row_sum


def compute_integral_images(planes: NDArray[Any]) -> NDArray[Any]:
    """Return the float32 (..., height + 1, width + 1) integral images of (..., height, width) `planes`.

    With one plane for each bin, the result is an integral histogram.
    """
    height, width = planes.shape[-2:]
    integrals = np.zeros((*planes.shape[:-2], height + 1, width + 1), np.float32)
    flat_planes = np.ascontiguousarray(planes, np.float32).reshape(-1, height, width)
    _accumulate_integrals(flat_planes, integrals.reshape(-1, height + 1, width + 1))
    return integrals


def sum_rectangles(integrals: NDArray[Any], left: Edge, top: Edge, right: Edge, bottom: Edge) -> NDArray[Any]:
    """Return the sums over the rectangles. `right` and `bottom` are exclusive."""
    sums: NDArray[Any] = (
        integrals[..., bottom, right]
        - integrals[..., top, right]
        - integrals[..., bottom, left]
        + integrals[..., top, left]
    )
    return sums
