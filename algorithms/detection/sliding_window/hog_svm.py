"""A support vector machine on HOG features or, as training options, on Haar wavelets or texture."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.linear import apply_linear_model, fit_linear_svm
from transom.algorithms.detection.sliding_window.window_detector import (
    ClassifierOptions,
    create_classifier_method,
)
from transom.algorithms.detection.sliding_window.windows import standardise_windows
from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.features.haar import HaarBank, create_window_origins
from transom.algorithms.features.hog import CELL_SIDE, compute_hog_blocks
from transom.algorithms.features.integral import compute_integral_images
from transom.algorithms.features.texture import compute_co_occurrences
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray

FEATURE_TYPE_KEY = "features"
"""A key of `FEATURE_EXTRACTORS`."""
KERNEL_TYPE_KEY = "kernel"
"""`linear`, `polynomial` or `gaussian`."""
WEIGHTS_KEY = "weights"
# Only with PCA:
PCA_MEAN_KEY = "mean"
PCA_BASIS_KEY = "basis"
# Only with a non-linear kernel:
SUPPORT_VECTORS_KEY = "supports"
GAMMA_KEY = "gamma"

MIN_PYRAMID_WIDTH_PIXELS = 24
"""A pyramid level is halved again if it is at least this wide."""
WAVELET_RESPONSE_SCALE = 400
FEATURE_BATCH_SIZE = 500
MAX_PCA_SAMPLES = 1000
MAX_KERNEL_SAMPLES = 3000
"""The cost of a non-linear SVM grows with this, both in training and on the device."""
LINEAR_INVERSE_REGULARISATION = 0.008
KERNEL_INVERSE_REGULARISATION = 3


def _compute_hog_features(windows: Windows) -> NDArray[Any]:
    """Use an image pyramid, because a coarse level shows a contour in spite of fine texture."""
    levels = [windows]
    while levels[-1].shape[3] >= MIN_PYRAMID_WIDTH_PIXELS:
        even_height = levels[-1].shape[2] // 2 * 2
        finer_level = levels[-1][..., :even_height, :]
        levels.append(np.mean([finer_level[..., y::2, x::2] for y, x in np.ndindex(2, 2)], axis=0))
    return np.hstack([compute_hog_blocks(level).reshape(len(windows), -1) for level in levels])


def _compute_wavelet_features(windows: Windows) -> NDArray[Any]:
    window_count, plane_count, height, width = windows.shape
    bank = HaarBank.create_wavelets(plane_count, (width, height), sides=(CELL_SIDE, 2 * CELL_SIDE))
    integrals = compute_integral_images(standardise_windows(windows))
    responses = bank.compute_responses(integrals, create_window_origins(np.arange(window_count)))
    features: NDArray[Any] = np.sqrt(np.abs(responses).T / WAVELET_RESPONSE_SCALE)
    return features


def _compute_texture_features(windows: Windows) -> NDArray[Any]:
    return compute_co_occurrences(windows, 2 * CELL_SIDE)


FEATURE_EXTRACTORS: dict[str, Callable[[Windows], NDArray[Any]]] = {
    "hog": _compute_hog_features,
    "haar": _compute_wavelet_features,
    "texture": _compute_texture_features,
}


def _compute_features(model: Model, windows: Windows) -> NDArray[Any]:
    vectors = FEATURE_EXTRACTORS[str(model[FEATURE_TYPE_KEY])](windows)
    if PCA_BASIS_KEY in model:
        vectors = (vectors - model[PCA_MEAN_KEY]) @ model[PCA_BASIS_KEY].T
    return vectors


def _evaluate_kernel(model: Model, vectors: NDArray[Any]) -> NDArray[Any]:
    """Return the (vectors, support vectors) matrix of a non-linear kernel."""
    gamma = model[GAMMA_KEY]
    support_vectors = model[SUPPORT_VECTORS_KEY]
    products = gamma * vectors @ support_vectors.T
    if model[KERNEL_TYPE_KEY] == "polynomial":
        polynomial: NDArray[Any] = (1 + products) ** 2
        return polynomial
    vector_terms = gamma * np.square(vectors).sum(axis=1) / 2
    support_terms = gamma * np.square(support_vectors).sum(axis=1) / 2
    gaussian: NDArray[Any] = np.exp(products - vector_terms[:, None] - support_terms)
    return gaussian


def _fit_model(
    windows: Windows,
    is_person: BoolArray,
    rng: np.random.Generator,
    features: str = "hog",
    kernel: str = "linear",
    components: int = 0,
) -> Model:
    """The keyword options are the flags of `transom train hog-svm`. `components` of 0 disables PCA."""
    model = {FEATURE_TYPE_KEY: np.array(features), KERNEL_TYPE_KEY: np.array(kernel)}
    shuffled_indices = rng.permutation(len(windows))
    if components:
        pca_samples = _compute_features(model, windows[shuffled_indices[:MAX_PCA_SAMPLES]])
        eigenspace = Eigenspace.from_samples(pca_samples, components)
        model[PCA_MEAN_KEY] = eigenspace.mean
        model[PCA_BASIS_KEY] = eigenspace.basis
    if kernel == "linear":
        batches = np.array_split(windows, len(windows) // FEATURE_BATCH_SIZE + 1)
        vectors = np.vstack([_compute_features(model, batch) for batch in batches])
        model[WEIGHTS_KEY] = fit_linear_svm(vectors, is_person, LINEAR_INVERSE_REGULARISATION)
        return model
    sample_indices = shuffled_indices[:MAX_KERNEL_SAMPLES]
    return _fit_kernel_svm(
        model, _compute_features(model, windows[sample_indices]), is_person[sample_indices]
    )


def _fit_kernel_svm(model: Model, vectors: NDArray[Any], is_person: BoolArray) -> Model:
    """Return `model` with the support vectors and their weights added."""
    from sklearn.svm import SVC

    model = model | {SUPPORT_VECTORS_KEY: vectors, GAMMA_KEY: 1 / vectors.var(axis=0).sum()}
    svm = SVC(C=KERNEL_INVERSE_REGULARISATION, kernel="precomputed")
    svm.fit(_evaluate_kernel(model, vectors), is_person)
    model[SUPPORT_VECTORS_KEY] = vectors[svm.support_]
    model[WEIGHTS_KEY] = np.append(svm.dual_coef_[0], svm.intercept_)
    return model


def _compute_margins(model: Model, windows: Windows) -> NDArray[Any]:
    vectors = _compute_features(model, windows)
    if model[KERNEL_TYPE_KEY] != "linear":
        vectors = _evaluate_kernel(model, vectors)
    return apply_linear_model(model[WEIGHTS_KEY], vectors)


CLASSIFIER = Classifier(
    "hog-svm", _fit_model, _compute_margins, required_keys=(FEATURE_TYPE_KEY, KERNEL_TYPE_KEY, WEIGHTS_KEY)
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="A support vector machine on histograms of oriented gradients (HOG).",
    source="Dalal and Triggs 2005; Papageorgiou and Poggio 2000; Porikli and Yilmaz, section 2.2",
    batch_memory_mb=6,
)
