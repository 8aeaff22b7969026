"""Online MILBoost: the patches near the target form one bag, which contains at least one true positive."""

import numpy as np

from transom.algorithms.jit import kernel
from transom.algorithms.tracking.visual.haar_learning import (
    NEGATIVE,
    HaarBoostingOptions,
    HaarBoostingTracker,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.types import FloatArray, IndexArray

OUTLIER_LIKELIHOOD = 0.02
"""Added to both classes, so that a response far from both has a log likelihood ratio of 0."""
SHRINKAGE = 0.1
"""Scales the log ratios during selection. Otherwise a few features saturate the likelihood of every bag."""
MAX_SQUARED_DEVIATION = 40
PRIOR_ODDS = 0.05
MIN_ODDS = 1e-9
MAX_ODDS = 1e3
EXCLUSION_PENALTY = 1e9


@kernel
def _select_greedily(odds: FloatArray, positive_count: int, selected_features: IndexArray) -> None:
    """Fill `selected_features` to maximise the noisy-OR likelihood of the bags.

    `odds` is (samples, features), with the positives first. Multiplying odds avoids the exponential per term
    that summing log odds would need.
    """
    sample_count, feature_count = odds.shape
    negative_count = sample_count - positive_count
    strong_odds = np.full(sample_count, PRIOR_ODDS)
    penalties = np.zeros(feature_count)
    for index in range(len(selected_features)):
        # Each product is 1 / P(every sample of the group is negative).
        positive_products = np.ones(feature_count)
        negative_products = np.ones(feature_count)
        for sample in range(sample_count):
            products = positive_products if sample < positive_count else negative_products
            for feature in range(feature_count):
                products[feature] *= 1 + strong_odds[sample] * odds[sample, feature]
        losses = (
            penalties
            - np.log(1 - 1 / positive_products + 1e-12) / positive_count
            + np.log(negative_products) / negative_count
        )
        best_feature = losses.argmin()
        selected_features[index] = best_feature
        penalties[best_feature] = EXCLUSION_PENALTY
        for sample in range(sample_count):
            strong_odds[sample] = min(
                max(strong_odds[sample] * odds[sample, best_feature], MIN_ODDS), MAX_ODDS
            )


class MilTracker(HaarBoostingTracker):
    """The score is the mean log likelihood ratio of the selected features."""

    SCORE_AT_ZERO_CONFIDENCE = -0.8
    SCORE_AT_FULL_CONFIDENCE = 0.6
    DISPLACEMENT_PENALTY = 0.2

    def _select_features(self, responses: FloatArray, positive_count: int) -> None:
        odds = np.exp(SHRINKAGE * self._compute_log_ratios(responses, slice(None)))
        _select_greedily(np.ascontiguousarray(odds.T, np.float64), positive_count, self._selected_features)

    def _score_responses(self, responses: FloatArray) -> FloatArray:
        log_ratios = self._compute_log_ratios(responses, self._selected_features)
        scores: FloatArray = log_ratios.sum(axis=0) / self.options.selected_features
        return scores

    def _compute_log_ratios(self, responses: FloatArray, features: IndexArray | slice) -> FloatArray:
        means = self._means[:, features].astype(np.float32)
        variances = self._variances[:, features].astype(np.float32)
        squared_deviations = np.minimum((responses - means) ** 2 / variances, MAX_SQUARED_DEVIATION)
        negative, positive = np.exp(-0.5 * squared_deviations) * np.sqrt(variances[NEGATIVE] / variances)
        log_ratios: FloatArray = np.log((positive + OUTLIER_LIKELIHOOD) / (negative + OUTLIER_LIKELIHOOD))
        return log_ratios


METHOD = define_visual_method(
    name="mil",
    summary="Learns a classifier online from bags of patches. Tolerates a slightly misaligned box.",
    source="Babenko, Yang and Belongie 2011; Yang and Ho, section 3",
    options_class=HaarBoostingOptions,
    tracker_class=MilTracker,
    memory_per_target_kib=60,
    working_memory_mb=1.3,
)
