"""A camera's pose and lens. World coordinates are metres: x and y along the floor, z up."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
PINHOLE = 1.0
FISHEYE = 0.1


@dataclass(frozen=True)
class Camera:
    """A ray at `angle` from the axis is imaged at `focal_px * tan(projection * angle) / projection` pixels.

    Attributes:
        size: Image width and height, in pixels.
        tilt: Radians from straight down, towards the top of the image.
        projection: From `PINHOLE` down to `FISHEYE`.
    """

    size: tuple[int, int]
    position: tuple[float, float, float]
    focal_px: float
    tilt: float = 0.0
    pan: float = 0.0
    roll: float = 0.0
    projection: float = PINHOLE

    @property
    def axes(self) -> Floats:
        """(3, 3): the image's x axis, its y axis and the optical axis, as rows in world coordinates."""
        straight_down = np.diag([1.0, -1.0, -1.0])
        cos = math.cos(self.tilt)
        sin = math.sin(self.tilt)
        tilted = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
        return np.asarray(
            _build_rotation(self.roll) @ tilted @ straight_down @ _build_rotation(self.pan), np.float32
        )

    def scale(self, factor: float) -> "Camera":
        """Return the same camera with `factor` times the resolution."""
        width, height = self.size
        return replace(
            self, size=(round(width * factor), round(height * factor)), focal_px=self.focal_px * factor
        )

    def project(self, points: ArrayLike) -> Floats:
        """Map world points (..., 3) to pixels (..., 2). The image's top left corner is (0, 0)."""
        local = (np.asarray(points, np.float32) - np.array(self.position, np.float32)) @ self.axes.T
        lateral = np.hypot(local[..., 0], local[..., 1]) + 1e-9
        angle = np.minimum(self.projection * np.arctan2(lateral, local[..., 2]), 1.5)
        pixels_per_unit = self.focal_px * np.tan(angle) / self.projection / lateral
        return np.asarray(local[..., :2] * pixels_per_unit[..., None] + np.array(self.size) / 2, np.float32)

    def compute_rays(self, pixels: ArrayLike | None = None) -> Floats:
        """Return unit directions (..., 3) through `pixels` (..., 2), by default all pixel centres."""
        width, height = self.size
        if pixels is None:
            x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) + 0.5 for side in self.size))
        else:
            x, y = np.moveaxis(np.asarray(pixels, np.float32), -1, 0)
        x = x - width / 2
        y = y - height / 2
        radius = np.sqrt(x * x + y * y) + 1e-6
        angle = np.arctan(radius * (self.projection / self.focal_px)) / self.projection
        radial_factor = np.sin(angle) / radius
        local = np.stack([x * radial_factor, y * radial_factor, np.cos(angle)], axis=-1)
        return np.asarray(local @ self.axes, np.float32)

    def unproject(self, pixels: ArrayLike, height_m: float) -> Floats:
        """Return the floor positions (..., 2) of the points at `height_m` that are imaged at `pixels`."""
        rays = self.compute_rays(pixels)
        distance = (self.position[2] - height_m) / np.maximum(-rays[..., 2:], 0.03)
        return np.asarray(self.position[:2] + rays[..., :2] * distance, np.float32)

    def get_pixels_per_metre(self, points: ArrayLike) -> Floats:
        """Return the magnification at each world point (..., 3), across the line of sight."""
        positions = np.asarray(points, np.float32)
        line_of_sight = positions - np.array(self.position, np.float32)
        bearing = np.arctan2(line_of_sight[..., 1], line_of_sight[..., 0])
        step = 0.01 * np.stack([-np.sin(bearing), np.cos(bearing), np.zeros_like(bearing)], axis=-1)
        displacement_px = self.project(positions + step) - self.project(positions)
        return np.asarray(np.linalg.norm(displacement_px, axis=-1) / 0.01, np.float32)


def _build_rotation(angle: float) -> NDArray[np.float64]:
    cos = math.cos(angle)
    sin = math.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
