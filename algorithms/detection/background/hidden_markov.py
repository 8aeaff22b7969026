"""A three-state hidden Markov model for each pixel, with forward filtering."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from transom.algorithms.detection.background.base import DeviationThreshold, YuvFrame
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.illumination import MAX_SHADOW_SCORE
from transom.algorithms.detection.background.single_gaussian import SingleGaussian, SingleGaussianOptions
from transom.algorithms.features.colour import compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import InvalidOptionError, Method
from transom.algorithms.types import Plane

BACKGROUND_STATE = 0
SHADOW_STATE = 1
PERSON_STATE = 2
STATE_COUNT = 3
MAX_TRANSITIONS_PER_S = 1000
MAX_ELAPSED_S = 60.0
EXPONENTIAL_STEP_COUNT = 2**20
"""The matrix exponential is this power of one small step."""
SHADOW_PENALTY = 4
"""In squared standard deviations. It selects the background where both states fit."""
MAX_LOG_LIKELIHOOD_RATIO = 4.0
"""Limits the influence of one frame."""

TransitionRate = Annotated[float, Meta(ge=0, le=MAX_TRANSITIONS_PER_S)]
TransitionRow = tuple[TransitionRate, TransitionRate, TransitionRate]


class HiddenMarkovParameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The contents of a model file.

    Attributes:
        transitions_per_s: From the row's state to the column's. The diagonal is ignored.
        shadow_ratio: The shadow state's mean colour, divided by the background's. It can exceed 1.
    """

    transitions_per_s: tuple[TransitionRow, TransitionRow, TransitionRow]
    shadow_ratio: Annotated[float, Meta(ge=0, le=255)] = 0.8
    shadow_ratio_std: Annotated[float, Meta(ge=0, le=255)] = 0.1


class HiddenMarkovOptions(SingleGaussianOptions, frozen=True):
    deviations: DeviationThreshold = 3.0
    changes_per_s: Annotated[
        float, Meta(ge=0.01, le=10, description="Expected state transitions per second at each pixel.")
    ] = 0.5
    model: Annotated[
        Path | None, Meta(description="A model file from `transom train`, which replaces `changes_per_s`.")
    ] = None

    def load_parameters(self) -> HiddenMarkovParameters:
        if self.model is None:
            rate = self.changes_per_s / STATE_COUNT
            row = (rate, rate, rate)
            return HiddenMarkovParameters((row, row, row))
        try:
            return msgspec.json.decode(Path(self.model).read_bytes(), type=HiddenMarkovParameters)
        except (OSError, msgspec.DecodeError) as error:
            raise InvalidOptionError(f"cannot load the model {self.model}: {error}", "model") from error


class HiddenMarkov(SingleGaussian):
    def __init__(self, options: HiddenMarkovOptions, first_frame: YuvFrame) -> None:
        super().__init__(options, first_frame)
        self._parameters = options.load_parameters()
        transitions_per_s = np.array(self._parameters.transitions_per_s)
        self._generator_matrix = transitions_per_s - np.diag(transitions_per_s.sum(axis=1))
        self._previous_t = first_frame.t
        height, width = first_frame.luma.shape
        self._probabilities = np.zeros((height, STATE_COUNT, width), np.float32)
        self._probabilities[:, BACKGROUND_STATE] = 1

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        step_s = min(frame.t - self._previous_t, MAX_ELAPSED_S) / EXPONENTIAL_STEP_COUNT
        self._previous_t = frame.t
        step = np.eye(STATE_COUNT) + step_s * self._generator_matrix
        transition = np.linalg.matrix_power(step, EXPONENTIAL_STEP_COUNT).astype(np.float32)
        self._probabilities = transition.T @ self._probabilities

        band = frame.planes[rows]
        mean = self._mean[rows]
        variance = self._variance[rows]
        background_costs = compute_squared_norms(band - mean) / variance
        shadow_errors = band - self._parameters.shadow_ratio * mean
        shadow_luma_variance = variance + (self._parameters.shadow_ratio_std * mean[:, 0]) ** 2
        shadow_costs = (
            shadow_errors[:, 0] ** 2 / shadow_luma_variance
            + compute_squared_norms(shadow_errors[:, 1:]) / variance
            + np.log(shadow_luma_variance / variance)
            + SHADOW_PENALTY
        )
        probabilities = self._probabilities[rows]
        probabilities[:, BACKGROUND_STATE] *= self._compute_likelihood_ratios(background_costs)
        probabilities[:, SHADOW_STATE] *= self._compute_likelihood_ratios(shadow_costs)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        # Without chroma, much clothing looks like a shadow. A score of 0 there would fragment the person.
        scores: Plane = 2 * probabilities[:, PERSON_STATE] + MAX_SHADOW_SCORE * probabilities[:, SHADOW_STATE]
        return scores

    def _compute_likelihood_ratios(self, costs: Plane) -> Plane:
        """Return a state's likelihood relative to a person's. `costs` are in squared standard deviations.

        A person's colour is uniformly distributed, with the background's likelihood at the threshold.
        """
        log_ratios = (self._threshold_deviations**2 - costs) / 2
        ratios: Plane = np.exp(np.clip(log_ratios, -MAX_LOG_LIKELIHOOD_RATIO, MAX_LOG_LIKELIHOOD_RATIO))
        return ratios


def _estimate_bytes_per_pixel(options: HiddenMarkovOptions) -> float:
    """Also reject a bad model file, because `transom check` calls only the memory estimate."""
    options.load_parameters()
    return 50


METHOD: Method[HiddenMarkovOptions, Detector] = create_background_method(
    name="hidden-markov",
    summary="Filters each pixel's state (background, shadow or person), so it rejects brief changes.",
    source="Rittscher, Kato, Joga and Blake 2000; Porikli and Yilmaz, section 2.1.2",
    options_class=HiddenMarkovOptions,
    model_class=HiddenMarkov,
    bytes_per_pixel=_estimate_bytes_per_pixel,
)
