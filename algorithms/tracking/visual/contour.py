"""Operations on the contours of the contour trackers.

A contour is a complex array, x + iy, in patch pixels from the centre of the patch.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.tracking.visual.base import LOG_SIZE, VisualTracker
from transom.algorithms.types import BoolArray, FloatArray, Plane

MIN_RELIABLE_CONTRAST = 0.7
FULLY_RELIABLE_CONTRAST = 0.85
MAX_LOG_SCALE_STEP = 0.1
EDGE_QUANTILES = (0.01, 0.99)
"""Of a region's area along each axis. They ignore a small region that noise creates."""
MIN_AREA = 4
"""In square patch pixels."""
TRACING_UPSAMPLING = 4


def convert_to_image_points(tracker: VisualTracker, contour: NDArray[Any]) -> FloatArray:
    """Return the (n, 2) image pixel coordinates of a contour in the patch of `tracker`."""
    pose = tracker.pose
    box_coordinates = np.column_stack([contour.real, contour.imag]) / tracker.patch_size
    points: FloatArray = box_coordinates @ pose[:2, :2].T + pose[:2, 2]
    return points


def trace_contours(tracker: VisualTracker, plane: Plane) -> list[FloatArray]:
    """Return the outlines, in image pixels, of the positive regions of a padded patch of `tracker`."""
    is_inside = cv2.resize(plane, None, fx=TRACING_UPSAMPLING, fy=TRACING_UPSAMPLING) > 0
    outlines, _ = cv2.findContours(is_inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    centre = (np.array(is_inside.shape[::-1]) - 1) / 2
    contours = [(outline[:, 0] - centre) @ (1, 1j) / TRACING_UPSAMPLING for outline in outlines]
    return [convert_to_image_points(tracker, contour) for contour in contours]


def has_interior(is_inside: BoolArray) -> bool:
    """Return whether a segmentation is large enough to be the target."""
    return bool(np.count_nonzero(is_inside) >= MIN_AREA)


def compute_region_edges(is_inside: BoolArray) -> FloatArray:
    """Return [[left, top], [right, bottom]] of a segmentation that `has_interior`, in its pixels."""
    edges = []
    for areas in (is_inside.sum(axis=0), is_inside.sum(axis=1)):
        fractions = np.append(0, areas.cumsum()) / areas.sum()
        edges.append(np.interp(EDGE_QUANTILES, fractions, np.arange(len(fractions))))
    return np.column_stack(edges)


def compute_extents(contour: NDArray[Any]) -> FloatArray:
    """Return the standard deviations of the x and y of `contour`."""
    return np.array([contour.real.std(), contour.imag.std()])


def compute_reliability(contrast: float) -> float:
    """Return how far a contour's extent can be trusted at a foreground `contrast`, from 0 to 1.

    Where the target's colours also occur around it, the contour leaks or shrinks, and a box that followed it
    would never recover.
    """
    return float(np.interp(contrast, (MIN_RELIABLE_CONTRAST, FULLY_RELIABLE_CONTRAST), (0, 1)))


def resize_target(tracker: VisualTracker, size_ratios: FloatArray, contrast: float) -> FloatArray:
    """Scale the target's width and height towards `size_ratios`, and return the factors that were applied."""
    log_scales = compute_reliability(contrast) * np.clip(
        np.log(size_ratios), -MAX_LOG_SCALE_STEP, MAX_LOG_SCALE_STEP
    )
    tracker.state[LOG_SIZE] += log_scales
    scales: FloatArray = np.exp(log_scales)
    return scales


def divide_by_scales(contour: NDArray[Any], scales: FloatArray) -> NDArray[Any]:
    """Return `contour` in the patch of a target whose width and height were multiplied by `scales`."""
    scaled_contour: NDArray[Any] = contour.real / scales[0] + 1j * contour.imag / scales[1]
    return scaled_contour
