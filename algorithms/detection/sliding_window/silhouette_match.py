"""Oriented chamfer matching of stored contours against the edges of a window."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.detection.sliding_window.linear import apply_linear_model, fit_logistic_regression
from transom.algorithms.detection.sliding_window.window_detector import (
    ClassifierOptions,
    create_classifier_method,
)
from transom.algorithms.detection.sliding_window.windows import BACKGROUND_DIFFERENCE_PLANE
from transom.algorithms.features.gradients import (
    compute_distance_transform,
    compute_gradients,
    detect_canny_edges,
)
from transom.algorithms.features.shape import compute_shape_contexts
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import BoolArray, FloatArray

TEMPLATES_KEY = "templates"
"""(templates, ORIENTATION_COUNT * height * width) edge masks."""
COMBINATION_WEIGHTS_KEY = "joint"
"""(2 * templates + 2,): the linear model of the chamfer features."""

MAX_TEMPLATE_COUNT = 256
MAX_CANDIDATE_COUNT = 1500
EDGE_CONTRAST_LEVELS = 70
ORIENTATION_COUNT = 4
MATCH_DISTANCE_PIXELS = 2.5
MAX_DISTANCE_PIXELS = 4
"""The distance to a missing edge. It is also the padding that separates stacked windows."""
MIN_CONTOUR_POINT_COUNT = 12
SHAPE_CONTEXT_POINTS = np.array([(0.5, 0.5), (0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
"""As fractions of the window."""


def _detect_oriented_edges(windows: Windows) -> NDArray[np.uint8]:
    """Return (count, ORIENTATION_COUNT, height, width) edge masks.

    They are edges of the background difference or, if the windows have one plane, of the grey image.
    """
    window_count, plane_count, height, width = windows.shape
    planes = windows[:, min(BACKGROUND_DIFFERENCE_PLANE, plane_count - 1)]
    # The windows are stacked vertically, so that each OpenCV function is called once.
    padded = np.pad(planes, ((0, 0), (MAX_DISTANCE_PIXELS, MAX_DISTANCE_PIXELS), (0, 0)), mode="edge")
    stack = cv2.GaussianBlur(padded.reshape(-1, width), (3, 3), 0)
    orientations = np.rint(cv2.phase(*compute_gradients(stack)) * (ORIENTATION_COUNT / math.tau)).astype(
        np.uint8
    )
    has_orientation = orientations % ORIENTATION_COUNT == np.arange(ORIENTATION_COUNT)[:, None, None]
    edges: NDArray[np.uint8] = detect_canny_edges(stack, EDGE_CONTRAST_LEVELS) * has_orientation
    edges = edges.reshape(ORIENTATION_COUNT, window_count, -1, width)
    return edges[:, :, MAX_DISTANCE_PIXELS : MAX_DISTANCE_PIXELS + height].swapaxes(0, 1)


def _compute_chamfer_features(templates: NDArray[Any], windows: Windows) -> NDArray[Any]:
    """Return, for each window, every template's chamfer distance, their hinges, and the minimum distance."""
    edges = np.pad(_detect_oriented_edges(windows), ((0, 0), (0, 0), (0, MAX_DISTANCE_PIXELS), (0, 0)))
    stacked_maps = compute_distance_transform(edges.reshape(-1, edges.shape[3]), MAX_DISTANCE_PIXELS)
    distance_maps = stacked_maps.reshape(edges.shape)[:, :, :-MAX_DISTANCE_PIXELS]
    point_weights = templates / templates.sum(axis=1, keepdims=True, dtype=np.float32)
    distances = distance_maps.reshape(len(windows), -1) @ point_weights.T
    hinges = np.maximum(MATCH_DISTANCE_PIXELS - distances, 0)
    return np.column_stack([distances - MATCH_DISTANCE_PIXELS, hinges, distances.min(axis=1)])


def _describe_contour(contour: BoolArray) -> FloatArray:
    """Return the concatenated shape contexts of an (ORIENTATION_COUNT, height, width) edge mask."""
    _, height, width = contour.shape
    _, rows, columns = np.nonzero(contour)
    reference_points = SHAPE_CONTEXT_POINTS * (width, height)
    return compute_shape_contexts(np.column_stack([columns, rows]), reference_points, width).ravel()


def _fit_model(windows: Windows, is_person: BoolArray, rng: np.random.Generator) -> Model:
    """Cluster the contours of people by shape context, and keep the contour nearest to each centre."""
    from sklearn.cluster import KMeans

    candidate_indices = rng.permutation(np.flatnonzero(is_person))[:MAX_CANDIDATE_COUNT]
    candidates = _detect_oriented_edges(windows[candidate_indices]) > 0
    contours = [contour for contour in candidates if np.count_nonzero(contour) >= MIN_CONTOUR_POINT_COUNT]
    if not contours:
        raise ValueError(f"no image of a person has at least {MIN_CONTOUR_POINT_COUNT} edge pixels")
    descriptors = np.sqrt([_describe_contour(contour) for contour in contours])
    k_means = KMeans(min(MAX_TEMPLATE_COUNT, len(contours)), n_init=1, random_state=0)
    template_indices = k_means.fit_transform(descriptors).argmin(axis=0)
    templates = np.array([contours[index].ravel() for index in template_indices])
    combination_weights = fit_logistic_regression(_compute_chamfer_features(templates, windows), is_person)
    return {TEMPLATES_KEY: templates, COMBINATION_WEIGHTS_KEY: combination_weights}


def _compute_margins(model: Model, windows: Windows) -> NDArray[Any]:
    features = _compute_chamfer_features(model[TEMPLATES_KEY], windows)
    return apply_linear_model(model[COMBINATION_WEIGHTS_KEY], features)


CLASSIFIER = Classifier(
    "silhouette-match", _fit_model, _compute_margins, required_keys=(TEMPLATES_KEY, COMBINATION_WEIGHTS_KEY)
)
METHOD: Method[ClassifierOptions, Detector] = create_classifier_method(
    CLASSIFIER,
    summary="Chamfer matching of stored contours, which does not depend on clothing.",
    source="Gavrila and Philomin 1999; Belongie, Malik and Puzicha 2002; Porikli and Yilmaz, section 2.2",
    batch_memory_mb=7,
)
