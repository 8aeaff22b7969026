"""CONDENSATION: a particle filter on a spline's shape and affine motion, scored by edges on its normals."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.features.shape import create_closed_spline_basis
from transom.algorithms.tracking.filters.sampling import compute_softmax, resample_systematic
from transom.algorithms.tracking.visual.contour import (
    compute_extents,
    compute_reliability,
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
    PositionNoise,
)
from transom.algorithms.tracking.visual.particle_base import MotionNoise, ParticleOptions, ParticleTracker
from transom.algorithms.types import FloatArray, Frame, Plane

NORMALS_PER_CONTROL_POINT = 2
OUTPUT_POINTS_PER_CONTROL_POINT = 6
PATCH_MARGIN = 14
NORMAL_OFFSETS = np.array([-4.0, -1.5, 1.5, 4.0])
"""Sample positions along each outward normal, in patch pixels."""
SHAPE_PERSISTENCE = 0.9
"""Fraction of the deformation from the initial shape that remains after one frame."""
SHAPE_LOG_LIKELIHOOD_PER_SCORE = 100.0


class CondensationOptions(ParticleOptions, frozen=True):
    position_noise: PositionNoise = 0.13
    control_points: ControlPointCount = 10
    shape_noise: Annotated[
        float,
        Meta(
            ge=0, le=0.3, description="Standard deviation of the relative change of a control point's radius."
        ),
    ] = 0.05


class CondensationTracker(ParticleTracker):
    """Applies the exclusion principle: a normal that enters a neighbour's region gets a neutral score.

    The state is partitioned (MacCormick and Isard 2000). The affine motion is sampled first, with the mean
    shape, and then the shape parameters: the log radius of each control point, relative to the first frame.
    """

    options: CondensationOptions
    PATCH_SIDE = 24
    SCORE_AT_ZERO_CONFIDENCE = 0.1
    SCORE_AT_FULL_CONFIDENCE = 0.35
    MOTION_NOISE = MotionNoise(log_scale=0.008, log_aspect_ratio=0.008, rotation_radians=0.05)
    LOG_LIKELIHOOD_PER_SCORE = 50.0

    def compute_contours(self) -> list[FloatArray]:
        return [convert_to_image_points(self, self._output_basis @ self._control_points)]

    def _initialize_model(self, frame: Frame) -> None:
        point_count = self.options.control_points
        self._basis = create_closed_spline_basis(point_count, NORMALS_PER_CONTROL_POINT * point_count)
        self._output_basis = create_closed_spline_basis(
            point_count, OUTPUT_POINTS_PER_CONTROL_POINT * point_count
        )
        self._foreground = ForegroundModel(self, frame, PATCH_MARGIN)
        measured_contour = self._foreground.find_contour(frame, len(self._basis))
        self._initial_control_points = np.linalg.lstsq(self._basis, measured_contour, rcond=None)[0]
        self._control_points = self._initial_control_points
        self._shape_particles = np.zeros((self.options.particles, point_count))
        # With its own generator, the shape does not change the samples of the motion.
        self._shape_rng = np.random.default_rng([self.options.seed, 1])

    def _locate_target(self, frame: Frame) -> float:
        score = super()._locate_target(frame)
        probabilities = self._foreground.compute_probabilities(frame)
        contrast = self._foreground.compute_contrast(probabilities)
        noise_std = compute_reliability(contrast) * self.options.shape_noise
        noise = noise_std * self._shape_rng.standard_normal(self._shape_particles.shape)
        shapes = SHAPE_PERSISTENCE * self._shape_particles + noise
        control_points = self._initial_control_points * np.exp(shapes)
        scores = self._score_normals(probabilities, _sample_normals(control_points @ self._basis.T))
        weights = compute_softmax(SHAPE_LOG_LIKELIHOOD_PER_SCORE * scores.astype(np.float64))
        mean_control_points = weights @ control_points
        size_ratios = compute_extents(mean_control_points) / compute_extents(self._initial_control_points)
        scales = resize_target(self, size_ratios, contrast)
        self._control_points = divide_by_scales(mean_control_points, scales)
        scale_offsets = np.log(np.abs(self._control_points / mean_control_points))
        self._shape_particles = shapes[resample_systematic(weights, self._shape_rng)] + scale_offsets
        return score

    def _score_poses(self, frame: Frame, poses: FloatArray) -> NDArray[Any]:
        width, height = self.patch_size
        points = _sample_normals(self._basis @ self._control_points)
        box_points = np.array([points.real / width, points.imag / height, np.ones(len(points))])
        x, y, _ = (np.linalg.inv(self.pose) @ poses @ box_points).swapaxes(0, 1)
        return self._score_normals(self._foreground.compute_probabilities(frame), x * width + 1j * y * height)

    def _update_model(self, frame: Frame) -> None:
        self._foreground.update_histograms(frame)

    def _score_normals(self, probabilities: Plane, points: NDArray[Any]) -> NDArray[Any]:
        """Return the mean edge strength of each particle, from its row of `_sample_normals` points."""
        profiles = sample_plane(probabilities, points).reshape(len(points), -1, len(NORMAL_OFFSETS))
        edge_scores = profiles @ -np.sign(NORMAL_OFFSETS) / 2
        if self.neighbour_boxes:
            neighbour_mask = self._foreground.compute_neighbour_mask().astype(np.float32)
            is_excluded = sample_plane(neighbour_mask, points).reshape(profiles.shape).max(axis=2) > 0.5
            edge_scores = np.where(is_excluded, self.SCORE_AT_ZERO_CONFIDENCE, edge_scores)
        scores: NDArray[Any] = edge_scores.mean(axis=1)
        return scores


def _sample_normals(contours: NDArray[Any]) -> NDArray[Any]:
    """Return the (..., points * offsets) positions at `NORMAL_OFFSETS` from the (..., points) `contours`."""
    points: NDArray[Any] = contours[..., None] + compute_outward_normals(contours)[..., None] * NORMAL_OFFSETS
    return points.reshape(*contours.shape[:-1], -1)


METHOD = define_visual_method(
    name="condensation",
    summary="Particle filter on a spline contour. Excludes the edges that belong to a neighbour.",
    source="Isard and Blake 1998; MacCormick and Blake 2000; Porikli and Yilmaz, section 4.7.2",
    options_class=CondensationOptions,
    tracker_class=CondensationTracker,
    memory_per_target_kib=120,
    working_memory_mb=1.2,
)
