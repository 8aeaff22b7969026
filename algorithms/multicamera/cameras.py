"""Camera calibration against the floor plan, and the tracks that a camera reports."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M, FloorMapping, MeasuredFloor, MountedLens
from transom.algorithms.types import FloatArray, Point

OUTLINE_POINTS_PER_SIDE = 6
"""A fisheye lens maps each side of the image to a curve, so the corners alone are not enough."""


@dataclass(frozen=True)
class CameraTrack:
    camera_index: int
    path: FloatArray
    """(n, 3): increasing time on the camera's clock, then x and y as fractions of the image."""


@dataclass(frozen=True)
class CalibratedCamera:
    floor_mapping: FloorMapping
    aspect: float
    """Image height divided by image width."""
    position: Point
    """The floor plan point directly below the camera."""
    height_m: float

    def project_to_floor(self, image_fractions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Map (n, 2) chest points in the image to the floor plan, assuming `CHEST_HEIGHT_M`.

        Returns:
            The (n, 2) positions, and the (n, 2) ray slopes in horizontal metres per vertical metre.
            A person whose chest is h metres higher than assumed stands at `position - h * ray_slope`.
        """
        positions = self.floor_mapping.map_to_floor(image_fractions * (1, self.aspect))
        ray_slopes = (positions - self.position) / (self.height_m - CHEST_HEIGHT_M)
        return positions, ray_slopes

    def compute_border_distances(self, positions: FloatArray) -> FloatArray:
        """Return the distance in metres of (n, 2) positions from the view's border; negative is outside."""
        return np.array([cv2.pointPolygonTest(self._outline, point, True) for point in positions.tolist()])

    @cached_property
    def _outline(self) -> NDArray[np.float32]:
        steps = np.linspace(0, 1, OUTLINE_POINTS_PER_SIDE, endpoint=False)
        top_side = np.column_stack([steps, np.zeros_like(steps)])
        right_side = np.column_stack([np.ones_like(steps), steps])
        positions, _ = self.project_to_floor(np.vstack([top_side, right_side, 1 - top_side, 1 - right_side]))
        return positions.astype(np.float32)


@dataclass(frozen=True)
class OrientedLens:
    """A `FloorMapping` for a lens above `position`, on a plan whose x points right and whose y points up."""

    lens: MountedLens
    position: Point
    facing_degrees: float
    """Direction of the top of the image, clockwise from the top of the plan."""

    def map_to_floor(self, chests: FloatArray) -> FloatArray:
        sine = math.sin(math.radians(self.facing_degrees))
        cosine = math.cos(math.radians(self.facing_degrees))
        camera_to_plan = np.array([[cosine, -sine], [-sine, -cosine]])
        positions: FloatArray = self.lens.map_to_floor(chests) @ camera_to_plan + self.position
        return positions

    def compute_shoulder_widths(self, chests: FloatArray) -> FloatArray:
        return self.lens.compute_shoulder_widths(chests)


class SurveyedFloor(MeasuredFloor):
    """A `MeasuredFloor` whose camera position is known and is not estimated from the homography."""

    def __init__(
        self,
        image_points: FloatArray,
        floor_points_m: FloatArray,
        height_m: float,
        aspect: float,
        camera_position: Point,
    ) -> None:
        self._surveyed_position = camera_position
        super().__init__(image_points, floor_points_m, height_m, aspect)

    def _estimate_camera_position(self, height_m: float, aspect: float) -> FloatArray:
        return np.array(self._surveyed_position, dtype=np.float64)
