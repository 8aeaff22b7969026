"""Fast image downscaling."""

from typing import Any

import cv2
from numpy.typing import NDArray


def resize_image(
    image: NDArray[Any], size: tuple[int, int], output: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Return `image` at `size` (width, height), written to `output` if that is given.

    Each pixel is the mean of 4 source pixels, or of 16 if the image shrinks by a factor of 6 or more. That is
    many times faster than the mean of all.
    """
    if image.shape[1] >= 6 * size[0] and image.shape[0] >= 6 * size[1]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size, output)
