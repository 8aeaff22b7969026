"""The WSL model: each Gabor phase is a mixture of stable, wandering and lost components, fitted by online EM.

Phases are complex numbers of at most unit length. The stable and wandering components are von Mises
distributions, and the lost component is uniform.
"""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.patch import create_epanechnikov_kernel
from transom.algorithms.features.texture import compute_gabor_responses
from transom.algorithms.tracking.visual.exhaustive_search import (
    SCALE_AND_ROTATION_OFFSETS,
    SearchOptions,
    SearchTracker,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    LearningRate,
    SearchRadius,
)
from transom.algorithms.types import FloatArray, Frame, Plane

MIN_WAVELENGTH = 4.5
"""In patch pixels. Each further scale doubles it."""
FILTER_RADIUS_WAVELENGTHS = 0.75
MAX_CHANNELS = 4
"""The limit of `cv2.matchTemplate`."""
ORIENTATION_COUNT = 4
AMPLITUDE_FLOOR = 0.5
"""Shortens the phase vectors of weak responses, which are mostly noise."""
STABLE = 0
WANDERING = 1
INITIAL_MIXING_PROBABILITIES = (0.4, 0.4, 0.2)
"""Stable, wandering and lost."""
INITIAL_RESULTANT_LENGTH = 0.7
MIXING_FLOOR = 0.02
WANDERING_CONCENTRATION = 2.0
MAX_STABLE_CONCENTRATION = 10.0
MIN_STABLE_PROBABILITY = 0.1
"""Below this, the stable component restarts at the current phase, with the `RESTART_` values."""
RESTART_PROBABILITY = 0.15
RESTART_MOMENT = 0.1


class WslOptions(SearchOptions, frozen=True):
    search_radius: SearchRadius = 0.35
    scales: Annotated[int, Meta(ge=1, le=3, description="Number of filter scales, an octave apart.")] = 1
    learning_rate: LearningRate = 0.015
    wandering_weight: Annotated[
        float,
        Meta(
            ge=0,
            le=10,
            description="Weight of the transient component in the search, relative to the stable one.",
        ),
    ] = 0.08


class WslTracker(SearchTracker):
    """The score is the normalised expected log likelihood of the phases."""

    options: WslOptions
    PATCH_SIDE = 26
    STATE_OFFSETS = SCALE_AND_ROTATION_OFFSETS
    SCORE_AT_ZERO_CONFIDENCE = 0.25
    SCORE_AT_FULL_CONFIDENCE = 0.55

    def _initialize_model(self, frame: Frame) -> None:
        self._previous_phases = self._compute_phases(frame, 0, self.state)
        self._mixing = np.multiply.outer(INITIAL_MIXING_PROBABILITIES, np.ones(self._previous_phases.shape))
        """(components, height, width, filters) mixing probabilities."""
        self._stable_moments = INITIAL_RESULTANT_LENGTH * self._mixing[STABLE] * self._previous_phases
        self._spatial_weights = create_epanechnikov_kernel(self.patch_size, 0.55)[..., None] ** 0.5
        self._update_template()

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        phases = self._compute_phases(frame, self.search_radius, state).view(np.float32)
        groups = [slice(start, start + MAX_CHANNELS) for start in range(0, phases.shape[2], MAX_CHANNELS)]
        score_map: Plane = np.sum(
            [
                cv2.matchTemplate(phases[..., group], self._template[..., group], cv2.TM_CCORR)
                for group in groups
            ],
            axis=0,
        )
        return score_map

    def _update_model(self, frame: Frame) -> None:
        phases = self._compute_phases(frame, 0, self.state)
        stable_means, stable_concentrations = self._estimate_stable_parameters()
        likelihoods = [
            _compute_von_mises_ratios(phases, stable_means, stable_concentrations),
            _compute_von_mises_ratios(phases, self._previous_phases, WANDERING_CONCENTRATION),
            np.ones(phases.shape),
        ]
        responsibilities = (self._mixing + MIXING_FLOOR) * likelihoods
        responsibilities /= responsibilities.sum(axis=0)
        self._mixing += self.options.learning_rate * (responsibilities - self._mixing)
        self._stable_moments += self.options.learning_rate * (
            responsibilities[STABLE] * phases - self._stable_moments
        )
        is_unstable = self._mixing[STABLE] < MIN_STABLE_PROBABILITY
        self._mixing[STABLE][is_unstable] = RESTART_PROBABILITY
        self._stable_moments[is_unstable] = RESTART_MOMENT * phases[is_unstable]
        self._previous_phases = phases
        self._update_template()

    def _estimate_stable_parameters(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the mean direction and the concentration of each stable component."""
        resultants = self._stable_moments / self._mixing[STABLE]
        lengths = np.minimum(np.abs(resultants), 0.99) + 1e-6
        concentrations = lengths * (2 - lengths**2) / (1 - lengths**2)
        return resultants / lengths, np.minimum(concentrations, MAX_STABLE_CONCENTRATION)

    def _update_template(self) -> None:
        """Store the coefficients of the expected log likelihood, which is linear in the phases."""
        stable_means, stable_concentrations = self._estimate_stable_parameters()
        stable_term = self._mixing[STABLE] * stable_concentrations * stable_means
        wandering_weights = self.options.wandering_weight * WANDERING_CONCENTRATION * self._mixing[WANDERING]
        template = (stable_term + wandering_weights * self._previous_phases) * self._spatial_weights
        template /= np.abs(template).sum() + 1e-9
        self._template = template.astype(np.complex64).view(np.float32)

    def _compute_phases(self, frame: Frame, margin: int, state: FloatArray) -> NDArray[Any]:
        """Return a complex array of (height, width, scales * orientations)."""
        responses = []
        for scale_index in range(self.options.scales):
            wavelength = MIN_WAVELENGTH * 2**scale_index
            border = math.ceil(FILTER_RADIUS_WAVELENGTHS * wavelength)
            patch = self.extract_patch(frame.grey, margin + border, state)[0]
            padded_responses = compute_gabor_responses(patch, wavelength, ORIENTATION_COUNT)
            responses.append(padded_responses[border:-border, border:-border])
        complex_responses = np.concatenate(responses, axis=2).view(np.complex64)
        phases: NDArray[Any] = complex_responses / (np.abs(complex_responses) + AMPLITUDE_FLOOR)
        return phases


def _compute_von_mises_ratios(
    phases: NDArray[Any], means: NDArray[Any], concentrations: NDArray[Any] | float
) -> NDArray[Any]:
    """Return the von Mises density over the uniform one. A square root approximates the Bessel function."""
    cosines = np.cos(np.angle(phases * means.conj()))
    ratios: NDArray[Any] = np.exp(concentrations * (cosines - 1)) * np.sqrt(1 + math.tau * concentrations)
    return ratios


METHOD = define_visual_method(
    name="wsl",
    summary="Learns which parts of the target are stable, and gives them the most weight.",
    source="Jepson, Fleet and El-Maraghi 2003; Porikli and Yilmaz, section 4.4",
    options_class=WslOptions,
    tracker_class=WslTracker,
    memory_per_target_kib=160,
    working_memory_mb=0.7,
)
