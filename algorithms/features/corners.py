"""Harris corners, SIFT descriptors and space-time corners."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.gradients import compute_gradients
from transom.algorithms.types import Image, IndexArray, Plane

SIFT_LENGTH = 128
SIFT_NORM = 512
"""The Euclidean norm to which OpenCV scales a SIFT descriptor."""
STRUCTURE_TENSOR_WINDOW = (5, 5)
_SUPPRESSION_KERNEL = np.ones((3, 3), np.uint8)
_UNIT_CONTRAST_RESPONSE = 2.3e-11
"""OpenCV's Harris response to a right-angled corner of one grey level. It scales with contrast**4."""


def detect_harris_corners(grey: Image, contrast: float, max_corners: int) -> IndexArray:
    """Return the (n, 2) x and y of the local maxima of the Harris response, strongest first.

    A corner must be at least as strong as a right-angled one of `contrast` grey levels.
    """
    response = cv2.cornerHarris(grey, blockSize=3, ksize=3, k=0.04)
    min_response = _UNIT_CONTRAST_RESPONSE * contrast**4
    local_maxima = cv2.dilate(response, _SUPPRESSION_KERNEL)
    rows, columns = np.nonzero(response >= np.maximum(local_maxima, min_response))
    order = np.argsort(-response[rows, columns], kind="stable")
    return np.column_stack([columns, rows])[order[:max_corners]]


def compute_sift_descriptors(grey: Image, points: NDArray[Any], radius: float) -> NDArray[np.uint8]:
    """Return (n, SIFT_LENGTH) upright descriptors of the pixels within `radius` of the (n, 2) `points`."""
    if not len(points):
        return np.empty((0, SIFT_LENGTH), np.uint8)
    keypoints = [cv2.KeyPoint(x, y, radius / 3, 0) for x, y in points.tolist()]
    _, descriptors = cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(grey, keypoints)
    return descriptors.astype(np.uint8)


def compute_space_time_response(previous_grey: Image, grey: Image) -> Plane:
    """Return the determinant of the space-time structure tensor (Laptev 2005). It is 0 at static pixels."""
    gradient_x, gradient_y = compute_gradients(cv2.addWeighted(previous_grey, 0.5, grey, 0.5, 0))
    gradient_t = cv2.subtract(grey, previous_grey, dtype=cv2.CV_32F)
    xx = cv2.blur(gradient_x * gradient_x, STRUCTURE_TENSOR_WINDOW)
    yy = cv2.blur(gradient_y * gradient_y, STRUCTURE_TENSOR_WINDOW)
    tt = cv2.blur(gradient_t * gradient_t, STRUCTURE_TENSOR_WINDOW)
    xy = cv2.blur(gradient_x * gradient_y, STRUCTURE_TENSOR_WINDOW)
    xt = cv2.blur(gradient_x * gradient_t, STRUCTURE_TENSOR_WINDOW)
    yt = cv2.blur(gradient_y * gradient_t, STRUCTURE_TENSOR_WINDOW)
    determinant: Plane = xx * (yy * tt - yt * yt) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
    return determinant
