"""Template matching on brightness and gradient magnitude, with a slowly updated template."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.gradients import compute_gradients
from transom.algorithms.tracking.visual.exhaustive_search import (
    SCALE_OFFSETS,
    SearchOptions,
    SearchTracker,
    correlate_template,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    LearningRate,
)
from transom.algorithms.types import FloatArray, Frame, Plane

INITIAL_TEMPLATE_WEIGHT = 0.15
"""Fraction of the template that remains the first frame's, to limit drift."""


class TemplateOptions(SearchOptions, frozen=True):
    learning_rate: LearningRate = 0.06


class TemplateTracker(SearchTracker):
    """The score is the normalised cross-correlation."""

    options: TemplateOptions
    STATE_OFFSETS = SCALE_OFFSETS
    SCORE_AT_ZERO_CONFIDENCE = 0.25
    SCORE_AT_FULL_CONFIDENCE = 0.65

    def _initialize_model(self, frame: Frame) -> None:
        self._initial_template = self._compute_features(frame, 0, self.state)
        self._running_template = self._initial_template.copy()

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        template = (
            INITIAL_TEMPLATE_WEIGHT * self._initial_template
            + (1 - INITIAL_TEMPLATE_WEIGHT) * self._running_template
        )
        return correlate_template(self._compute_features(frame, self.search_radius, state), template)

    def _update_model(self, frame: Frame) -> None:
        features = self._compute_features(frame, 0, self.state)
        self._running_template += self.options.learning_rate * (features - self._running_template)

    def _compute_features(self, frame: Frame, margin: int, state: FloatArray) -> NDArray[Any]:
        """Return the grey patch and the square root of its gradient magnitude, as (2, height, width)."""
        grey = self.extract_patch(frame.grey, margin + 1, state)[0]
        # The rounding of cv2.magnitude depends on memory alignment, so it is not repeatable.
        magnitudes = np.hypot(*compute_gradients(grey))
        return np.array([grey, np.sqrt(magnitudes)])[:, 1:-1, 1:-1]


METHOD = define_visual_method(
    name="template",
    summary="Normalised cross-correlation with a template of the target.",
    source="Porikli and Yilmaz, section 4.1",
    options_class=TemplateOptions,
    tracker_class=TemplateTracker,
    memory_per_target_kib=20,
    working_memory_mb=0.2,
)
