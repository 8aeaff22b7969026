"""Wave-Back: the background of a pixel is the magnitude spectrum of its recent luma.

The colour's distance from its mean is the distance map. A static pixel is scored by that map alone, so a
person who is still in the window leaves no trail. A periodic pixel is foreground only if its spectrum changes
too, if it leaves the range of its oscillation, or if something hides the oscillation.
"""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import YuvFrame, compute_noise_variance
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.pixel_history import SAMPLE_RATE_HZ, PixelHistory
from transom.algorithms.detection.background.single_gaussian import SingleGaussian, SingleGaussianOptions
from transom.algorithms.features.colour import Planes, compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

MIN_AMPLITUDE_LEVELS = 8.0
MIN_ENERGY_TO_VARIANCE_RATIO = 2.5
"""A pixel is periodic if its mean spectrum has this much more energy than the spectrum's variance."""
WARM_UP_WINDOW_COUNT = 4
"""During the first windows every pixel learns, because an unlearned oscillation is foreground."""
MIN_LEARNED_WINDOW_COUNT = 2.5
"""A person who passes once changes the spectrum for over one window, and must not count as periodic."""
MAX_HIDDEN_AMPLITUDE_FRACTION = 0.7
"""An oscillation is hidden if more than this fraction of its amplitude is missing."""


class WaveBackOptions(SingleGaussianOptions, frozen=True):
    window_s: Annotated[
        float, Meta(ge=0.5, le=8, description="Temporal window, and longest background period, in seconds.")
    ] = 1.1

    @property
    def window_length(self) -> int:
        return round(self.window_s * SAMPLE_RATE_HZ)


class WaveBack(SingleGaussian):
    def __init__(self, options: WaveBackOptions, first_frame: YuvFrame) -> None:
        super().__init__(options, first_frame)
        self._window_s = options.window_s
        self._window_full_t = first_frame.t + options.window_s
        self._history = PixelHistory(first_frame.t, first_frame.luma, options.window_length)
        self._fourier_basis = _create_fourier_basis(options.window_length)
        height, width = first_frame.luma.shape
        self._mean_spectrum = np.zeros((height, options.window_length // 2, width), np.float32)
        self._spectrum_variance = np.zeros((height, width), np.float32)
        self._mean_minimum = first_frame.luma.copy()
        self._mean_maximum = first_frame.luma.copy()
        self._is_periodic = np.zeros((height, width), np.bool_)
        self._warm_up_update_count = 0

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        self._history.add_plane(frame.t, frame.luma)
        scores = super().compute_scores(frame, rows)
        y, x = np.nonzero(self._is_periodic[rows])
        spectra = self._compute_spectra(self._history.values[rows][y, :, x].T)
        mean_spectra = self._mean_spectrum[rows][y, :, x].T
        luma = frame.luma[rows][y, x]
        noise_variance = compute_noise_variance(luma)
        variance = self._spectrum_variance[rows][y, x] + noise_variance
        squared_thresholds = self._threshold_deviations**2 * variance
        spectral_scores = np.sqrt(compute_squared_norms(spectra - mean_spectra) / squared_thresholds)

        excess = np.maximum(luma - self._mean_maximum[rows][y, x], self._mean_minimum[rows][y, x] - luma)
        range_scores = excess / (self._threshold_deviations * np.sqrt(noise_variance))
        changed_scores = np.minimum(scores[y, x], np.maximum(spectral_scores, range_scores))

        missing_energy = compute_squared_norms(np.maximum(mean_spectra - spectra, 0))
        max_missing_energy = MAX_HIDDEN_AMPLITUDE_FRACTION**2 * compute_squared_norms(mean_spectra)
        hidden_scores = np.sqrt(missing_energy / np.maximum(squared_thresholds, max_missing_energy))
        scores[y, x] = np.maximum(changed_scores, hidden_scores)
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        super().update(frame, rates, rows)
        learned_window_count = (frame.t - self._window_full_t) / self._window_s
        if learned_window_count < 0:
            return
        if learned_window_count < WARM_UP_WINDOW_COUNT:
            self._warm_up_update_count += not rows.start
            rates = np.full_like(rates, 1 / self._warm_up_update_count)
        else:
            # A rate of 1 removes a ghost, whose transient spectrum must not become the background's.
            rates = np.where(rates < 1, rates, np.float32(0))
        windows = self._history.values[rows]
        self._mean_minimum[rows] += rates * (windows.min(axis=1) - self._mean_minimum[rows])
        self._mean_maximum[rows] += rates * (windows.max(axis=1) - self._mean_maximum[rows])
        mean_spectrum = self._mean_spectrum[rows]
        errors = self._compute_spectra(windows) - mean_spectrum
        mean_spectrum += rates[:, None] * errors
        variance = self._spectrum_variance[rows]
        variance += rates * ((1 - rates) * compute_squared_norms(errors) - variance)
        if learned_window_count >= MIN_LEARNED_WINDOW_COUNT:
            min_energy = MIN_AMPLITUDE_LEVELS**2 + MIN_ENERGY_TO_VARIANCE_RATIO * variance
            self._is_periodic[rows] = compute_squared_norms(mean_spectrum) > min_energy

    def _compute_spectra(self, windows: Planes) -> Planes:
        """Return the (..., frequencies, pixels) amplitudes of (..., samples, pixels) `windows`."""
        cosine_terms, sine_terms = np.split(np.square(self._fourier_basis @ windows), 2, axis=-2)
        amplitudes: Planes = np.sqrt(cosine_terms + sine_terms)
        return amplitudes


def _create_fourier_basis(window_length: int) -> Plane:
    """Return the cosines and then the sines of every frequency above 0, as rows."""
    frequencies = np.arange(1, window_length // 2 + 1)
    phases = np.outer(frequencies, np.arange(window_length)) * math.tau / window_length
    return np.asarray(np.vstack([np.cos(phases), np.sin(phases)]) * 2 / window_length, np.float32)


METHOD: Method[WaveBackOptions, Detector] = create_background_method(
    name="wave-back",
    summary="Models each pixel's spectrum, so it ignores a blinking lamp but not a person in front of it.",
    source="Porikli and Wren 2005; Porikli and Yilmaz, section 2.1.2",
    options_class=WaveBackOptions,
    model_class=WaveBack,
    bytes_per_pixel=lambda options: 30 + 11 * options.window_length,
)
