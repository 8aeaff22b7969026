"""An active appearance model: one subspace over a mesh's shape and texture, fitted by Gauss-Newton."""

import cv2
import numpy as np

from transom.algorithms.features.eigenspace import Eigenspace
from transom.algorithms.features.gradients import compute_gradients
from transom.algorithms.features.patch import compute_unit_coordinates, normalise_windows
from transom.algorithms.tracking.visual.exhaustive_search import (
    SCALE_OFFSETS,
    SearchOptions,
    SearchTracker,
    correlate_template,
)
from transom.algorithms.tracking.visual.method import define_visual_method
from transom.algorithms.tracking.visual.options import (
    BasisSize,
    ForgettingFactor,
)
from transom.algorithms.types import FloatArray, Frame, Plane

LANDMARKS_PER_SIDE = 3
PATCH_MARGIN = 6
BATCH_SIZE = 4
NOISE_VARIANCE = 0.01
SHAPE_WEIGHT = 1.0
"""Weight of a landmark offset of 1 patch pixel, relative to a texture error of 1 standard deviation."""
ITERATION_COUNT = 4
MAX_LANDMARK_OFFSET = 4.0
"""In patch pixels."""


class ActiveAppearanceOptions(SearchOptions, frozen=True):
    basis_size: BasisSize = 10
    forgetting_factor: ForgettingFactor = 0.97


class ActiveAppearanceTracker(SearchTracker):
    """Learns its model online from the target. The published method is trained offline.

    Attributes:
        landmark_offsets: (landmarks, 2) displacements from the regular grid, in patch pixels, row by row.
    """

    options: ActiveAppearanceOptions
    PATCH_SIDE = 26
    STATE_OFFSETS = SCALE_OFFSETS
    SCORE_AT_ZERO_CONFIDENCE = 0.52
    SCORE_AT_FULL_CONFIDENCE = 0.82

    def _initialize_model(self, frame: Frame) -> None:
        coordinates = compute_unit_coordinates(self.patch_size)
        self._pixel_count = len(coordinates)
        self._landmark_weights = _compute_bilinear_weights(coordinates)
        self._undeformed_points = (coordinates + 0.5) * self.patch_size + PATCH_MARGIN - 0.5
        self.landmark_offsets = np.zeros((LANDMARKS_PER_SIDE**2, 2))
        first_sample = self._create_sample(self.extract_patch(frame.grey, PATCH_MARGIN)[0])
        self._subspace = Eigenspace.from_samples(first_sample[None], self.options.basis_size)
        self._pending_samples: list[FloatArray] = []

    def _compute_score_map(self, frame: Frame, state: FloatArray) -> Plane:
        patch = self.extract_patch(frame.grey, self.search_radius, state)
        return correlate_template(patch, self._get_mean_texture()[None])

    def _locate_target(self, frame: Frame) -> float:
        super()._locate_target(frame)
        patch = self.extract_patch(frame.grey, PATCH_MARGIN)[0]
        update_matrix = self._compute_update_matrix()
        for _ in range(ITERATION_COUNT):
            step = update_matrix @ (self._create_sample(patch) - self._subspace.mean)
            offsets = self.landmark_offsets - step.reshape(-1, 2)
            self.landmark_offsets = np.clip(offsets, -MAX_LANDMARK_OFFSET, MAX_LANDMARK_OFFSET)
        sample = self._create_sample(patch)
        self._latest_sample = sample
        translation = self.landmark_offsets.mean(axis=0)
        self._translate_state(*translation)
        self.landmark_offsets -= translation
        error = float(self._subspace.compute_reconstruction_errors(sample[None], NOISE_VARIANCE)[0])
        low_contrast_penalty = 1 - float(sample[: self._pixel_count].var())
        return 1 - error / 2 - low_contrast_penalty / 2

    def _update_model(self, frame: Frame) -> None:
        self._pending_samples.append(self._latest_sample)
        if len(self._pending_samples) == BATCH_SIZE:
            batch = np.array(self._pending_samples)
            self._subspace = self._subspace.add_samples(
                batch, self.options.basis_size, self.options.forgetting_factor
            )
            self._pending_samples.clear()

    def _compute_update_matrix(self) -> FloatArray:
        """Return the damped Gauss-Newton matrix that maps a sample's residual to a step of the landmarks."""
        gradient_x, gradient_y = compute_gradients(self._get_mean_texture())
        gradients = np.stack([gradient_x.ravel(), gradient_y.ravel()], axis=1)
        texture_jacobian = self._landmark_weights[:, :, None] * gradients[:, None]
        identity = np.eye(self.landmark_offsets.size)
        jacobian = np.vstack([texture_jacobian.reshape(self._pixel_count, -1), SHAPE_WEIGHT * identity])
        # Project out the variation that the subspace already explains.
        jacobian -= self._subspace.basis.T @ (self._subspace.basis @ jacobian)
        update_matrix: FloatArray = np.linalg.solve(jacobian.T @ jacobian + identity, jacobian.T)
        return update_matrix

    def _get_mean_texture(self) -> Plane:
        return self._subspace.mean[: self._pixel_count].reshape(self.patch_size[::-1]).astype(np.float32)

    def _create_sample(self, patch: Plane) -> FloatArray:
        """Return the normalised texture under the mesh, followed by the weighted landmark offsets."""
        points = self._undeformed_points + self._landmark_weights @ self.landmark_offsets
        map_x, map_y = points.T[:, None].astype(np.float32, order="C")
        texture = normalise_windows(cv2.remap(patch, map_x, map_y, cv2.INTER_LINEAR))[0]
        return np.concatenate([texture, SHAPE_WEIGHT * self.landmark_offsets.ravel()])


def _compute_bilinear_weights(coordinates: FloatArray) -> FloatArray:
    """Return the (pixels, landmarks) interpolation weights for (pixels, 2) coordinates from -0.5 to 0.5."""
    grid = np.linspace(-0.5, 0.5, LANDMARKS_PER_SIDE)
    distances = np.abs(coordinates.T[:, :, None] - grid) * (LANDMARKS_PER_SIDE - 1)
    weights_x, weights_y = np.maximum(1 - distances, 0)
    weights: FloatArray = (weights_y[:, :, None] * weights_x[:, None]).reshape(len(coordinates), -1)
    return weights


METHOD = define_visual_method(
    name="active-appearance",
    summary="Fits a deformable mesh, with one joint model of shape and texture.",
    source="Cootes, Edwards and Taylor 2001; Porikli and Yilmaz, section 3.2.5",
    options_class=ActiveAppearanceOptions,
    tracker_class=ActiveAppearanceTracker,
    memory_per_target_kib=150,
    working_memory_mb=0.5,
)
