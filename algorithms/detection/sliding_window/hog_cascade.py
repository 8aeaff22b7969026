"""A LogitBoost cascade of HOG blocks of variable size, read from an integral histogram."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.cascade import (
    REGIONS_KEY,
    REJECTION_THRESHOLDS_KEY,
    STAGE_WEIGHTS_KEY,
    Region,
    fit_logit_boost,
    run_cascade,
    sample_region,
)
from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.linear import apply_linear_model
from transom.algorithms.detection.sliding_window.window_detector import (
    ClassifierOptions,
    create_classifier_method,
)
from transom.algorithms.features.hog import compute_cell_histograms, normalise_histograms
from transom.algorithms.features.integral import compute_integral_images, sum_rectangles
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

CELL_SIDE_PIXELS = 2
"""Regions are in units of these cells."""
MIN_REGION_SIDE = 4
STAGE_COUNT = 50
CANDIDATES_PER_STAGE = 12


def _compute_integral_histograms(windows: Windows) -> NDArray[Any]:
    return compute_integral_images(compute_cell_histograms(windows, CELL_SIDE_PIXELS))


def _compute_block_features(
    integrals: NDArray[Any], region: Region, indices: IndexArray | slice
) -> NDArray[Any]:
    """Return the histograms of the region's four quadrants, normalised together within each plane."""
    half_width = (region.right - region.left) // 2
    half_height = (region.bottom - region.top) // 2
    corner_rows = slice(region.top, region.bottom + 1, half_height)
    corner_columns = slice(region.left, region.right + 1, half_width)
    corners = integrals[..., corner_rows, corner_columns][indices]
    starts = slice(None, -1)
    ends = slice(1, None)
    quadrants = sum_rectangles(corners, starts, starts, ends, ends) / (half_width * half_height)
    window_count, plane_count = quadrants.shape[:2]
    blocks = normalise_histograms(quadrants.reshape(window_count, plane_count, -1), axis=2)
    return blocks.reshape(window_count, -1)


def _fit_model(windows: Windows, is_person: BoolArray, rng: np.random.Generator) -> Model:
    integrals = _compute_integral_histograms(windows)
    row_count = integrals.shape[-2] - 1
    column_count = integrals.shape[-1] - 1

    def generate_candidates(window_weights: FloatArray) -> Iterator[tuple[Region, NDArray[Any]]]:
        for _ in range(CANDIDATES_PER_STAGE):
            region = sample_region(rng, column_count, row_count, MIN_REGION_SIDE)
            yield region, _compute_block_features(integrals, region, slice(None))

    stages, thresholds = fit_logit_boost(is_person, STAGE_COUNT, generate_candidates)
    return {
        REGIONS_KEY: np.array([stage.descriptor for stage in stages]),
        STAGE_WEIGHTS_KEY: np.array([stage.weights for stage in stages], np.float32),
        REJECTION_THRESHOLDS_KEY: thresholds,
    }


def _compute_margins(model: Model, windows: Windows) -> FloatArray:
    integrals = _compute_integral_histograms(windows)
    regions = model[REGIONS_KEY].tolist()

    def score_stage(stage: int, indices: IndexArray) -> NDArray[Any]:
        features = _compute_block_features(integrals, Region(*regions[stage]), indices)
        return apply_linear_model(model[STAGE_WEIGHTS_KEY][stage], features)

    return run_cascade(len(windows), model[REJECTION_THRESHOLDS_KEY], score_stage)


CLASSIFIER = Classifier(
    "hog-cascade",
    _fit_model,
    _compute_margins,
    required_keys=(REGIONS_KEY, STAGE_WEIGHTS_KEY, REJECTION_THRESHOLDS_KEY),
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="A boosted cascade of HOG blocks of variable size, which rejects many windows early.",
    source="Zhu, Avidan, Yeh and Cheng 2006; Porikli and Yilmaz, section 2.2",
    batch_memory_mb=6,
)
