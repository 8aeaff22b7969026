"""Random cameras and lamps."""

import math
from random import Random

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.tools.simulator.camera import FISHEYE, PINHOLE, Camera
from transom.tools.simulator.person_appearance import SHOULDER_WIDTH_M
from transom.tools.simulator.world import Lamp

_MIN_FOCAL_WIDTHS = 0.55
_MIN_LOW_FOCAL_RATIO = 0.7
_SUN_PROBABILITY = 0.22


def create_random_camera(
    rng: Random, size: tuple[int, int], shoulders_px: float, *, low: bool = False, level: bool = False
) -> Camera:
    """Return a ceiling camera that is aimed at a chest above the origin.

    Args:
        size: Image width and height, in pixels.
        shoulders_px: Shoulder width of an adult at the image centre, in pixels.
        low: Mount the camera 2.1 to 2.7 m high, as in a vehicle door, and not 2.5 to 12 m.
        level: Keep the roll near zero.
    """
    height_m = rng.uniform(2.1, 2.7) if low else 2.5 * (12 / 2.5) ** rng.random() ** 1.5
    tilts_degrees = [rng.uniform(0, 25), rng.uniform(10, 50), rng.uniform(20, 50 if low else 72)]
    tilt = math.radians(rng.choice(tilts_degrees))
    focal_px_per_m = shoulders_px / SHOULDER_WIDTH_M / math.cos(tilt)
    min_focal_px = _MIN_FOCAL_WIDTHS * (_MIN_LOW_FOCAL_RATIO if low else 1) * size[0]
    above_chest_m = max(height_m - CHEST_HEIGHT_M, min_focal_px / focal_px_per_m)
    roll = rng.gauss(0, 0.15) if level or rng.random() < 0.55 else rng.uniform(0, math.tau)
    projection = rng.uniform(FISHEYE, PINHOLE) if low or rng.random() < 0.5 else PINHOLE
    position = (0.0, -above_chest_m * math.tan(tilt), CHEST_HEIGHT_M + above_chest_m)
    return Camera(size, position, focal_px_per_m * above_chest_m, tilt, roll=roll, projection=projection)


def create_wall_camera(rng: Random, size: tuple[int, int], shoulders_px: float) -> Camera:
    """Return a camera 1.4 to 4.5 m high that sees a chest above the origin from the side."""
    above_chest_m = rng.uniform(0.1, 1.0) if rng.random() < 0.5 else rng.uniform(1.0, 3.2)
    distance_m = rng.uniform(4, 12)
    focal_px = shoulders_px / SHOULDER_WIDTH_M * math.hypot(distance_m, above_chest_m)
    tilt = math.atan2(distance_m, above_chest_m)
    return Camera(
        size, (0.0, -distance_m, CHEST_HEIGHT_M + above_chest_m), focal_px, tilt, roll=rng.gauss(0, 0.05)
    )


def create_random_lamps(rng: Random) -> list[Lamp]:
    """Return either the sun, with long hard shadows, or one or two ceiling lamps."""
    if rng.random() < _SUN_PROBABILITY:
        sun = Lamp(
            bearing=rng.uniform(0, math.tau),
            elevation=rng.uniform(0.25, 1.2),
            shadow_strength=rng.uniform(0.3, 0.8),
            softness_m=rng.uniform(0, 0.03),
        )
        return [sun]
    return [
        Lamp(
            bearing=rng.uniform(0, math.tau),
            elevation=rng.uniform(0.7, 1.57),
            shadow_strength=rng.uniform(0, 0.45),
            softness_m=rng.uniform(0.02, 0.25),
        )
        for _ in range(rng.choice([1, 1, 2]))
    ]
