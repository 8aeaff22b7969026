"""Image gradients, edges and the distance transform."""

import cv2
import numpy as np

from transom.algorithms.features.colour import Planes
from transom.algorithms.types import Image, IndexArray, Plane


def compute_gradients(plane: Plane) -> tuple[Plane, Plane]:
    """Return the Sobel derivatives along x and y, in grey levels per pixel."""
    gradient_x = cv2.Sobel(plane, cv2.CV_32F, 1, 0, scale=1 / 8)
    gradient_y = cv2.Sobel(plane, cv2.CV_32F, 0, 1, scale=1 / 8)
    return gradient_x, gradient_y


def compute_edge_strengths(planes: Planes, points: IndexArray) -> Plane:
    """Return the (n,) norms of the central colour differences at the (n, 2) pixels, given as x and y."""
    height, _, width = planes.shape
    x, y = np.clip(points, 1, (width - 2, height - 2)).T
    differences_x = planes[y, :, x + 1] - planes[y, :, x - 1]
    differences_y = planes[y + 1, :, x] - planes[y - 1, :, x]
    strengths: Plane = np.sqrt((differences_x * differences_x + differences_y * differences_y).sum(axis=1))
    return strengths


def detect_canny_edges(plane: Plane, contrast: float) -> Image:
    """Return a mask with 255 on each edge whose contrast somewhere reaches about `contrast` grey levels."""
    return cv2.Canny(cv2.convertScaleAbs(plane), 1.2 * contrast, 2.4 * contrast, L2gradient=True)


def compute_distance_transform(edges: Image, max_distance: float) -> Plane:
    """Return each pixel's distance to the nearest pixel of value 255, clamped to `max_distance`."""
    distances: Plane = np.minimum(cv2.distanceTransform(~edges, cv2.DIST_L2, 3), np.float32(max_distance))
    return distances
