"""Affine image regions, and the warp that samples them.

A pose is a 3x3 matrix that maps the square from -0.5 to 0.5 to pixel coordinates, in which the centre of
the first pixel is at 0.5. A state is the same region as six parameters: x, y, log width, log height,
rotation and skew, with angles in radians.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.jit import kernel
from transom.algorithms.types import FloatArray

Windows = NDArray[Any]
"""float32, (count, planes, height, width)."""
Size = tuple[int, int]
"""Width and height, in pixels."""

SERIES_TERM_COUNT = 16
MAX_POSE_ELEMENT = 1e9


class Box(NamedTuple):
    """An axis-aligned box, as its centre and its size in pixels."""

    x: float
    y: float
    width: float
    height: float

    def to_state(self) -> FloatArray:
        """Return the (6,) state of this box, with no rotation or skew."""
        return np.array([self.x, self.y, math.log(self.width), math.log(self.height), 0, 0])


def pose_to_state(pose: FloatArray) -> FloatArray:
    """Convert one (3, 3) pose to its (6,) state. This is the inverse of `states_to_poses`."""
    width_x, height_x, x = pose[0].tolist()
    width_y, height_y, y = pose[1].tolist()
    log_width = math.log(math.hypot(width_x, width_y))
    log_height = math.log(math.hypot(height_x, height_y))
    rotation = math.atan2(width_y, width_x)
    skew = math.remainder(math.atan2(-height_x, height_y) - rotation, math.tau)
    return np.array([x, y, log_width, log_height, rotation, skew])


def states_to_poses(states: FloatArray) -> FloatArray:
    """Convert (n, 6) states to (n, 3, 3) poses."""
    x, y, log_width, log_height, rotation, skew = states.T
    width = np.exp(log_width)
    height = np.exp(log_height)
    poses = np.zeros((len(states), 3, 3))
    poses[:, 0, 0] = width * np.cos(rotation)
    poses[:, 0, 1] = -height * np.sin(rotation + skew)
    poses[:, 0, 2] = x
    poses[:, 1, 0] = width * np.sin(rotation)
    poses[:, 1, 1] = height * np.cos(rotation + skew)
    poses[:, 1, 2] = y
    poses[:, 2, 2] = 1
    return poses


def compute_exponential_map(motions: ArrayLike) -> FloatArray:
    """Map small (..., 6) elements of the affine Lie algebra to (..., 3, 3) affine transforms.

    The six values of an element are the top two rows of its matrix.
    """
    elements = np.asarray(motions, np.float64)
    batch_shape = elements.shape[:-1]
    generators = np.zeros((*batch_shape, 3, 3))
    generators[..., :2, :] = elements.reshape(*batch_shape, 2, 3)
    transforms = np.eye(3) + generators / SERIES_TERM_COUNT
    for order in range(SERIES_TERM_COUNT - 1, 0, -1):
        transforms = np.eye(3) + generators @ transforms / order
    return transforms


def compute_logarithm_map(poses: NDArray[Any]) -> FloatArray:
    """Invert `compute_exponential_map`. The series converges for rotations well below 90 degrees."""
    term = (poses - np.eye(3)) @ np.linalg.inv(poses + np.eye(3))
    term_ratio = term @ term
    generators = np.zeros_like(poses)
    for order in range(SERIES_TERM_COUNT):
        generators = generators + 2 * term / (2 * order + 1)
        term = term @ term_ratio
    return generators[..., :2, :].reshape(*poses.shape[:-2], 6)


@kernel
def _sample_bilinear(image: NDArray[Any], poses: NDArray[Any], windows: Windows) -> None:
    row_count, column_count, plane_count = image.shape
    height, width = windows.shape[2:]
    zero = np.float32(0)
    half = np.float32(0.5)
    max_x = np.float32(column_count - 1.001)
    max_y = np.float32(row_count - 1.001)
    values = image.ravel()
    row_stride = np.uint32(column_count * plane_count)
    pixel_stride = np.uint32(plane_count)
    offsets = np.empty(width, np.uint32)
    x_fractions = np.empty(width, np.float32)
    y_fractions = np.empty(width, np.float32)
    unit_xs = (np.arange(width).astype(np.float32) + half) / np.float32(width) - half
    for index in range(len(poses)):
        for row in range(height):
            unit_y = (np.float32(row) + half) / np.float32(height) - half
            row_centre_x = poses[index, 0, 1] * unit_y + poses[index, 0, 2] - half
            row_centre_y = poses[index, 1, 1] * unit_y + poses[index, 1, 2] - half
            row_span_x = poses[index, 0, 0]
            row_span_y = poses[index, 1, 0]
            for column in range(width):
                x = min(max(row_centre_x + row_span_x * unit_xs[column], zero), max_x)
                y = min(max(row_centre_y + row_span_y * unit_xs[column], zero), max_y)
                left = np.int32(x)
                top = np.int32(y)
                offsets[column] = top * row_stride + left * pixel_stride
                x_fractions[column] = x - np.float32(left)
                y_fractions[column] = y - np.float32(top)
            for plane in range(plane_count):
                for column in range(width):
                    offset = offsets[column] + np.uint32(plane)
                    upper = np.float32(values[offset])
                    lower = np.float32(values[offset + row_stride])
                    upper_right = np.float32(values[offset + pixel_stride])
                    lower_right = np.float32(values[offset + row_stride + pixel_stride])
                    upper += x_fractions[column] * (upper_right - upper)
                    lower += x_fractions[column] * (lower_right - lower)
                    windows[index, plane, row, column] = upper + y_fractions[column] * (lower - upper)


def warp_windows(image: NDArray[Any], poses: FloatArray, size: Size) -> Windows:
    """Sample one window for each pose, with bilinear interpolation and replicated borders.

    Args:
        image: (height, width) or (height, width, planes), at least 2x2 pixels.
        poses: (n, 3, 3) or (3, 3).
        size: Size of each output window.
    """
    pixels = np.ascontiguousarray(image).reshape(*image.shape[:2], -1)
    matrices = poses.reshape(-1, 3, 3).astype(np.float32)
    # NaN or huge elements would make the kernel read outside the image.
    matrices[~(np.abs(matrices) < MAX_POSE_ELEMENT)] = 0
    width, height = size
    windows = np.empty((len(matrices), pixels.shape[2], height, width), np.float32)
    _sample_bilinear(pixels, matrices, windows)
    return windows
