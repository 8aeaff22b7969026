"""An AdaBoost cascade of decision stumps on Haar features of appearance and motion."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.cascade import (
    REJECTION_THRESHOLDS_KEY,
    compute_rejection_thresholds,
    run_cascade,
)
from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.window_detector import (
    ClassifierOptions,
    create_classifier_method,
)
from transom.algorithms.detection.sliding_window.windows import standardise_windows
from transom.algorithms.features.haar import HaarBank, create_window_origins
from transom.algorithms.features.integral import compute_integral_images
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.jit import kernel
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

# Each of these arrays has one entry for each stump. The first three are the fields of a `HaarBank`.
FEATURE_PLANES_KEY = "haar_planes"
FEATURE_RECTANGLES_KEY = "haar_rectangles"
FEATURE_WEIGHTS_KEY = "haar_weights"
STUMP_THRESHOLDS_KEY = "thresholds"
STUMP_WEIGHTS_KEY = "votes"

FEATURE_POOL_SIZE = 4000
CANDIDATES_PER_STUMP = 500
STAGE_COUNT = 8
STUMPS_PER_STAGE = 50
"""Model files do not store this, so it must not change."""
QUANTILE_BIN_COUNT = 32
QUANTILE_SAMPLE_COUNT = 500
CORRELATION_SHRINKAGE = 0.9
"""Keeps the weight of a perfect stump finite."""


@kernel
def _find_best_stump(
    bins: NDArray[Any], candidate_features: IndexArray, signed_weights: FloatArray
) -> tuple[int, int, float]:
    """Return the feature, the first positive bin and the weighted label correlation of the best stump."""
    best_feature = 0
    best_bin = 0
    best_correlation = 0.0
    for feature in candidate_features:
        bin_weights = np.zeros(QUANTILE_BIN_COUNT)
        for window in range(len(signed_weights)):
            bin_weights[bins[feature, window]] += signed_weights[window]
        correlation = bin_weights.sum()
        for bin_index in range(1, QUANTILE_BIN_COUNT):
            correlation -= 2 * bin_weights[bin_index - 1]
            if abs(correlation) > abs(best_correlation):
                best_feature = feature
                best_bin = bin_index
                best_correlation = correlation
    return best_feature, best_bin, best_correlation


def _quantise_responses(responses: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each feature's inner quantile bin edges, and the bins of the (features, windows) `responses`."""
    sample = responses[:, :: responses.shape[1] // QUANTILE_SAMPLE_COUNT + 1]
    quantiles = np.arange(1, QUANTILE_BIN_COUNT) / QUANTILE_BIN_COUNT
    bin_edges = np.quantile(sample, quantiles, axis=1).T.astype(np.float32)
    bins = [np.searchsorted(edges, values) for edges, values in zip(bin_edges, responses, strict=True)]
    return bin_edges, np.array(bins, np.uint8)


def _fit_model(windows: Windows, is_person: BoolArray, rng: np.random.Generator) -> Model:
    window_count, plane_count, height, width = windows.shape
    pool = HaarBank.create_random_patterns(FEATURE_POOL_SIZE, plane_count, (width, height), rng)
    integrals = compute_integral_images(standardise_windows(windows))
    responses = pool.compute_responses(integrals, create_window_origins(np.arange(window_count)))
    bin_edges, bins = _quantise_responses(responses)
    signs = np.where(is_person, 1.0, -1.0)
    scores = np.zeros(window_count)
    stump_features = []
    stump_thresholds = []
    stump_weights = []
    cumulative_scores = []
    for _ in range(STAGE_COUNT):
        for _ in range(STUMPS_PER_STAGE):
            window_weights = np.exp(-signs * scores)
            signed_weights = signs * window_weights / window_weights.sum()
            candidate_features = rng.choice(FEATURE_POOL_SIZE, CANDIDATES_PER_STUMP)
            feature, first_bin, correlation = _find_best_stump(bins, candidate_features, signed_weights)
            weight = math.atanh(CORRELATION_SHRINKAGE * correlation)
            scores = scores + np.where(bins[feature] >= first_bin, weight, -weight)
            stump_features.append(feature)
            stump_thresholds.append(bin_edges[feature, first_bin - 1])
            stump_weights.append(weight)
        cumulative_scores.append(scores)
    bank = pool.select_features(np.array(stump_features))
    return {
        FEATURE_PLANES_KEY: bank.plane_indices,
        FEATURE_RECTANGLES_KEY: bank.rectangles,
        FEATURE_WEIGHTS_KEY: bank.weights,
        STUMP_THRESHOLDS_KEY: np.array(stump_thresholds),
        STUMP_WEIGHTS_KEY: np.array(stump_weights),
        REJECTION_THRESHOLDS_KEY: compute_rejection_thresholds(np.array(cumulative_scores), is_person),
    }


def _compute_margins(model: Model, windows: Windows) -> FloatArray:
    bank = HaarBank(model[FEATURE_PLANES_KEY], model[FEATURE_RECTANGLES_KEY], model[FEATURE_WEIGHTS_KEY])
    integrals = compute_integral_images(standardise_windows(windows))

    def score_stage(stage: int, indices: IndexArray) -> NDArray[Any]:
        stumps = slice(stage * STUMPS_PER_STAGE, (stage + 1) * STUMPS_PER_STAGE)
        responses = bank.select_features(stumps).compute_responses(integrals, create_window_origins(indices))
        is_above = responses > model[STUMP_THRESHOLDS_KEY][stumps, None]
        scores: NDArray[Any] = model[STUMP_WEIGHTS_KEY][stumps] @ (2.0 * is_above - 1)
        return scores

    return run_cascade(len(windows), model[REJECTION_THRESHOLDS_KEY], score_stage)


CLASSIFIER = Classifier(
    "haar-boost",
    _fit_model,
    _compute_margins,
    required_keys=(
        FEATURE_PLANES_KEY,
        FEATURE_RECTANGLES_KEY,
        FEATURE_WEIGHTS_KEY,
        STUMP_THRESHOLDS_KEY,
        STUMP_WEIGHTS_KEY,
        REJECTION_THRESHOLDS_KEY,
    ),
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="A boosted cascade of Haar features of appearance and motion.",
    source="Viola, Jones and Snow 2003; Porikli and Yilmaz, section 2.2",
    batch_memory_mb=4,
)
