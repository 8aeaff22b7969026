"""A background of corner descriptors. An unmatched corner that moves consistently is foreground."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundModel,
    BackgroundOptions,
    ColourThreshold,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.features.corners import (
    SIFT_LENGTH,
    SIFT_NORM,
    compute_sift_descriptors,
    detect_harris_corners,
)
from transom.algorithms.features.flow import track_points
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, Image, IndexArray, Plane

CELL_SIDE_PIXELS = 3
"""The model stores one descriptor for each cell."""
PIXELS_PER_CORNER = 60
EXTRA_CORNER_COUNT = 100
UPSCALE_FACTOR = 2
"""At the working size, a person has too few corners."""
TRACKING_WINDOW_SIDE = 4 * UPSCALE_FACTOR + 1
CORNER_RADIUS_PIXELS = SHOULDER_WIDTH_PIXELS / 3
"""The radius of the image region that one corner represents."""
DISC_RADIUS_PIXELS = SHOULDER_WIDTH_PIXELS // 2
EROSION_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
"""Corners lie mostly on a person's contour. Discs around them fill the interior, and erosion removes the
part outside the contour."""
FOREGROUND_SCORE = 2
MAX_DESCRIPTOR_DISTANCE = 0.6 * SIFT_NORM
MIN_BACKGROUND_WEIGHT = 0.15
MIN_SPEED_SHOULDERS_PER_S = 0.3
_NEIGHBOUR_OFFSETS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


class CornerBackgroundOptions(BackgroundOptions, frozen=True):
    levels: ColourThreshold = 10.0


class _Corners(NamedTuple):
    """The corners of one frame."""

    t: float
    grey: Image
    """The upscaled image."""
    points: IndexArray
    """(n, 2) x and y in `grey`."""
    descriptors: NDArray[np.uint8]

    @property
    def cells(self) -> IndexArray:
        """(n, 2) column and row in the model's grid, which has a border of one cell."""
        return self.points // (UPSCALE_FACTOR * CELL_SIDE_PIXELS) + 1


class CornerBackground(BackgroundModel):
    def __init__(self, options: CornerBackgroundOptions, first_frame: YuvFrame) -> None:
        self._min_contrast_levels = options.levels
        grid_shape = [side // CELL_SIDE_PIXELS + 3 for side in first_frame.luma.shape]
        self._descriptors = np.zeros((*grid_shape, SIFT_LENGTH), np.uint8)
        self._weights = np.zeros(grid_shape, np.float32)
        self._corners = self._detect_corners(first_frame)
        self.update(first_frame, np.ones_like(first_frame.luma), slice(0, None))

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        previous_grey = self._corners.grey
        elapsed_s = frame.compute_elapsed_s(self._corners.t)
        self._corners = self._detect_corners(frame)
        cell_columns, cell_rows = (self._corners.cells[:, None] + _NEIGHBOUR_OFFSETS).T
        is_background = self._match_descriptors(cell_rows, cell_columns)
        is_background &= self._weights[cell_rows, cell_columns] > MIN_BACKGROUND_WEIGHT
        new_points = self._corners.points[~is_background.any(axis=0)]
        is_moving = _find_consistent_motion(self._corners.grey, previous_grey, new_points, elapsed_s)
        scores = np.zeros(frame.luma.shape, np.float32)
        for x, y in (new_points[is_moving] // UPSCALE_FACTOR).tolist():
            cv2.circle(scores, (x, y), DISC_RADIUS_PIXELS, (FOREGROUND_SCORE,), cv2.FILLED)
        eroded_scores: Plane = cv2.erode(scores, EROSION_KERNEL)
        return eroded_scores[rows]

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        """Reinforce matching descriptors. Weaken the others, and replace them once they are weak."""
        x, y = (self._corners.points // UPSCALE_FACTOR).T
        indices = np.flatnonzero((y >= rows.start) & (y < rows.start + len(rates)))
        corner_rates = rates[y[indices] - rows.start, x[indices]]
        cell_columns, cell_rows = self._corners.cells.T
        is_match = self._match_descriptors(cell_rows, cell_columns)[indices]
        cell_rows = cell_rows[indices]
        cell_columns = cell_columns[indices]
        weights = self._weights[cell_rows, cell_columns] * (1 - corner_rates)
        is_replaced = ~is_match & (weights < corner_rates)
        is_stored = is_match | is_replaced
        weights[is_replaced] = 0
        self._weights[cell_rows, cell_columns] = weights + corner_rates * is_stored
        descriptors = self._corners.descriptors[indices[is_stored]]
        self._descriptors[cell_rows[is_stored], cell_columns[is_stored]] = descriptors

    def _detect_corners(self, frame: YuvFrame) -> _Corners:
        grey = cv2.resize(
            frame.to_grey(), None, fx=UPSCALE_FACTOR, fy=UPSCALE_FACTOR, interpolation=cv2.INTER_CUBIC
        )
        max_corners = frame.luma.size // PIXELS_PER_CORNER + EXTRA_CORNER_COUNT
        points = detect_harris_corners(grey, self._min_contrast_levels, max_corners)
        descriptors = compute_sift_descriptors(grey, points, UPSCALE_FACTOR * CORNER_RADIUS_PIXELS / 2)
        return _Corners(frame.t, grey, points, descriptors)

    def _match_descriptors(self, cell_rows: IndexArray, cell_columns: IndexArray) -> BoolArray:
        """Return whether each of the n current corners matches the descriptors in its (..., n) cells."""
        errors = self._descriptors[cell_rows, cell_columns].astype(np.float32) - self._corners.descriptors
        is_match: BoolArray = np.einsum("...k,...k->...", errors, errors) < MAX_DESCRIPTOR_DISTANCE**2
        return is_match


def _find_consistent_motion(
    grey: Image, previous_grey: Image, points: IndexArray, elapsed_s: float
) -> BoolArray:
    """Mark the `points` that move at walking speed and pass a forward-backward tracking check."""
    previous_points, is_found = track_points(grey, previous_grey, points, TRACKING_WINDOW_SIDE)
    returned_points, is_returned = track_points(previous_grey, grey, previous_points, TRACKING_WINDOW_SIDE)
    displacements = np.hypot(*(previous_points - points).T) / UPSCALE_FACTOR
    round_trip_errors = np.hypot(*(returned_points - points).T) / UPSCALE_FACTOR
    is_fast = displacements > MIN_SPEED_SHOULDERS_PER_S * SHOULDER_WIDTH_PIXELS * elapsed_s
    is_consistent = round_trip_errors < 0.5 * displacements + 0.5
    is_moving: BoolArray = is_found & is_returned & is_fast & is_consistent
    return is_moving


METHOD: Method[CornerBackgroundOptions, Detector] = create_background_method(
    name="corner-background",
    summary="Matches corners by SIFT descriptors, which are insensitive to illumination.",
    source="Zhu, Avidan and Cheng 2005; Porikli and Yilmaz, section 2.2",
    options_class=CornerBackgroundOptions,
    model_class=CornerBackground,
    bytes_per_pixel=lambda options: 40,
)
