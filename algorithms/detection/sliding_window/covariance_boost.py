"""LogitBoost on the manifold of region covariances. Each stage regresses in its own tangent space."""

from collections.abc import Iterator
from typing import Any, NamedTuple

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
from transom.algorithms.detection.sliding_window.windows import standardise_windows
from transom.algorithms.features.covariance import (
    compute_covariances,
    compute_intrinsic_mean,
    compute_whitening_matrix,
    map_to_tangent_space,
)
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

WHITENINGS_KEY = "whitenings"
"""(stages, features, features): the whitening matrix of each stage's tangent point."""

DEFAULT_STAGE_COUNT = 40
CANDIDATES_PER_STAGE = 3
MEAN_SAMPLE_COUNT = 150
"""The number of positive windows whose mean covariance is a stage's tangent point."""
INTENSITY_SCALE_LEVELS = 20.0
POSITION_SCALE_PIXELS = 4
ORIENTATION_EPSILON = 0.02


class _Descriptor(NamedTuple):
    region: Region
    whitening: FloatArray


def _compute_pixel_features(windows: Windows) -> NDArray[Any]:
    """Return (count, features, height, width): position, derivatives, orientation and any further planes."""
    windows = standardise_windows(windows) / INTENSITY_SCALE_LEVELS
    dy, dx = np.gradient(windows[:, 0], axis=(1, 2))
    rows, columns = np.indices(dx.shape[1:], np.float32) / POSITION_SCALE_PIXELS
    dxx = np.abs(np.gradient(dx, axis=2))
    dyy = np.abs(np.gradient(dy, axis=1))
    dx = np.abs(dx)
    dy = np.abs(dy)
    features = np.broadcast_arrays(
        columns, rows, dx, dy, np.hypot(dx, dy), dxx, dyy, np.arctan2(dy, dx + ORIENTATION_EPSILON)
    )
    return np.concatenate([np.stack(features, axis=1), windows[:, 1:]], axis=1)


def _compute_region_covariances(
    features: NDArray[Any], region: Region, indices: IndexArray | slice
) -> FloatArray:
    region_features = features[..., region.top : region.bottom, region.left : region.right][indices]
    return compute_covariances(region_features.reshape(*region_features.shape[:2], -1))


def _fit_model(
    windows: Windows, is_person: BoolArray, rng: np.random.Generator, stage_count: int = DEFAULT_STAGE_COUNT
) -> Model:
    features = _compute_pixel_features(windows)
    height, width = windows.shape[2:]

    def generate_candidates(window_weights: FloatArray) -> Iterator[tuple[_Descriptor, FloatArray]]:
        probabilities = window_weights * is_person / (window_weights @ is_person)
        for _ in range(CANDIDATES_PER_STAGE):
            region = sample_region(rng, width, height, min_side=width // 4)
            covariances = _compute_region_covariances(features, region, slice(None))
            sample_indices = rng.choice(len(is_person), MEAN_SAMPLE_COUNT, p=probabilities)
            mean = compute_intrinsic_mean(covariances[sample_indices], np.ones(MEAN_SAMPLE_COUNT))
            whitening = compute_whitening_matrix(mean)
            yield _Descriptor(region, whitening), map_to_tangent_space(whitening, covariances)

    stages, thresholds = fit_logit_boost(is_person, stage_count, generate_candidates)
    return {
        REGIONS_KEY: np.array([stage.descriptor.region for stage in stages]),
        WHITENINGS_KEY: np.array([stage.descriptor.whitening for stage in stages]),
        STAGE_WEIGHTS_KEY: np.array([stage.weights for stage in stages]),
        REJECTION_THRESHOLDS_KEY: thresholds,
    }


def _compute_margins(model: Model, windows: Windows) -> FloatArray:
    features = _compute_pixel_features(windows)
    regions = model[REGIONS_KEY].tolist()

    def score_stage(stage: int, indices: IndexArray) -> NDArray[Any]:
        covariances = _compute_region_covariances(features, Region(*regions[stage]), indices)
        tangent_vectors = map_to_tangent_space(model[WHITENINGS_KEY][stage], covariances)
        return apply_linear_model(model[STAGE_WEIGHTS_KEY][stage], tangent_vectors)

    return run_cascade(len(windows), model[REJECTION_THRESHOLDS_KEY], score_stage)


CLASSIFIER = Classifier(
    "covariance-boost",
    _fit_model,
    _compute_margins,
    required_keys=(REGIONS_KEY, WHITENINGS_KEY, STAGE_WEIGHTS_KEY, REJECTION_THRESHOLDS_KEY),
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="A boosted cascade of region covariances, which are insensitive to illumination and noise.",
    source="Tuzel, Porikli and Meer 2008; Porikli and Yilmaz, section 2.2",
    batch_memory_mb=11,
)
