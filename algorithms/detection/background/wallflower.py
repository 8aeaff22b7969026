"""Wallflower's three levels: Wiener prediction of pixels, filling of regions, and switching of backgrounds.

The Wiener filter predicts the deviation of luma from its mean. Chroma is compared with its mean.
"""

from collections import deque
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import YuvFrame, compute_noise_variance
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.pixel_history import PixelHistory
from transom.algorithms.detection.background.single_gaussian import SingleGaussian, SingleGaussianOptions
from transom.algorithms.features.colour import Planes, compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import IndexArray, Plane

MAX_REFLECTION_COEFFICIENT = 0.95
MISMATCH_THRESHOLD_LEVELS = 25
MAX_STORED_BACKGROUNDS = 3
MOTION_THRESHOLD_LEVELS = 16
MIN_STATIC_FRACTION = 0.97
"""A frame can become the background when more than this fraction of its pixels is static."""
FILL_KERNEL = np.ones((5, 5), np.uint8)
FILL_SCORE = 2
MIN_FILL_COLOUR_FRACTION = 0.1
COLOUR_BIN_WIDTH = 16
BINS_PER_CHANNEL = 256 // COLOUR_BIN_WIDTH
CHROMA_OFFSETS = np.array([[0], [128], [128]], np.float32)


class WallflowerOptions(SingleGaussianOptions, frozen=True):
    taps: Annotated[int, Meta(ge=2, le=30, description="Past samples in the Wiener prediction.")] = 5
    switch_fraction: Annotated[
        float, Meta(ge=0.1, le=0.95, description="Fraction of changed pixels that invalidates the model.")
    ] = 0.35


class Wallflower(SingleGaussian):
    def __init__(self, options: WallflowerOptions, first_frame: YuvFrame) -> None:
        super().__init__(options, first_frame)
        self._switch_fraction = options.switch_fraction
        self._observed_history = PixelHistory(first_frame.t, first_frame.luma, options.taps + 1)
        # The same, with predictions in place of foreground values.
        self._predicted_history = PixelHistory(first_frame.t, first_frame.luma, options.taps + 1)
        self._autocorrelations = np.zeros_like(self._observed_history.values)
        self._taps = np.zeros_like(self._observed_history.values[:, 1:])
        self._prediction_variance = self._variance.copy()
        self._stored_backgrounds = deque[Planes](maxlen=MAX_STORED_BACKGROUNDS)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        self._observed_history.add_plane(frame.t, frame.luma)
        self._predicted_history.add_plane(frame.t, frame.luma)
        if _compute_mismatch_fraction(frame, self._mean) > self._switch_fraction:
            self._switch_background(frame)
        return self._fill_regions(frame, self._score_pixels(frame))[rows]

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        super().update(frame, rates, rows)
        deviations = self._observed_history.values[rows] - self._mean[rows, :1]
        lag_rates = rates[:, None]
        autocorrelations = self._autocorrelations[rows]
        autocorrelations += lag_rates * ((1 - lag_rates) * deviations[:, :1] * deviations - autocorrelations)
        noise_variance = compute_noise_variance(self._mean[rows, 0])
        self._taps[rows], self._prediction_variance[rows] = _solve_levinson(autocorrelations, noise_variance)

    def _predict_deviations(self, history: PixelHistory) -> Plane:
        predictions: Plane = np.einsum("ykx,ykx->yx", self._taps, history.values[:, 1:] - self._mean[:, :1])
        return predictions

    def _score_pixels(self, frame: YuvFrame) -> Plane:
        """Score each pixel against the better of the predictions from the two histories."""
        errors = frame.planes - self._mean
        from_observed = self._predict_deviations(self._observed_history)
        from_predicted = self._predict_deviations(self._predicted_history)
        luma_costs = np.minimum(
            np.square(errors[:, 0] - from_observed), np.square(errors[:, 0] - from_predicted)
        )
        luma_costs /= self._prediction_variance
        chroma_costs = compute_squared_norms(errors[:, 1:]) / self._variance
        scores: Plane = np.sqrt(luma_costs + chroma_costs) / self._threshold_deviations
        predicted_luma = np.clip(self._mean[:, 0] + from_predicted, 0, 255)
        np.copyto(self._predicted_history.values[:, 0], predicted_luma, where=scores > 1)
        return scores

    def _switch_background(self, frame: YuvFrame) -> None:
        """Switch to a stored background that matches or, failing that, to `frame` if it is static."""
        for index, background in enumerate(self._stored_backgrounds):
            if _compute_mismatch_fraction(frame, background) < self._switch_fraction / 2:
                del self._stored_backgrounds[index]
                self._set_background(background)
                return
        is_static = np.abs(self._observed_history.values[:, -1] - frame.luma) < MOTION_THRESHOLD_LEVELS
        if is_static.mean() > MIN_STATIC_FRACTION:
            self._set_background(frame.planes)

    def _set_background(self, background: Planes) -> None:
        self._stored_backgrounds.append(self._mean)
        self._mean = background.copy()
        self._variance = 2 * compute_noise_variance(background[:, 0])
        self._autocorrelations[:] = 0
        self._taps[:] = 0
        self._prediction_variance[:] = self._variance
        self._observed_history.values[:, 1:] = background[:, :1]
        self._predicted_history.values[:] = background[:, :1]

    def _fill_regions(self, frame: YuvFrame, scores: Plane) -> Plane:
        """Grow the moving foreground into adjacent pixels that have its dominant colours."""
        is_moving = np.abs(self._observed_history.values[:, 1] - frame.luma) > MOTION_THRESHOLD_LEVELS
        is_seed = (scores > 1) & is_moving
        if not is_seed.any():
            return scores
        bins = _quantise_colours(frame.planes)
        seed_counts = np.bincount(bins[is_seed], minlength=BINS_PER_CHANNEL**3)
        frame_counts = np.bincount(bins.ravel(), minlength=BINS_PER_CHANNEL**3)
        is_fill_colour = seed_counts > MIN_FILL_COLOUR_FRACTION * seed_counts.sum()
        # This excludes the floor's colour.
        is_fill_colour &= seed_counts > MIN_FILL_COLOUR_FRACTION * frame_counts
        is_near_seed = cv2.dilate(is_seed.view(np.uint8), FILL_KERNEL).view(np.bool_)
        is_filled = is_near_seed & is_fill_colour[bins]
        filled_scores: Plane = np.where(is_filled, np.maximum(scores, FILL_SCORE), scores)
        return filled_scores


def _compute_mismatch_fraction(frame: YuvFrame, background: Planes) -> float:
    """Return the fraction of pixels that differ from `background`, estimated from every third row."""
    squared_errors = compute_squared_norms(frame.planes[::3] - background[::3])
    return float(np.mean(squared_errors > MISMATCH_THRESHOLD_LEVELS**2))


def _quantise_colours(planes: Planes) -> IndexArray:
    """Return the (height, width) histogram bin of each pixel."""
    levels = np.clip((planes + CHROMA_OFFSETS) / COLOUR_BIN_WIDTH, 0, BINS_PER_CHANNEL - 1).astype(np.intp)
    bins: IndexArray = (levels[:, 0] * BINS_PER_CHANNEL + levels[:, 1]) * BINS_PER_CHANNEL + levels[:, 2]
    return bins


def _solve_levinson(autocorrelations: Planes, noise_variance: Plane) -> tuple[Planes, Plane]:
    """Return each pixel's linear prediction taps and error variance, by the Levinson-Durbin recursion."""
    taps = np.zeros_like(autocorrelations[:, 1:])
    error_variance = autocorrelations[:, 0] + noise_variance
    for order in range(taps.shape[1]):
        explained = (taps[:, :order] * autocorrelations[:, order:0:-1]).sum(axis=1)
        reflection = (autocorrelations[:, order + 1] - explained) / error_variance
        reflection = np.clip(reflection, -MAX_REFLECTION_COEFFICIENT, MAX_REFLECTION_COEFFICIENT)
        taps[:, :order] -= reflection[:, None] * taps[:, :order][:, ::-1]
        taps[:, order] = reflection
        error_variance = np.maximum(error_variance * (1 - reflection**2), noise_variance)
    return taps, error_variance


METHOD: Method[WallflowerOptions, Detector] = create_background_method(
    name="wallflower",
    summary="Predicts each pixel, fills regions, and switches between backgrounds when lights change.",
    source="Toyama, Krumm, Brumitt and Meyers 1999; Porikli and Yilmaz, section 2.1.2",
    options_class=WallflowerOptions,
    model_class=Wallflower,
    bytes_per_pixel=lambda options: 70 + 20 * options.taps,
)
