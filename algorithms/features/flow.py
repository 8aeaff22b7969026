"""Dense and sparse optical flow between two grey images."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import BoolArray, Image, Plane

FlowField = NDArray[Any]
"""float32, (height, width, 2): each pixel's displacement in x and y, in pixels."""

MIN_IMAGE_SIDE = 32
"""In pixels, for `DenseFlow`."""
NOISE_LEVELS = 3.0


class DenseFlow:
    """Dense inverse search (Kroeger and others 2016) between consecutive images."""

    def __init__(self, grey: Image) -> None:
        self.previous_grey = grey
        """The image before the one last given to `compute_backward_flow`."""
        self._current_grey = grey
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._estimator.setFinestScale(0)
        self._estimator.setGradientDescentIterations(8)

    def compute_backward_flow(self, grey: Image) -> FlowField:
        """Return the displacement from each pixel of `grey` to its position in the previous image."""
        self.previous_grey = self._current_grey
        self._current_grey = grey
        flow: FlowField = self._estimator.calc(grey, self.previous_grey, None)  # type: ignore[call-overload]
        return flow


def warp_by_flow(image: NDArray[Any], flow: FlowField) -> NDArray[Any]:
    """Sample `image` at each pixel's position plus its flow, with replicated borders."""
    height, width = flow.shape[:2]
    source_x = flow[..., 0] + np.arange(width, dtype=np.float32)
    source_y = flow[..., 1] + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def track_points(
    grey: Image, target_grey: Image, points: NDArray[Any], window_side: int
) -> tuple[NDArray[np.float32], BoolArray]:
    """Track (n, 2) pixel positions from `grey` to `target_grey`, by pyramidal Lucas-Kanade.

    Returns:
        The (n, 2) positions in `target_grey`, and (n,) flags that mark the points that were found.
    """
    if not len(points):
        return np.empty((0, 2), np.float32), np.empty(0, np.bool_)
    start_points = points.astype(np.float32)
    end_points, statuses, _ = cv2.calcOpticalFlowPyrLK(
        grey, target_grey, start_points, start_points.copy(), winSize=(window_side, window_side), maxLevel=2
    )
    return end_points.reshape(-1, 2).astype(np.float32), statuses.ravel() > 0


def compute_flow_support(
    backward_flow: FlowField,
    grey: Image,
    previous_grey: Image,
    background_flow: FlowField,
) -> Plane:
    """Return a ratio that exceeds 1 where `backward_flow` fits clearly better than `background_flow`.

    Flow spreads onto the textureless floor around a moving person. There any displacement fits, so the
    ratio is low.
    """
    flow_residuals = compute_flow_residuals(backward_flow, grey, previous_grey)
    background_residuals = compute_flow_residuals(background_flow, grey, previous_grey)
    ratios: Plane = background_residuals / (0.5 * flow_residuals + NOISE_LEVELS)
    return ratios


def compute_flow_residuals(backward_flow: FlowField, grey: Image, previous_grey: Image) -> Plane:
    """Return the local mean absolute difference between `grey` and the warped `previous_grey`."""
    differences = cv2.absdiff(grey, warp_by_flow(previous_grey, backward_flow))
    return cv2.blur(differences.astype(np.float32), (3, 3))
