"""Soft cascades: boosted classifiers that reject most windows after the first few stages."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import BoolArray, FloatArray, IndexArray

REJECTION_THRESHOLDS_KEY = "floors"
"""(stages,): the minimum cumulative score with which a window passes each stage."""
REGIONS_KEY = "regions"
"""(stages, 4): the `Region` of each LogitBoost stage."""
STAGE_WEIGHTS_KEY = "lines"
"""(stages, features + 1): the linear model of each LogitBoost stage."""

MISS_RATE_PER_STAGE = 0.004
"""The fraction of the positive training windows that a stage may reject."""
THRESHOLD_MARGIN = 0.2
RIDGE = 1e-3
MIN_ERROR_PROBABILITY = 1e-6
MAX_WORKING_RESPONSE = 4

DescriptorT = TypeVar("DescriptorT")


class Region(NamedTuple):
    """A rectangle within a window. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class BoostedStage(Generic[DescriptorT]):
    descriptor: DescriptorT
    """Specifies how the stage's features are computed."""
    weights: FloatArray
    scores: FloatArray
    """The stage's output for each training window."""


def compute_rejection_thresholds(cumulative_scores: NDArray[Any], is_person: BoolArray) -> FloatArray:
    """Return the (stages,) thresholds, from the (stages, windows) cumulative training scores."""
    quantiles = np.quantile(cumulative_scores[:, is_person], MISS_RATE_PER_STAGE, axis=1)
    thresholds: FloatArray = np.minimum(quantiles, 0) - THRESHOLD_MARGIN
    return thresholds


def run_cascade(
    window_count: int, thresholds: FloatArray, score_stage: Callable[[int, IndexArray], NDArray[Any]]
) -> FloatArray:
    """Return each window's cumulative score at the last stage that it reached.

    `score_stage` takes a stage index and the indices of the remaining windows, and returns their scores.
    """
    scores = np.zeros(window_count)
    remaining_indices = np.arange(window_count)
    for stage, threshold in enumerate(thresholds.tolist()):
        scores[remaining_indices] += score_stage(stage, remaining_indices)
        remaining_indices = remaining_indices[scores[remaining_indices] >= threshold]
        if not len(remaining_indices):
            break
    return scores


def fit_logit_boost(
    is_person: BoolArray,
    stage_count: int,
    generate_candidates: Callable[[FloatArray], Iterator[tuple[DescriptorT, NDArray[Any]]]],
) -> tuple[list[BoostedStage[DescriptorT]], FloatArray]:
    """Fit LogitBoost (Friedman and others 2000) with linear weak learners.

    Args:
        is_person: The label of each window.
        stage_count: The number of boosting rounds. Each selects the candidate with the lowest loss.
        generate_candidates: Takes the window weights, and yields descriptors with their
            (windows, features) values.

    Returns:
        The stages and their rejection thresholds.
    """
    signs = np.where(is_person, 1.0, -1.0)
    scores = np.zeros(len(is_person))
    stages = []
    cumulative_scores = []
    for _ in range(stage_count):
        error_probabilities = np.maximum(0.5 - 0.5 * np.tanh(signs * scores / 2), MIN_ERROR_PROBABILITY)
        variances = error_probabilities * (1 - error_probabilities)
        window_weights = np.maximum(variances, error_probabilities / MAX_WORKING_RESPONSE)
        targets = signs * error_probabilities / window_weights
        stage = _fit_best_stage(generate_candidates(window_weights), targets, window_weights)
        scores = scores + stage.scores
        stages.append(stage)
        cumulative_scores.append(scores)
    return stages, compute_rejection_thresholds(np.array(cumulative_scores), is_person)


def _fit_best_stage(
    candidates: Iterator[tuple[DescriptorT, NDArray[Any]]], targets: FloatArray, window_weights: FloatArray
) -> BoostedStage[DescriptorT]:
    """Fit a weighted ridge regression to each candidate, and return the best one at half step size."""
    stages = []
    losses = []
    for descriptor, features in candidates:
        design = np.column_stack([features, np.ones(len(features))])
        weighted_design = design.T * window_weights
        ridge = RIDGE * window_weights.sum() * np.eye(len(weighted_design))
        weights = np.linalg.solve(weighted_design @ design + ridge, weighted_design @ targets)
        predictions = design @ weights
        losses.append(float(window_weights @ (targets - predictions) ** 2))
        stages.append(BoostedStage(descriptor, weights / 2, predictions / 2))
    return stages[int(np.argmin(losses))]


def sample_region(rng: np.random.Generator, column_count: int, row_count: int, min_side: int) -> Region:
    """Return a random region with even side lengths."""
    width = 2 * int(rng.integers(min_side // 2, column_count // 2 + 1))
    height = 2 * int(rng.integers(min_side // 2, row_count // 2 + 1))
    left = int(rng.integers(column_count - width + 1))
    top = int(rng.integers(row_count - height + 1))
    return Region(left, top, left + width, top + height)
