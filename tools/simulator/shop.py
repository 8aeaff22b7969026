"""A shop doorway under a camera that points straight down."""

import math
from collections.abc import Sequence
from random import Random

import cv2
import numpy as np

from transom.tools.simulator import objects
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.floors import TEXTURE_SIZE_PX, Floor, create_tile_texture
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.primitives import convert_hsv
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.traffic import create_pedestrians
from transom.tools.simulator.world import Actor, World

Route = Sequence[Sequence[float]]
_CEILING_M = 4.0
_FOCAL_PER_WIDTH = 0.7


def doorway(
    seed: int, duration_s: float = 30, size: tuple[int, int] = (320, 240), people_per_minute: float = 30
) -> Scene:
    """Return a scene in which people cross the horizontal centre line. It is empty for the first 2 s."""
    rng = Random(seed)
    scene = _create_empty_shop(rng, size, duration_s)
    for x, y, create_furniture in (
        (-2.5, 1.5, objects.create_plant),
        (2.5, 1.5, objects.create_plant),
        (2.7, -1.3, objects.create_desk),
    ):
        scene.world.furniture.append(Actor.create_stationary(create_furniture(rng), x, y))
    scene.world.actors += create_pedestrians(
        rng, scene.camera, duration_s, people_per_minute, large_prop_probability=0
    )
    return scene


def scripted(
    routes: Sequence[Route],
    seed: int = 0,
    size: tuple[int, int] = (320, 240),
    duration_s: float | None = None,
) -> Scene:
    """Return a scene with one adult for each route of (t, x, y): chest positions in fractions of the image.

    A person exists from the first time of their route to its last. -0.2 and 1.2 are out of view.
    """
    rng = Random(seed)
    end_s = max((route[-1][0] for route in routes), default=0)
    scene = _create_empty_shop(rng, size, end_s + 1 if duration_s is None else duration_s)
    for route in routes:
        figure = create_person(rng, large_prop_probability=0, child_probability=0)
        waypoints = np.array(route, np.float64)
        positions = scene.camera.unproject(waypoints[:, 1:] * size, figure.chest_height_m)
        floor_route = np.column_stack([waypoints[:, 0], positions])
        scene.world.actors.append(Actor(figure, floor_route, phase=rng.uniform(0, math.tau)))
    return scene


def _create_empty_shop(rng: Random, size: tuple[int, int], duration_s: float) -> Scene:
    texture = create_tile_texture(
        rng, convert_hsv(rng.uniform(0.07, 0.12), 0.16, 0.76), (24, 24), 0.025, 0.85
    )
    paving = create_tile_texture(rng, convert_hsv(0.6, 0.05, 0.58), (28, 14), 0.05, 0.8)
    threshold = TEXTURE_SIZE_PX // 2 + 62
    texture[threshold:] = paving[threshold:]
    cv2.rectangle(
        texture,
        (TEXTURE_SIZE_PX // 2 - 62, threshold - 34),
        (TEXTURE_SIZE_PX // 2 + 62, threshold),
        convert_hsv(0.5, 0.3, 0.42),
        -1,
    )
    cv2.line(texture, (0, threshold), (TEXTURE_SIZE_PX, threshold), convert_hsv(0, 0, 0.35), 3)
    camera = Camera(size, (0.0, 0.0, _CEILING_M), _FOCAL_PER_WIDTH * size[0])
    return Scene(World(Floor(texture)), camera, duration_s)
