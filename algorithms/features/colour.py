"""A YUV colour space. It separates luma from chroma, and is linear, so a shadow only scales a colour."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.jit import kernel
from transom.algorithms.types import Image, Plane

Planes = NDArray[Any]
"""float32, (height, planes, width). A band of rows is contiguous, and loops along a row vectorise."""

CHROMA_WEIGHT = 1.5
"""A camera's chroma is less noisy than its luma, so a difference in chroma is weighted more."""
_LUMA = np.array([0.114, 0.587, 0.299])
_BLUE_CHROMA = CHROMA_WEIGHT * 0.564 * ((1, 0, 0) - _LUMA)
_RED_CHROMA = CHROMA_WEIGHT * 0.713 * ((0, 0, 1) - _LUMA)
BGR_TO_YUV = np.array([_LUMA, _BLUE_CHROMA, _RED_CHROMA])
YUV_TO_BGR = np.linalg.inv(BGR_TO_YUV)


@kernel
def _apply_colour_matrix(rows: Image, matrix: NDArray[Any], planes: Planes) -> None:
    for y in range(len(rows)):
        row = rows[y]
        for plane in range(3):
            blue, green, red = matrix[plane]
            output = planes[y, plane]
            for x in range(len(output)):
                output[x] = blue * row[3 * x] + green * row[3 * x + 1] + red * row[3 * x + 2]


def convert_to_yuv_planes(image: Image, gains: ArrayLike = 1.0) -> Planes:
    """Convert a BGR image to luma, from 0 to 255, and blue and red chroma, centred on 0.

    `gains` multiplies the blue, green and red channels before the conversion.
    """
    height, width = image.shape[:2]
    planes = np.empty((height, 3, width), np.float32)
    rows = np.ascontiguousarray(image).reshape(height, -1)
    _apply_colour_matrix(rows, (BGR_TO_YUV * np.asarray(gains)).astype(np.float32), planes)
    return planes


def compute_squared_norms(planes: Planes) -> Plane:
    """Return each pixel's sum of squares over the planes: (..., planes, width) gives (..., width)."""
    squared_norms: Plane = np.einsum("...cw,...cw->...w", planes, planes)
    return squared_norms
