"""Kanade-Lucas-Tomasi tracking: optical flow at corners, which one similarity transform checks."""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.corners import compute_space_time_response, detect_harris_corners
from transom.algorithms.features.flow import track_points
from transom.algorithms.tracking.visual.base import LOG_SIZE, VisualTracker
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    VisualTrackerOptions,
)
from transom.algorithms.types import FloatArray, Frame, Plane

PATCH_MARGIN = 16
CORNER_MARGIN = PATCH_MARGIN + 2
"""Corners are detected only this far inside the padded patch."""
WINDOW_SIDE = 7
MIN_CORNERS = 3
MIN_CONTRAST = 4
MAX_SCALE_CHANGE = 1.25
"""Ratio between consecutive frames, in either direction."""


class KltOptions(VisualTrackerOptions, frozen=True):
    max_features: Annotated[int, Meta(ge=4, le=200, description="Maximum number of corners.")] = 40
    max_residual: Annotated[
        float,
        Meta(
            ge=0.01,
            le=2,
            description="Largest error of a corner's window, relative to its variance.",
        ),
    ] = 0.5


class KltTracker(VisualTracker):
    """The score is the fraction of the tracked corners that pass the consistency check."""

    options: KltOptions
    SCORE_AT_ZERO_CONFIDENCE = 0.1
    SCORE_AT_FULL_CONFIDENCE = 0.4

    def _initialize_model(self, frame: Frame) -> None:
        self._update_model(frame)

    def _locate_target(self, frame: Frame) -> float:
        if len(self._corners) < MIN_CORNERS:
            return 0.0
        patch = self._extract_uint8_patch(frame, self.state)
        start_points = self._select_moving_corners(frame)
        end_points, is_tracked = track_points(self._previous_patch, patch, start_points, WINDOW_SIDE)
        if is_tracked.sum() < MIN_CORNERS:
            return 0.0
        transform, _ = cv2.estimateAffinePartial2D(
            start_points[is_tracked].astype(np.float32), end_points[is_tracked], ransacReprojThreshold=1
        )
        if transform is None:
            return 0.0
        scale = math.hypot(*transform[:, 0])
        if not 1 / MAX_SCALE_CHANGE < scale < MAX_SCALE_CHANGE:
            return 0.0
        residuals = self._compute_relative_residuals(patch, transform)[start_points[:, 1], start_points[:, 0]]
        is_inlier = is_tracked & (residuals < self.options.max_residual)
        if is_inlier.sum() >= MIN_CORNERS:
            centre = (np.array(patch.shape[::-1]) - 1) / 2
            transformed_offsets = (start_points[is_inlier] - centre) @ transform[:, :2].T
            self._translate_state(*np.median(end_points[is_inlier] - centre - transformed_offsets, axis=0))
            self.state[LOG_SIZE] += 0.5 * math.log(scale)
        return float(is_inlier.mean())

    def _update_model(self, frame: Frame) -> None:
        self._previous_patch = self._extract_uint8_patch(frame, self.state)
        self._previous_state = self.state.copy()
        interior = self._previous_patch[CORNER_MARGIN:-CORNER_MARGIN, CORNER_MARGIN:-CORNER_MARGIN]
        self._corners = (
            detect_harris_corners(interior, MIN_CONTRAST, self.options.max_features) + CORNER_MARGIN
        )

    def _select_moving_corners(self, frame: Frame) -> NDArray[Any]:
        """Return the two thirds of the corners with the most temporal change, to exclude the static floor."""
        same_region = self._extract_uint8_patch(frame, self._previous_state)
        response_map = compute_space_time_response(self._previous_patch, same_region)
        responses = response_map[self._corners[:, 1], self._corners[:, 0]]
        selected_count = max(2 * len(responses) // 3, MIN_CORNERS)
        corners: NDArray[Any] = self._corners[np.argsort(-responses, kind="stable")[:selected_count]]
        return corners

    def _compute_relative_residuals(self, patch: NDArray[Any], transform: NDArray[Any]) -> Plane:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        compensated = cv2.warpAffine(patch, transform, patch.shape[::-1], flags=flags)
        previous = self._previous_patch.astype(np.float32)
        error_variances = _compute_local_variances(compensated - previous)
        residuals: Plane = error_variances / (_compute_local_variances(previous) + MIN_CONTRAST)
        return residuals

    def _extract_uint8_patch(self, frame: Frame, state: FloatArray) -> NDArray[Any]:
        patch: NDArray[Any] = cv2.convertScaleAbs(self.extract_patch(frame.grey, PATCH_MARGIN, state)[0])
        return patch


def _compute_local_variances(plane: Plane) -> Plane:
    window_size = (WINDOW_SIDE, WINDOW_SIDE)
    variances: Plane = cv2.blur(plane**2, window_size) - cv2.blur(plane, window_size) ** 2
    return variances


METHOD = define_visual_method(
    name="klt",
    summary="Tracks corners from frame to frame. Tolerates continuous change of appearance.",
    source="Shi and Tomasi 1994; Laptev 2005; Porikli and Yilmaz, sections 3.3 and 4.4",
    options_class=KltOptions,
    tracker_class=KltTracker,
    memory_per_target_kib=8,
    working_memory_mb=0.3,
)
