"""Online AdaBoost: each selector picks the feature with the least error under the current sample weights."""

import math

import cv2
import numpy as np

from transom.algorithms.jit import kernel
from transom.algorithms.tracking.visual.haar_learning import (
    HaarBoostingOptions,
    HaarBoostingTracker,
    PositiveRadius,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    ForgettingFactor,
)
from transom.algorithms.types import BoolArray, FloatArray, Frame, IndexArray

ERROR_FORGETTING_FACTOR = 0.95
INITIAL_ERROR_RATE = 0.25
MIN_ERROR_RATE = 0.01
MAX_ERROR_RATE = 0.49


@kernel
def _update_selectors(
    errors: FloatArray,
    sample_weights: FloatArray,
    error_rates: FloatArray,
    selected_features: IndexArray,
    selector_weights: FloatArray,
) -> None:
    """Apply Oza's online boosting rule. Every argument but `errors` is updated in place.

    Args:
        errors: (features, samples), 1 for a misclassification and otherwise 0.
        sample_weights: (samples,), with a sum of 1.
        error_rates: (selectors, features) running means.
        selected_features: (selectors,) feature indices.
        selector_weights: (selectors,) voting weights.
    """
    feature_count, sample_count = errors.shape
    is_selected = np.zeros(feature_count)
    for selector in range(len(selected_features)):
        rates = error_rates[selector]
        for feature in range(feature_count):
            weighted_error = 0.0
            for sample in range(sample_count):
                weighted_error += errors[feature, sample] * sample_weights[sample]
            rates[feature] += (1 - ERROR_FORGETTING_FACTOR) * (weighted_error - rates[feature])
        best_feature = (rates + is_selected).argmin()
        selected_features[selector] = best_feature
        is_selected[best_feature] = 1
        rate = min(max(rates[best_feature], MIN_ERROR_RATE), MAX_ERROR_RATE)
        selector_weights[selector] = 0.5 * math.log((1 - rate) / rate)
        sample_weights *= np.where(errors[best_feature] > 0, 1 / math.sqrt(rate), 1 / math.sqrt(1 - rate))
        sample_weights /= sample_weights.sum()


class OnlineBoostOptions(HaarBoostingOptions, frozen=True):
    positive_radius: PositiveRadius = 0.0
    forgetting_factor: ForgettingFactor = 0.95


class OnlineBoostTracker(HaarBoostingTracker):
    """The score is the weighted vote of the selected features, from -1 to 1."""

    options: OnlineBoostOptions
    SCORE_AT_ZERO_CONFIDENCE = -0.2
    SCORE_AT_FULL_CONFIDENCE = 0.3

    def _initialize_model(self, frame: Frame) -> None:
        self._error_rates = np.full(
            (self.options.selected_features, self.options.features), INITIAL_ERROR_RATE
        )
        self._selector_weights = np.ones(self.options.selected_features)
        super()._initialize_model(frame)

    def _select_features(self, responses: FloatArray, positive_count: int) -> None:
        sample_count = responses.shape[1]
        is_positive = np.arange(sample_count) < positive_count
        sample_weights = np.where(is_positive, 0.5 / positive_count, 0.5 / (sample_count - positive_count))
        errors = (self._classify_responses(responses, slice(None)) != is_positive).astype(np.float64)
        _update_selectors(
            errors, sample_weights, self._error_rates, self._selected_features, self._selector_weights
        )

    def _score_responses(self, responses: FloatArray) -> FloatArray:
        votes = self._classify_responses(responses, self._selected_features)
        margins = 2 * self._selector_weights @ votes / self._selector_weights.sum() - 1
        score_map = margins.reshape(2 * self.search_radius + 1, -1).astype(np.float32)
        # Binary votes produce plateaus. The blur moves the maximum to the centre of one.
        scores: FloatArray = cv2.GaussianBlur(score_map, (3, 3), 0)
        return scores

    def _classify_responses(self, responses: FloatArray, features: IndexArray | slice) -> BoolArray:
        """Return whether each response is nearer to the positive mean than to the negative mean."""
        negative_means, positive_means = self._means[:, features]
        is_positive: BoolArray = np.abs(responses - positive_means) < np.abs(responses - negative_means)
        return is_positive


METHOD = define_visual_method(
    name="online-boost",
    summary="Learns a classifier of target against background online, from one positive sample per frame.",
    source="Grabner, Grabner and Bischof 2006; Yang and Ho, section 3",
    options_class=OnlineBoostOptions,
    tracker_class=OnlineBoostTracker,
    memory_per_target_kib=160,
    working_memory_mb=1,
)
