"""A deformable parts model: five HOG filters, each with a quadratic cost for its displacement."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.linear import (
    apply_linear_model,
    fit_linear_svm,
    fit_logistic_regression,
)
from transom.algorithms.detection.sliding_window.window_detector import (
    ClassifierOptions,
    create_classifier_method,
)
from transom.algorithms.features.hog import compute_hog_blocks
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, IndexArray

PART_FILTERS_KEY = "filters"
"""(parts, features + 1): the linear model of each part."""
COMBINATION_WEIGHTS_KEY = "joint"
"""(parts + 1,): the linear model that combines the part scores."""

ANCHOR_FRACTIONS = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5)])
"""The rest position of each part, as fractions of the ranges of rows and columns."""
DEFORMATION_COST = 0.5
"""Per squared cell of displacement."""
OCCLUDED_PART_SCORE = -0.8
"""The lower bound of a part's score, so that one occluded part does not reject a window."""
LATENT_ITERATION_COUNT = 2
INVERSE_REGULARISATION = 0.05
SCORING_BATCH_SIZE = 200


def _extract_patches(windows: Windows) -> NDArray[Any]:
    """Return a (count, values, rows, columns, patch rows, patch columns) view of all part positions."""
    blocks = compute_hog_blocks(windows)
    return sliding_window_view(blocks, (blocks.shape[2] // 2, blocks.shape[3] // 2), axis=(2, 3))


def _compute_anchors(patches: NDArray[Any]) -> IndexArray:
    """Return the (parts, 2) rest positions, as row and column."""
    anchors: IndexArray = np.rint(ANCHOR_FRACTIONS * np.subtract(patches.shape[2:4], 1)).astype(np.intp)
    return anchors


def _score_positions(filters: NDArray[Any], patches: NDArray[Any]) -> NDArray[Any]:
    """Return the (count, parts, positions) filter responses minus the deformation costs."""
    window_count, _, row_count, column_count = patches.shape[:4]
    vectors = patches.transpose(0, 2, 3, 1, 4, 5).reshape(window_count, row_count * column_count, -1)
    positions = np.indices((row_count, column_count)).reshape(2, -1).T
    costs = DEFORMATION_COST * np.square(positions - _compute_anchors(patches)[:, None]).sum(axis=2)
    scores: NDArray[Any] = apply_linear_model(filters.T, vectors).transpose(0, 2, 1) - costs
    return scores


def _select_part_scores(position_scores: NDArray[Any]) -> NDArray[Any]:
    part_scores: NDArray[Any] = np.maximum(position_scores.max(axis=2), OCCLUDED_PART_SCORE)
    return part_scores


def _fit_part_filter(
    patches: NDArray[Any], position_indices: IndexArray, is_person: BoolArray
) -> NDArray[Any]:
    """Fit one part, from its row-major position index in each window."""
    rows, columns = np.divmod(position_indices, patches.shape[3])
    part_patches = patches[np.arange(len(patches)), :, rows, columns]
    return fit_linear_svm(part_patches.reshape(len(patches), -1), is_person, INVERSE_REGULARISATION)


def _fit_model(windows: Windows, is_person: BoolArray, rng: np.random.Generator) -> Model:
    """Alternate between fitting the filters and moving each part to its best position."""
    patches = _extract_patches(windows)
    batches = np.array_split(patches, len(windows) // SCORING_BATCH_SIZE + 1)
    anchor_indices = _compute_anchors(patches) @ (patches.shape[3], 1)
    position_indices = np.tile(anchor_indices, (len(windows), 1))
    for _ in range(LATENT_ITERATION_COUNT):
        filters = np.array([_fit_part_filter(patches, indices, is_person) for indices in position_indices.T])
        position_scores = np.concatenate([_score_positions(filters, batch) for batch in batches])
        position_indices = position_scores.argmax(axis=2)
    combination_weights = fit_logistic_regression(_select_part_scores(position_scores), is_person)
    return {PART_FILTERS_KEY: filters, COMBINATION_WEIGHTS_KEY: combination_weights}


def _compute_margins(model: Model, windows: Windows) -> NDArray[Any]:
    position_scores = _score_positions(model[PART_FILTERS_KEY], _extract_patches(windows))
    return apply_linear_model(model[COMBINATION_WEIGHTS_KEY], _select_part_scores(position_scores))


CLASSIFIER = Classifier(
    "parts", _fit_model, _compute_margins, required_keys=(PART_FILTERS_KEY, COMBINATION_WEIGHTS_KEY)
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="Five part detectors with deformation costs, so the pose may vary.",
    source="Mikolajczyk, Schmid and Zisserman 2004; Porikli and Yilmaz, sections 2.2 and 3.1.3",
    batch_memory_mb=8,
)
