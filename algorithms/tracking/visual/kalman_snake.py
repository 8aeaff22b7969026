"""A Kalman snake: a closed elastic contour whose points are measured along their normals."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.tracking.visual.contour import (
    compute_extents,
    convert_to_image_points,
    divide_by_scales,
    resize_target,
)
from transom.algorithms.tracking.visual.foreground_mask import (
    ForegroundModel,
    compute_outward_normals,
    sample_plane,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    ControlPointCount,
    VisualTrackerOptions,
)
from transom.algorithms.types import FloatArray, Frame, Plane

ITERATION_COUNT = 3
REST_STIFFNESS = 0.087
"""Of the spring from each control point to its position in the rest shape."""
SCALE_STD = 0.05
"""Relative change of size per frame."""
MIN_EDGE_STRENGTH = 0.12
MISSING_EDGE_VARIANCE = 1e4
# In patch pixels.
PATCH_MARGIN = 12
NORMAL_OFFSETS = np.arange(-8, 9)
TRANSLATION_STD = 3.5
DEFORMATION_STD = 0.6
EDGE_STD = 1.2


class KalmanSnakeOptions(VisualTrackerOptions, frozen=True):
    control_points: ControlPointCount = 20
    stiffness: Annotated[
        float, Meta(ge=0, le=10, description="Stiffness of the springs between adjacent control points.")
    ] = 0.3


class KalmanSnakeTracker(VisualTracker):
    """An iterated Kalman filter on the control points. The score is the foreground contrast.

    The prediction is one implicit step of a spring model, whose rest shape is the initial contour. The
    state vector holds all x and then all y.
    """

    options: KalmanSnakeOptions
    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = 0.1
    SCORE_AT_FULL_CONFIDENCE = 0.35

    def compute_contours(self) -> list[FloatArray]:
        return [convert_to_image_points(self, self._contour)]

    def _initialize_model(self, frame: Frame) -> None:
        self._foreground = ForegroundModel(self, frame, PATCH_MARGIN)
        self._rest_contour = self._foreground.find_contour(frame, self.options.control_points)
        self._contour = self._rest_contour.copy()
        identity = np.eye(self.options.control_points)
        laplacian = 2 * identity - np.roll(identity, 1, axis=0) - np.roll(identity, -1, axis=0)
        stiffness_matrix = REST_STIFFNESS * identity + self.options.stiffness * laplacian
        self._transition = np.linalg.inv(identity + stiffness_matrix)
        # A common translation, a smooth deformation and a change of scale.
        axis_covariance = TRANSLATION_STD**2 + DEFORMATION_STD**2 * np.linalg.inv(identity / 4 + laplacian)
        scale_step = SCALE_STD * np.concatenate([self._rest_contour.real, self._rest_contour.imag])
        self._process_covariance = np.kron(np.eye(2), axis_covariance) + np.outer(scale_step, scale_step)
        self._covariance = self._process_covariance.copy()

    def _locate_target(self, frame: Frame) -> float:
        prediction = self._rest_contour + self._transition @ (self._contour - self._rest_contour)
        transition = np.kron(np.eye(2), self._transition)
        self._covariance = transition @ self._covariance @ transition.T + self._process_covariance
        estimate = self._correct_contour(prediction, self._foreground.compute_probabilities(frame))
        translation = (estimate - self._rest_contour).mean()
        self._translate_state(translation.real, translation.imag)
        contrast = self._foreground.compute_contrast(self._foreground.compute_probabilities(frame))
        scales = resize_target(
            self, compute_extents(estimate) / compute_extents(self._rest_contour), contrast
        )
        self._contour = divide_by_scales(estimate - translation, scales)
        return contrast

    def _update_model(self, frame: Frame) -> None:
        self._foreground.update_histograms(frame)

    def _correct_contour(self, prediction: NDArray[Any], probabilities: Plane) -> NDArray[Any]:
        """Return the contour after measuring the edges along its normals, and update the covariance."""
        estimate = prediction
        for _ in range(ITERATION_COUNT):
            normals = compute_outward_normals(estimate)
            edge_offsets, variances = _measure_edges(probabilities, estimate, normals)
            innovations = edge_offsets + ((estimate - prediction) * normals.conj()).real
            observation_matrix = np.hstack([np.diag(normals.real), np.diag(normals.imag)])
            cross_covariance = observation_matrix @ self._covariance
            innovation_covariance = cross_covariance @ observation_matrix.T + np.diag(variances)
            gain = np.linalg.solve(innovation_covariance, cross_covariance).T
            correction_x, correction_y = (gain @ innovations).reshape(2, -1)
            estimate = prediction + (correction_x + 1j * correction_y)
        self._covariance = self._covariance - gain @ cross_covariance
        return estimate


def _measure_edges(
    probabilities: Plane, contour: NDArray[Any], normals: NDArray[Any]
) -> tuple[NDArray[Any], FloatArray]:
    """Return the offset of the strongest edge along each normal, and the variance of that measurement."""
    profiles = sample_plane(probabilities, contour[:, None] + normals[:, None] * NORMAL_OFFSETS)
    offsets = NORMAL_OFFSETS[1:-1]
    distance_weights = 1 - 0.5 * (offsets / NORMAL_OFFSETS[-1]) ** 2
    strengths = (profiles[:, :-2] - profiles[:, 2:]) * distance_weights
    max_strengths = strengths.max(axis=1)
    variances = np.full(len(contour), MISSING_EDGE_VARIANCE)
    has_edge = max_strengths > MIN_EDGE_STRENGTH
    variances[has_edge] = EDGE_STD**2 / (2 * max_strengths[has_edge]) ** 2
    return offsets[strengths.argmax(axis=1)], variances


METHOD = define_visual_method(
    name="kalman-snake",
    summary="Fits an elastic contour to the target's edge, with a Kalman filter.",
    source="Terzopoulos and Szeliski 1992; Porikli and Yilmaz, section 4.7.2",
    options_class=KalmanSnakeOptions,
    tracker_class=KalmanSnakeTracker,
    memory_per_target_kib=110,
    working_memory_mb=0.2,
)
