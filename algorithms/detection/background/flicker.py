"""Measures flicker: foliage, screens and lamps that alternate between foreground and background."""

import math

import cv2
import numpy as np

from transom.algorithms.detection.background.base import YuvFrame
from transom.algorithms.features.colour import Planes, compute_squared_norms
from transom.algorithms.types import BoolArray

FLICKER_MEMORY_S = 6.0
FLICKER_PENALTY = 12.0
PEDESTRIAN_FLICKER_RATE = 0.16
"""The flicker rate that passing people cause. Foliage and screens cause a higher one."""
SMOOTHING_WINDOW = (5, 5)
MIN_NEW_COLOUR_DISTANCE_LEVELS = 30
"""A colour is new if it is this far from the background, and from the pixel's previous foreground colour."""
NEIGHBOURHOOD_KERNEL = np.ones((9, 9), np.uint8)
NEIGHBOURHOOD_MARGIN_LEVELS = 12
"""Swaying foliage shows colours within this margin of the range that its neighbourhood has."""
OBJECT_WINDOW = (9, 9)
MIN_OBJECT_FRACTION = 0.5
"""Where new colours cover more of `OBJECT_WINDOW` than this, they are an object."""


class FlickerEstimator:
    """Counts how often each pixel changes its class. Objects do not count, however dense the traffic.

    Attributes:
        rates: The fraction of updates at which each pixel flickers.
        score_weights: Factors of at most 1 for the foreground scores.
    """

    def __init__(self, first_frame: YuvFrame) -> None:
        shape = first_frame.luma.shape
        self._start_t = first_frame.t
        self._was_foreground = np.zeros(shape, np.bool_)
        self._was_object = np.zeros(shape, np.bool_)
        self._latest_colours = first_frame.planes.copy()
        self._previous_colours = first_frame.planes.copy()
        self.rates = np.zeros(shape, np.float32)
        self.score_weights = np.ones(shape, np.float32)

    def update(self, frame: YuvFrame, background: Planes, is_foreground: BoolArray, elapsed_s: float) -> None:
        """Add one frame. `is_foreground` is its thresholded score, before any filtering."""
        has_toggled = is_foreground ^ self._was_foreground
        np.copyto(self._previous_colours, self._latest_colours, where=(has_toggled & ~is_foreground)[:, None])
        np.copyto(self._latest_colours, frame.planes, where=is_foreground[:, None])
        is_object = self._detect_objects(frame, background, is_foreground)
        toggles = (has_toggled & ~is_object & ~self._was_object).astype(np.float32)
        self._was_foreground = is_foreground
        self._was_object = is_object
        memory_s = min(FLICKER_MEMORY_S, 1 + frame.t - self._start_t)
        rate = 1 - math.exp(-elapsed_s / memory_s)
        cv2.accumulateWeighted(cv2.blur(toggles, SMOOTHING_WINDOW), self.rates, rate)
        excess_rates = np.maximum(self.rates - PEDESTRIAN_FLICKER_RATE / 2, 0)
        self.score_weights = 1 / (1 + FLICKER_PENALTY * excess_rates)

    def _detect_objects(self, frame: YuvFrame, background: Planes, is_foreground: BoolArray) -> BoolArray:
        y, x = np.nonzero(is_foreground)
        colours = frame.planes[y, :, x].T
        squared_distances = np.minimum(
            compute_squared_norms(colours - background[y, :, x].T),
            compute_squared_norms(colours - self._previous_colours[y, :, x].T),
        )
        is_new = np.zeros_like(is_foreground)
        is_new[y, x] = squared_distances > MIN_NEW_COLOUR_DISTANCE_LEVELS**2
        if not is_new.any():
            return is_new
        is_new &= ~_match_neighbourhood(frame.planes, background)
        is_object = cv2.blur(is_new.astype(np.float32), OBJECT_WINDOW) > MIN_OBJECT_FRACTION
        return cv2.dilate(is_object.view(np.uint8), NEIGHBOURHOOD_KERNEL).view(np.bool_)


def _match_neighbourhood(planes: Planes, background: Planes) -> BoolArray:
    """Return where every channel is within the range of the surrounding background."""
    is_match = np.ones(planes[:, 0].shape, np.bool_)
    for plane in range(planes.shape[1]):
        minima = cv2.erode(background[:, plane], NEIGHBOURHOOD_KERNEL)
        maxima = cv2.dilate(background[:, plane], NEIGHBOURHOOD_KERNEL)
        excess = np.maximum(minima - planes[:, plane], planes[:, plane] - maxima)
        is_match &= excess < NEIGHBOURHOOD_MARGIN_LEVELS
    return is_match
