"""Turns a model's foreground scores into a mask, and the mask into the model's learning rates."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundOptions,
    ModelFactory,
    YuvFrame,
)
from transom.algorithms.detection.background.flicker import PEDESTRIAN_FLICKER_RATE, FlickerEstimator
from transom.algorithms.detection.background.illumination import estimate_gains, suppress_shadows
from transom.algorithms.detection.background.initial_median import InitialMedian
from transom.algorithms.features.colour import convert_to_yuv_planes
from transom.algorithms.features.gradients import compute_edge_strengths
from transom.algorithms.types import BoolArray, Image, Plane

MAX_SCORE = 2.0
SMOOTHING_WINDOW = (5, 5)
MORPHOLOGY_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
MAX_HOLE_AREA_PIXELS = 2 * SHOULDER_WIDTH_PIXELS**2
UPDATE_INTERVAL_S = 0.12
PIXELS_PER_BAND = 20_000
INITIAL_MEMORY_S = 0.3
"""The time constant of a new model. It grows with the model's age, up to `memory_s`."""
MOTION_THRESHOLD_LEVELS = 12
MOTION_WINDOW = (2 * SHOULDER_WIDTH_PIXELS + 1, 2 * SHOULDER_WIDTH_PIXELS + 1)
MIN_MOTION_DENSITY = 2
"""The moving fraction of `MOTION_WINDOW`, out of 255, above which its centre counts as moving."""
STATIC_TIMEOUT_S = 15.0
"""A blob without motion for this long is a static object, and is learned as background."""
FOREGROUND_RATE_FACTOR = 0.02
"""Multiplies the learning rate under all other blobs."""
MAX_GHOST_EDGE_RATIO = 0.6
"""A ghost is a blob left by a removed object: its contour is weaker in the frame than in the background."""
MAX_GHOST_MOVING_FRACTION = 0.15


class Segmenter:
    """Runs one background model on BGR images at the working size.

    Call `set_frame`, then `compute_mask`, then `update_background`.

    Attributes:
        model: The background model.
        mask: The latest uint8 foreground mask, with 1 for foreground.
    """

    def __init__(
        self, create_model: ModelFactory, options: BackgroundOptions, t: float, image: Image
    ) -> None:
        shape = image.shape[:2]
        self._options = options
        self._start_t = t
        self._image = image
        self._gains = np.ones(3)
        self._frame = YuvFrame(t, convert_to_yuv_planes(image))
        self._last_update_frame = self._frame
        self.model = create_model(self._frame)
        self.mask: Image = np.zeros(shape, np.uint8)
        self._mean_background = self._frame.planes.copy()
        # The raw mask is the thresholded score, before any filtering.
        self._raw_mask = np.zeros(shape, np.bool_)
        self._flicker = FlickerEstimator(self._frame)
        self._initial_median = InitialMedian(t, image)
        self._last_motion_t = np.full(shape, -math.inf)

    def set_frame(self, t: float, image: Image) -> float:
        """Copy `image` as the current frame, and return the mean gain that matches it to the background."""
        self._gains = estimate_gains(image, self._mean_background)
        self._frame = YuvFrame(t, convert_to_yuv_planes(image, self._gains))
        self._image = image.copy()
        return float(self._gains.mean())

    def compute_mask(self, rows: slice) -> Image:
        """Segment `rows` of the current frame, and return the full-size `mask`, which is 0 elsewhere."""
        scores = self.model.compute_scores(self._frame, rows)
        self._raw_mask = np.zeros_like(self._raw_mask)
        self._raw_mask[rows] = scores > 1
        weighted_scores = cv2.min(cv2.multiply(scores, self._flicker.score_weights[rows]), MAX_SCORE)
        if self._options.shadows:
            suppress_shadows(weighted_scores, self._frame.planes[rows], self._mean_background[rows])
        self.mask = np.zeros_like(self.mask)
        smoothed_mask = (cv2.blur(weighted_scores, SMOOTHING_WINDOW) > 1).view(np.uint8)
        if cv2.countNonZero(smoothed_mask):
            self.mask[rows] = _fill_holes(cv2.morphologyEx(smoothed_mask, cv2.MORPH_CLOSE, MORPHOLOGY_KERNEL))
        return self.mask

    def update_background(self) -> Iterator[None]:
        """Update the model if `UPDATE_INTERVAL_S` has elapsed, yielding after each band of rows."""
        elapsed_s = self._frame.t - self._last_update_frame.t
        if elapsed_s < UPDATE_INTERVAL_S:
            return
        rates = self._compute_learning_rates(elapsed_s)
        self._flicker.update(self._frame, self._mean_background, self._raw_mask, elapsed_s)
        self._last_update_frame = self._frame
        # Compensating only partly lets the gains return to 1 after a permanent change of illumination.
        gains = 0.9 * self._gains + 0.1
        frame = YuvFrame(self._frame.t, convert_to_yuv_planes(self._image, gains))
        is_correction_due = self._initial_median.add_image(frame.t, self._image, gains)
        yield
        height, width = rates.shape
        band_height = max(PIXELS_PER_BAND // width, 1)
        bands = [slice(top, top + band_height) for top in range(0, height, band_height)]
        if is_correction_due:
            for rows in bands:
                median, is_wrong = self._initial_median.compute_correction(self._mean_background, rows)
                np.copyto(frame.planes[rows], median, where=is_wrong[:, None])
                rates[rows][is_wrong] = 1
                self._flicker.rates[rows][is_wrong] = 0
                yield
        for rows in bands:
            self.model.update(frame, rates[rows], rows)
            background = self._mean_background[rows]
            background += rates[rows, None] * (frame.planes[rows] - background)
            yield

    def _compute_learning_rates(self, elapsed_s: float) -> Plane:
        t = self._frame.t
        memory_s = self._options.memory_s
        current_memory_s = min(memory_s, INITIAL_MEMORY_S + t - self._start_t)
        rates = np.full(self.mask.shape, 1 - math.exp(-elapsed_s / current_memory_s), np.float32)
        if not cv2.countNonZero(self.mask):
            return rates
        is_moving = cv2.absdiff(self._frame.luma, self._last_update_frame.luma) > MOTION_THRESHOLD_LEVELS
        is_near_motion = cv2.blur(255 * (is_moving & self.mask), MOTION_WINDOW) > MIN_MOTION_DENSITY
        self._last_motion_t[is_near_motion] = t
        is_protected = cv2.dilate(self.mask, MORPHOLOGY_KERNEL).view(np.bool_)
        is_protected &= self._last_motion_t > t - STATIC_TIMEOUT_S
        is_protected &= self._flicker.rates < PEDESTRIAN_FLICKER_RATE
        rates[is_protected] = FOREGROUND_RATE_FACTOR * (1 - math.exp(-elapsed_s / memory_s))
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        for contour in contours:
            if self._is_ghost(contour, is_moving):
                cv2.drawContours(rates, [contour], 0, (1,), cv2.FILLED)
                cv2.drawContours(rates, [contour], 0, (1,), thickness=len(MORPHOLOGY_KERNEL))
        return rates

    def _is_ghost(self, contour: Image, is_moving: BoolArray) -> bool:
        points = contour[:, 0].astype(np.intp)
        frame_edge_strength = compute_edge_strengths(self._frame.planes, points).sum()
        background_edge_strength = compute_edge_strengths(self._mean_background, points).sum()
        if frame_edge_strength >= MAX_GHOST_EDGE_RATIO * background_edge_strength:
            return False
        return bool(is_moving[points[:, 1], points[:, 0]].mean() < MAX_GHOST_MOVING_FRACTION)


def _fill_holes(mask: Image) -> Image:
    """Fill, in place, the small holes that clothing of the floor's colour leaves."""
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, (_, _, _, parent_index) in zip(contours, hierarchy[0].tolist(), strict=True):
        if parent_index >= 0 and cv2.contourArea(contour) < MAX_HOLE_AREA_PIXELS:
            cv2.drawContours(mask, [contour], 0, (1,), cv2.FILLED)
    return mask
