"""Validates the arrays that callers pass. The compiled kernels behind the API check no shape or index."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.geometry.affine import Size
from transom.algorithms.types import FloatArray, Image

MIN_IMAGE_SIDE_PIXELS = 16
MAX_IMAGE_SIDE_PIXELS = 8192
MAX_IMAGE_ASPECT_RATIO = 10


def convert_image(image: NDArray[np.uint8], expected_size: Size | None = None) -> Image:
    """Return `image` as a contiguous BGR array, which may share its memory.

    Args:
        image: uint8, of shape (height, width, 3), (height, width, 1) or (height, width).
        expected_size: The width and height of the first frame, if `image` is a later one.

    Raises:
        TypeError: `image` is not a uint8 array.
        ValueError: Its shape or size is not supported, or its size is not `expected_size`.
    """
    if not isinstance(image, np.ndarray):
        raise TypeError(f"image must be a NumPy array, got {type(image).__name__}")
    if image.dtype != np.uint8:
        raise TypeError(f"image must have dtype uint8, with values from 0 to 255, got {image.dtype}")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise ValueError(f"image must have shape (height, width, 3) or (height, width), got {image.shape}")
    _validate_image_size(get_image_size(image), expected_size)
    # numba would compile each kernel again for a read-only or a strided array.
    pixels = np.require(image, requirements=["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
    return pixels if pixels.shape[2:] == (3,) else cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)


def get_image_size(image: Image) -> Size:
    """Return the width and height of `image`."""
    height, width = image.shape[:2]
    return width, height


def convert_numbers(name: str, values: ArrayLike) -> FloatArray:
    """Return the argument `name` as a new float64 array.

    Raises:
        TypeError: `values` contains something other than integers and floats.
        ValueError: A value is NaN or infinite, or the rows differ in length.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must contain integers or floats, got dtype {array.dtype}")
    numbers = array.astype(np.float64)
    is_finite = np.isfinite(numbers)
    if not is_finite.all():
        raise ValueError(f"{name} must be finite, got {numbers[~is_finite][0]}")
    return numbers


def _validate_image_size(size: Size, expected_size: Size | None) -> None:
    width, height = size
    if min(size) < MIN_IMAGE_SIDE_PIXELS or max(size) > MAX_IMAGE_SIDE_PIXELS:
        raise ValueError(
            f"image width and height must be between {MIN_IMAGE_SIDE_PIXELS} and {MAX_IMAGE_SIDE_PIXELS} "
            f"pixels, got {width}x{height}"
        )
    if max(size) > MAX_IMAGE_ASPECT_RATIO * min(size):
        raise ValueError(f"image aspect ratio must be at most {MAX_IMAGE_ASPECT_RATIO}, got {width}x{height}")
    if expected_size is not None and size != expected_size:
        expected_width, expected_height = expected_size
        raise ValueError(
            f"image must have the first frame's size, {expected_width}x{expected_height}, "
            f"got {width}x{height}"
        )
