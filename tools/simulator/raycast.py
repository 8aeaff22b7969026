"""Ray-casting kernels: visibility, shading and floor shadows."""

import math

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.jit import kernel
from transom.tools.simulator.camera import Camera, Floats
from transom.tools.simulator.primitives import (
    AXES,
    BADGE,
    BLOTCHES,
    BOX,
    CAPSULE,
    CENTRE,
    CHECKS,
    COLOUR,
    CYLINDER,
    GLOSS,
    HALF_LENGTH,
    HOOPS,
    MOTTLED,
    OPEN_FRONT,
    PATTERN,
    PATTERN_PERIOD,
    PATTERN_SPEED,
    RADII,
    ROUGHNESS,
    SECOND_COLOUR,
    SHAPE,
    STRANDS,
    STRIPES,
    YOKE,
    Vector,
)

Ints = NDArray[np.int32]
MISS_DISTANCE = 1e6
NOISE_SIZE = 16
NOISE = np.random.default_rng(0).uniform(-1, 1, (NOISE_SIZE,) * 3 + (4,)).astype(np.float32)
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)


def compute_corners(solids: Floats) -> Floats:
    """Return the corners (solid count, 8, 3) of each solid's bounding box."""
    extent = solids[:, RADII : RADII + 3].copy()
    extent[:, 2] *= 1 + solids[:, HALF_LENGTH]
    edges = solids[:, AXES : AXES + 9].reshape(-1, 3, 3) * extent[:, :, None]
    return np.asarray(_CORNERS @ edges + solids[:, None, CENTRE : CENTRE + 3], np.float32)


def compute_pixel_bounds(camera: Camera, points: Floats) -> Ints:
    """Return the pixel box (left, top, right, bottom) that contains each solid, given its corner `points`."""
    pixels = np.ascontiguousarray(camera.project(points).transpose(1, 0, 2))
    low = pixels.min(axis=0)
    high = pixels.max(axis=0)
    margin_px = 1 + (high - low).max(axis=1, keepdims=True) * (
        0.4 * (1 - camera.projection)
    )  # Lens distortion bends edges.
    return np.asarray(np.clip(np.hstack([low - margin_px, high + margin_px]), 0, camera.size * 2), np.int32)


@kernel
def _to_local(solid: Floats, x: float, y: float, z: float) -> Vector:
    """Transform a world direction to the frame in which the solid's radii are 1."""
    return (
        (solid[AXES] * x + solid[AXES + 1] * y + solid[AXES + 2] * z) / solid[RADII],
        (solid[AXES + 3] * x + solid[AXES + 4] * y + solid[AXES + 5] * z) / solid[RADII + 1],
        (solid[AXES + 6] * x + solid[AXES + 7] * y + solid[AXES + 8] * z) / solid[RADII + 2],
    )


@kernel
def _intersect_slab(start: float, step: float, half: float) -> tuple[float, float]:
    """Return the ray parameters at which a ray enters and leaves the slab from -half to half."""
    inverse = 1 / (step if abs(step) > 1e-9 else 1e-9)
    middle = -start * inverse
    half_range = half * abs(inverse)
    return middle - half_range, middle + half_range


@kernel
def _intersect_solid(shape: int, half: float, start: Vector, ray: Vector) -> float:
    """Return the distance at which a ray, given in the solid's frame, enters it, or MISS_DISTANCE."""
    (x, y, z) = start
    (dx, dy, dz) = ray
    if shape == BOX:
        (near_x, far_x) = _intersect_slab(x, dx, 1.0)
        (near_y, far_y) = _intersect_slab(y, dy, 1.0)
        near = max(near_x, near_y)
        far = min(far_x, far_y)
    else:
        a = dx * dx + dy * dy + 1e-12
        b = x * dx + y * dy
        discriminant = b * b - a * (x * x + y * y - 1)
        if discriminant < 0:
            return MISS_DISTANCE
        near = (-b - math.sqrt(discriminant)) / a
        far = (-b + math.sqrt(discriminant)) / a
    if shape != CAPSULE:
        near_z, far_z = _intersect_slab(z, dz, half + 1)
        near = max(near, near_z)
        return near if 0 < near < min(far, far_z) else MISS_DISTANCE
    along = z + near * dz
    if abs(along) > half:
        z -= math.copysign(half, along)
        a = dx * dx + dy * dy + dz * dz
        b = x * dx + y * dy + z * dz
        discriminant = b * b - a * (x * x + y * y + z * z - 1)
        if discriminant < 0:
            return MISS_DISTANCE
        near = (-b - math.sqrt(discriminant)) / a
    return near if near > 0 else MISS_DISTANCE


@kernel
def trace_rays(
    solids: Floats, boxes: Ints, eye: Vector, rays: Floats, depth: Floats, solid_indices: Ints
) -> None:
    """Where a solid is nearer than `depth`, update `depth` and write the solid's index to `solid_indices`."""
    for index in range(len(solids)):
        solid = solids[index]
        shape = int(solid[SHAPE])
        half = solid[HALF_LENGTH]
        start = _to_local(
            solid, eye[0] - solid[CENTRE], eye[1] - solid[CENTRE + 1], eye[2] - solid[CENTRE + 2]
        )
        for row in range(boxes[index, 1], boxes[index, 3]):
            for column in range(boxes[index, 0], boxes[index, 2]):
                ray = _to_local(solid, rays[row, column, 0], rays[row, column, 1], rays[row, column, 2])
                distance = _intersect_solid(shape, half, start, ray)
                if distance < depth[row, column]:
                    depth[row, column] = distance
                    solid_indices[row, column] = index


@kernel
def cast_shadows(solids: Floats, boxes: Ints, floor: Floats, light: Vector, shadow: Floats) -> None:
    """Set `shadow` to 1 where a solid lies between the floor point and the light."""
    for index in range(len(solids)):
        solid = solids[index]
        shape = int(solid[SHAPE])
        half = solid[HALF_LENGTH]
        ray = _to_local(solid, light[0], light[1], light[2])
        for row in range(boxes[index, 1], boxes[index, 3]):
            for column in range(boxes[index, 0], boxes[index, 2]):
                if shadow[row, column] == 0:
                    x = floor[row, column, 0] - solid[CENTRE]
                    y = floor[row, column, 1] - solid[CENTRE + 1]
                    if (
                        _intersect_solid(shape, half, _to_local(solid, x, y, -0.05 - solid[CENTRE + 2]), ray)
                        < MISS_DISTANCE
                    ):
                        shadow[row, column] = 1


@kernel
def _sample_noise(table: Floats, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """Return four independent smooth noise values from -1 to 1."""
    i = math.floor(x)
    j = math.floor(y)
    k = math.floor(z)
    first = second = third = fourth = 0.0
    for corner in range(8):
        di = corner & 1
        dj = corner >> 1 & 1
        dk = corner >> 2
        weight = (1 - abs(x - i - di)) * (1 - abs(y - j - dj)) * (1 - abs(z - k - dk))
        a = (i + di) & (NOISE_SIZE - 1)
        b = (j + dj) & (NOISE_SIZE - 1)
        c = (k + dk) & (NOISE_SIZE - 1)
        first += weight * table[a, b, c, 0]
        second += weight * table[a, b, c, 1]
        third += weight * table[a, b, c, 2]
        fourth += weight * table[a, b, c, 3]
    return first, second, third, fourth


@kernel
def _compute_normal(shape: int, half: float, x: float, y: float, z: float) -> Vector:
    if shape == CAPSULE:
        return x, y, z - min(max(z, -half), half)
    if abs(z) > (half + 1) * 0.9995:
        return 0.0, 0.0, z
    if shape == CYLINDER:
        return x, y, 0.0
    return (x, 0.0, 0.0) if abs(x) > abs(y) else (0.0, y, 0.0)


@kernel
def _is_second_colour(pattern: int, unit: Vector, across: float, along: float, noise_value: float) -> bool:
    """Return whether a surface point has the second colour. `unit` is its position, -1 to 1 on each axis."""
    is_hoop = along - math.floor(along) < 0.4
    is_stripe = across - math.floor(across) < 0.4
    return (
        (pattern == HOOPS and is_hoop)
        or (pattern == STRIPES and is_stripe)
        or (pattern == CHECKS and is_hoop != is_stripe)
        or (pattern == BLOTCHES and noise_value > 0.08)
        or (pattern == OPEN_FRONT and unit[1] > 0 and abs(unit[0]) < 0.33 + 0.2 * noise_value)
        or (pattern == YOKE and unit[2] > 0.45)
        or (pattern == BADGE and abs(unit[0]) < 0.55 and abs(unit[2] - 0.2) < 0.3 and noise_value > -0.15)
    )


@kernel
def shade_pixels(
    solids: Floats,
    solid_indices: Ints,
    depth: Floats,
    eye: Vector,
    rays: Floats,
    light: Vector,
    ambient: float,
    t: float,
    noise: Floats,
    image: Floats,
) -> None:
    """Write the colour of each pixel of `image` for which `solid_indices` is not negative."""
    for row in range(solid_indices.shape[0]):
        for column in range(solid_indices.shape[1]):
            if solid_indices[row, column] < 0:
                continue
            solid = solids[solid_indices[row, column]]
            distance = depth[row, column]
            dx = rays[row, column, 0]
            dy = rays[row, column, 1]
            dz = rays[row, column, 2]
            height = eye[2] + dz * distance
            x, y, z = _to_local(
                solid,
                eye[0] + dx * distance - solid[CENTRE],
                eye[1] + dy * distance - solid[CENTRE + 1],
                height - solid[CENTRE + 2],
            )
            u, v, w = _compute_normal(int(solid[SHAPE]), solid[HALF_LENGTH], x, y, z)
            u = u / solid[RADII]
            v = v / solid[RADII + 1]
            w = w / solid[RADII + 2]
            across = x * solid[RADII] / solid[PATTERN_PERIOD]
            along = (z * solid[RADII + 2] + solid[PATTERN_SPEED] * t) / solid[PATTERN_PERIOD]
            noise_values = _sample_noise(
                noise, across + 97 * solid[COLOUR], y * solid[RADII + 1] / solid[PATTERN_PERIOD], along
            )
            length = math.sqrt(u * u + v * v + w * w) + 1e-9
            roughness = solid[ROUGHNESS]
            u = u / length
            v = v / length
            w = w / length
            nx = u * solid[AXES] + v * solid[AXES + 3] + w * solid[AXES + 6] + roughness * noise_values[0]
            ny = u * solid[AXES + 1] + v * solid[AXES + 4] + w * solid[AXES + 7] + roughness * noise_values[1]
            nz = u * solid[AXES + 2] + v * solid[AXES + 5] + w * solid[AXES + 8] + roughness * noise_values[2]
            length = math.sqrt(nx * nx + ny * ny + nz * nz) + 1e-9
            light_cosine = (nx * light[0] + ny * light[1] + nz * light[2]) / length
            eye_cosine = -(nx * dx + ny * dy + nz * dz) / length
            diffuse = ambient * (0.78 + 0.22 * nz / length) + (1 - ambient) * 1.25 * max(light_cosine, 0.0)
            diffuse *= (0.72 + 0.2 * min(abs(height), 1.7)) * (1 + 0.22 * roughness * noise_values[0])
            reflection_cosine = 2 * light_cosine * eye_cosine + dx * light[0] + dy * light[1] + dz * light[2]
            specular = solid[GLOSS] * max(reflection_cosine, 0.0) ** 4
            pattern = int(solid[PATTERN])
            if pattern >= MOTTLED:
                sideways = y * solid[RADII + 1] / solid[PATTERN_PERIOD]
                blend = _compute_blend(noise, pattern, (across, sideways, along), noise_values[3])
            else:
                unit = (x, y, z / (1 + solid[HALF_LENGTH]))
                blend = 1.0 if _is_second_colour(pattern, unit, across, along, noise_values[3]) else 0.0
            for channel in range(3):
                colour = (1 - blend) * solid[COLOUR + channel] + blend * solid[SECOND_COLOUR + channel]
                image[row, column, channel] = colour * diffuse + specular


@kernel
def _compute_blend(noise: Floats, pattern: int, position: Vector, coarse_noise: float) -> float:
    """Return the second colour's weight, 0 to 1, for a continuous pattern. `position` is in periods."""
    x, y, z = position
    if pattern == STRANDS:
        fine = _sample_noise(noise, 7 * x, 1.5 * y, 1.5 * z)
    else:
        fine = _sample_noise(noise, 3.1 * x + 1.3 * z, 3.1 * y, 1.7 * z)
    return min(max(0.4 + 0.6 * coarse_noise + 0.8 * fine[0], 0.0), 1.0)
