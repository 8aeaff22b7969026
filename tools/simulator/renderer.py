"""Renders a world for one camera, without the sensor's defects."""

import cv2
import numpy as np

from transom.tools.simulator.camera import Camera, Floats
from transom.tools.simulator.primitives import AXES, CENTRE
from transom.tools.simulator.raycast import (
    NOISE,
    Ints,
    cast_shadows,
    compute_corners,
    compute_pixel_bounds,
    shade_pixels,
    trace_rays,
)
from transom.tools.simulator.world import World

_HEIGHT_COLUMNS = [CENTRE + 2, AXES + 2, AXES + 5, AXES + 8]
_MIN_RAY_SLOPE = 0.03  # Flatter rays are clamped to this slope.
_OCCLUSION_DEPTH_M = 0.25  # A surface this far behind its neighbours is fully occluded.


class Renderer:
    """Caches the static scene. Shadows and reflections are soft, so they use half the camera's resolution."""

    def __init__(self, world: World, camera: Camera) -> None:
        self.world = world
        self.camera = camera
        self._half_camera = camera.scale(0.5)
        self._rays = camera.compute_rays()
        self._half_rays = self._half_camera.compute_rays()
        self._floor_depth, self._floor_points = self._intersect_floor(self._rays)
        _, self._half_points = self._intersect_floor(self._half_rays)
        floor_centre = camera.unproject(np.array(camera.size) / 2, 0)
        self._pixels_per_metre = float(camera.get_pixels_per_metre([*floor_centre, 0]))
        self._depth = self._floor_depth
        self._static_image = world.floor.sample_colours(self._floor_points)
        self._floor_weight = np.ones(self._depth.shape, np.float32)
        self._static_image, self._depth, solid_indices = self._render_solids(world.furniture_solids, 0.0)
        self._floor_weight[solid_indices >= 0] = 0.3  # Furniture receives part of the shadow behind it.

    def render(self, solids: Floats, t: float) -> tuple[Floats, Ints]:
        """Return the BGR image, from 0 to about 1, and the index in `solids` that each pixel shows, or -1."""
        image, _, solid_indices = self._render_solids(solids, t)
        if self.world.illumination:
            gain = np.asarray(self.world.illumination(t, self._floor_points), np.float32)
            image *= gain[..., None]
        return image, solid_indices

    def _intersect_floor(self, rays: Floats) -> tuple[Floats, Floats]:
        x, y, height = self.camera.position
        depth = np.asarray(height / np.maximum(-rays[..., 2], _MIN_RAY_SLOPE), np.float32)
        return depth, np.stack([rays[..., 0] * depth + x, rays[..., 1] * depth + y], axis=-1)

    def _render_solids(self, solids: Floats, t: float) -> tuple[Floats, Floats, Ints]:
        depth = self._depth.copy()
        if not len(solids):
            return self._static_image.copy(), depth, np.full(depth.shape, -1, np.int32)
        points = compute_corners(solids)
        image = _multiply(self._static_image, 1 - self._compute_shadows(solids, points) * self._floor_weight)
        if self.world.floor.reflectance:
            self._add_reflections(solids, points, t, image)
        solid_indices = self._trace_and_shade(solids, points, self.camera, self._rays, depth, t, image)
        return _multiply(image, self._compute_ambient_occlusion(depth, solid_indices)), depth, solid_indices

    def _trace_and_shade(
        self,
        solids: Floats,
        points: Floats,
        camera: Camera,
        rays: Floats,
        depth: Floats,
        t: float,
        image: Floats,
    ) -> Ints:
        solid_indices = np.full(depth.shape, -1, np.int32)
        x, y, height = map(float, camera.position)
        trace_rays(solids, compute_pixel_bounds(camera, points), (x, y, height), rays, depth, solid_indices)
        light = self.world.lamps[0].direction
        shade_pixels(
            solids,
            solid_indices,
            depth,
            (x, y, height),
            rays,
            light,
            self.world.ambient,
            float(t),
            NOISE,
            image,
        )
        return solid_indices

    def _compute_shadows(self, solids: Floats, points: Floats) -> Floats:
        total = np.zeros(self._half_rays.shape[:2], np.float32)
        for lamp in self.world.lamps:
            light = np.array(lamp.direction, np.float32)
            on_floor = points - (points[..., 2:] + 0.05) / light[2] * light
            shadow = np.zeros_like(total)
            cast_shadows(
                solids,
                compute_pixel_bounds(self._half_camera, on_floor),
                self._half_points,
                lamp.direction,
                shadow,
            )
            total += (
                lamp.shadow_strength
                * (1 - total)
                * _blur(shadow, lamp.softness_m * self._pixels_per_metre / 2)
            )
        return np.asarray(cv2.resize(total, self.camera.size))

    def _add_reflections(self, solids: Floats, points: Floats, t: float, image: Floats) -> None:
        mirrored = solids.copy()
        mirrored[:, _HEIGHT_COLUMNS] *= -1
        reflection = np.zeros_like(self._half_rays)
        depth = np.full(reflection.shape[:2], 1e3, np.float32)
        below = points * np.array([1, 1, -1], np.float32)
        solid_indices = self._trace_and_shade(
            mirrored, below, self._half_camera, self._half_rays, depth, t, reflection
        )
        coverage, reflection = (
            np.asarray(cv2.resize(_blur(layer, 0.02 * self._pixels_per_metre), self.camera.size), np.float32)
            for layer in ((solid_indices >= 0).astype(np.float32), reflection)
        )
        image += _multiply(
            reflection - _multiply(image, coverage), self.world.floor.reflectance * self._floor_weight
        )

    def _compute_ambient_occlusion(self, depth: Floats, solid_indices: Ints) -> Floats:
        """Return a gain that darkens surfaces beside nearer ones: under a chin, or between two people."""
        depth_excess_m = depth - _blur(depth, 0.06 * self._pixels_per_metre)
        return np.asarray(
            1
            - np.clip(depth_excess_m, 0, _OCCLUSION_DEPTH_M)
            * (solid_indices >= 0)
            * (0.3 / _OCCLUSION_DEPTH_M),
            np.float32,
        )


def _blur(layer: Floats, pixels: float) -> Floats:
    side = 2 * round(min(pixels, 20)) + 1
    return np.asarray(cv2.blur(cv2.blur(layer, (side, side)), (side, side)))


def _multiply(image: Floats, factor: Floats) -> Floats:
    return np.asarray(cv2.multiply(image, cv2.cvtColor(factor.astype(np.float32), cv2.COLOR_GRAY2BGR)))
