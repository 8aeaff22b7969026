"""Mappings from the image to the floor: from a known lens and mount, or from measured points.

Image points are in image widths from the top left. Floor points are in metres.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from transom.algorithms.types import FloatArray

SHOULDER_WIDTH_M = 0.45
CHEST_HEIGHT_M = 1.3
MIN_RAY_DESCENT = 0.05
"""A ray at or above the horizon never meets the floor. This limits its range to 20 camera heights."""
MIN_DEPTH_M = 0.1
"""Points nearer than this along the optical axis, or behind the camera, are projected at this depth."""
MAX_FISHEYE_ANGLE_RAD = 0.9 * math.pi


class FloorMapping(Protocol):
    """Relates chest points in the image to people on the floor."""

    def map_to_floor(self, chests: FloatArray) -> FloatArray:
        """Return the (n, 2) floor positions of people whose chests are at the (n, 2) image points."""

    def compute_shoulder_widths(self, chests: FloatArray) -> FloatArray:
        """Return the (n,) apparent shoulder widths, in image widths, at the (n, 2) image points."""


@dataclass(frozen=True)
class MountedLens:
    """A floor mapping from the camera's height, tilt and field of view.

    The floor origin is below the camera. x points to the image's right and y towards its bottom.
    """

    height_m: float
    field_of_view_degrees: float
    """Horizontal."""
    tilt_degrees: float
    """From straight down, towards the top of the image."""
    is_fisheye: bool
    """Selects the equidistant projection instead of the rectilinear one."""
    aspect: float
    """Image height divided by image width."""

    def map_to_floor(self, chests: FloatArray) -> FloatArray:
        rays, _ = self._cast_rays(chests)
        return rays[:, :2] * self._compute_ranges_m(rays)[:, None]

    def compute_shoulder_widths(self, chests: FloatArray) -> FloatArray:
        rays, magnifications = self._cast_rays(chests)
        return SHOULDER_WIDTH_M / self._compute_ranges_m(rays) * magnifications

    def project_to_image(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Project (..., 3) points in metres, with y towards the image's top and z up.

        Returns:
            The (..., 2) image points, and the scale at each one in image widths per metre.
        """
        sine = math.sin(math.radians(self.tilt_degrees))
        cosine = math.cos(math.radians(self.tilt_degrees))
        rotation = np.array([[1, 0, 0], [0, -cosine, sine], [0, -sine, -cosine]])
        camera_points = (points - (0, 0, self.height_m)) @ rotation
        depths_m = camera_points[..., 2]
        half_field = math.radians(self.field_of_view_degrees) / 2
        if self.is_fisheye:
            radii_m = np.hypot(camera_points[..., 0], camera_points[..., 1]) + 1e-9
            scales = np.arctan2(radii_m, depths_m) / (2 * half_field * radii_m)
        else:
            scales = 1 / (2 * math.tan(half_field) * np.maximum(depths_m, MIN_DEPTH_M))
        return camera_points[..., :2] * scales[..., None] + (0.5, self.aspect / 2), scales

    def _compute_ranges_m(self, rays: FloatArray) -> FloatArray:
        """Return the distance along each ray from the camera to chest height."""
        return (self.height_m - CHEST_HEIGHT_M) / np.maximum(rays[:, 2], MIN_RAY_DESCENT)

    def _cast_rays(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return unit rays (x, y, down) and their tangential magnifications in image widths per radian."""
        offsets = points - (0.5, self.aspect / 2)
        radii = np.maximum(np.hypot(offsets[:, 0], offsets[:, 1]), 1e-9)
        half_field = math.radians(self.field_of_view_degrees) / 2
        if self.is_fisheye:
            angles = np.minimum(2 * radii * half_field, MAX_FISHEYE_ANGLE_RAD)
        else:
            angles = np.arctan(2 * radii * math.tan(half_field))
        magnifications = radii / np.sin(angles)
        camera_x, camera_y = offsets.T / magnifications
        camera_z = np.cos(angles)
        sine = math.sin(math.radians(self.tilt_degrees))
        cosine = math.cos(math.radians(self.tilt_degrees))
        floor_y = camera_y * cosine - camera_z * sine
        descents = camera_y * sine + camera_z * cosine
        return np.column_stack([camera_x, floor_y, descents]), magnifications


class MeasuredFloor:
    """A floor mapping from a homography that is fitted to four or more measured points."""

    def __init__(
        self, image_points: FloatArray, floor_points_m: FloatArray, height_m: float, aspect: float
    ) -> None:
        """Fit the homography.

        Args:
            image_points: (n, 2) floor marks in the image.
            floor_points_m: (n, 2) positions of the same marks on the floor.
            height_m: Height of the camera above the floor.
            aspect: Image height divided by image width.

        Raises:
            ValueError: The points are collinear, or their order differs between the two arrays.
        """
        homography, _ = cv2.findHomography(image_points, floor_points_m)
        if homography is None or np.linalg.matrix_rank(homography, tol=1e-6) < 3:
            raise ValueError("three of the points lie on one line")
        depths = np.column_stack([image_points, np.ones(len(image_points))]) @ homography[2]
        if depths.min() * depths.max() <= 0:
            raise ValueError("the points are in a different order in the image and on the floor")
        self._homography: FloatArray = homography / depths.mean()
        # The range to chest height, as a fraction of the range to the floor along the same ray.
        self._chest_range_fraction = 1 - CHEST_HEIGHT_M / height_m
        self._camera_position_m = self._estimate_camera_position(height_m, aspect)

    def map_to_floor(self, chests: FloatArray) -> FloatArray:
        floor_points_m, _ = self._apply_homography(chests)
        offsets_m = floor_points_m - self._camera_position_m
        return self._camera_position_m + offsets_m * self._chest_range_fraction

    def compute_shoulder_widths(self, chests: FloatArray) -> FloatArray:
        floor_points_m, depths = self._apply_homography(chests)
        jacobians = self._compute_scaled_jacobians(floor_points_m)
        # The smaller singular value belongs to the direction without foreshortening.
        metres_per_image_width: FloatArray = np.linalg.svd(jacobians, compute_uv=False)[:, 1] / depths
        return SHOULDER_WIDTH_M / self._chest_range_fraction / metres_per_image_width

    def _apply_homography(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return where the rays through `points` meet the floor, and their homogeneous depths."""
        homogeneous = points @ self._homography[:, :2].T + self._homography[:, 2]
        depths = np.maximum(homogeneous[:, 2], MIN_RAY_DESCENT)
        return homogeneous[:, :2] / depths[:, None], depths

    def _compute_scaled_jacobians(self, floor_points_m: FloatArray) -> FloatArray:
        """Return the homography's (..., 2, 2) Jacobians, each multiplied by its homogeneous depth."""
        jacobians: FloatArray = self._homography[:2, :2] - floor_points_m[..., None] * self._homography[2, :2]
        return jacobians

    def _estimate_camera_position(self, height_m: float, aspect: float) -> FloatArray:
        """Return the floor point below the camera.

        At the image centre, the floor is foreshortened by the cosine of the tilt, along the tilt direction.
        """
        (centre_m,), _ = self._apply_homography(np.array([[0.5, aspect / 2]]))
        directions, (max_scale, min_scale), _ = np.linalg.svd(self._compute_scaled_jacobians(centre_m))
        tilt_direction = directions[:, 0]
        is_receding = tilt_direction @ np.linalg.inv(self._homography)[2, :2] >= 0
        distance_m = height_m * math.sqrt((max_scale / min_scale) ** 2 - 1)
        position_m: FloatArray = centre_m - tilt_direction * (distance_m if is_receding else -distance_m)
        return position_m
