"""Random sites for scoring a counter: with people, or with moving objects only."""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from transom.tools.simulator import objects
from transom.tools.simulator.camera import Floats
from transom.tools.simulator.floors import create_random_floor
from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.random_scenes import create_random_camera, create_random_lamps
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.sensor import Sensor
from transom.tools.simulator.traffic import create_pedestrians
from transom.tools.simulator.world import Actor, World

SIZE = (256, 192)
_ROUTE_HALF_LENGTH_M = 7.0


def busy_site(seed: int, duration_s: float = 20) -> Scene:
    """Return a random site in which people, some with luggage, cross the image's horizontal centre line."""
    rng = Random(f"busy {seed}")
    scene = _create_random_site(rng, duration_s)
    large_prop_probability = 0.2 if scene.camera.position[2] > 3 else 0
    scene.world.actors += create_pedestrians(
        rng, scene.camera, duration_s, rng.uniform(20, 50), large_prop_probability=large_prop_probability
    )
    return scene


def empty_site(seed: int, duration_s: float = 20) -> Scene:
    """Return a random site without people, in which objects pass, doors open and the light changes."""
    rng = Random(f"empty {seed}")
    scene = _create_random_site(rng, duration_s)
    world = scene.world
    has_headroom = scene.camera.position[2] > 3
    for start in np.arange(1, duration_s - 4, 4).tolist():
        create_object = rng.choice(
            [
                create_object
                for create_object in objects.MOVING_OBJECTS
                if has_headroom or create_object is not objects.create_car
            ]
        )
        x = rng.uniform(-1, 1)
        sign = rng.choice([-1, 1])
        travel_s = 2 * _ROUTE_HALF_LENGTH_M / rng.uniform(0.8, 2)
        route = [
            (start - travel_s / 4, x, -sign * _ROUTE_HALF_LENGTH_M),
            (start + travel_s * 3 / 4, x, sign * _ROUTE_HALF_LENGTH_M),
        ]
        world.actors.append(Actor(create_object(rng), route))
    if rng.random() < 0.3:
        world.actors.append(Actor.create_stationary(objects.create_escalator(rng), rng.uniform(-1, 1), 0))
    else:
        world.actors.append(
            create_cycling_door(
                objects.create_door_leaf(rng), duration_s, rng.uniform(2, 5), slides=rng.random() < 0.5
            )
        )
    world.illumination = rng.choice(
        [create_light_switch(rng.uniform(3, 7)), create_sun_patch(rng.uniform(0.05, 0.6)), None]
    )
    return scene


def create_cycling_door(leaf: Figure, duration_s: float, cycle_s: float, *, slides: bool) -> Actor:
    """Return a door leaf near the origin that opens and closes once in every `cycle_s`."""
    times = np.arange(0, duration_s + cycle_s, cycle_s / 4)
    openings = (np.arange(len(times)) % 4 >= 2).astype(float)
    if slides:
        route = np.column_stack([times, np.full_like(times, 0.4), 0.9 * openings - 0.9])
        return Actor(leaf, route, [math.pi / 2] * len(times))
    route = np.column_stack([times, np.full_like(times, -0.4), np.full_like(times, -0.3)])
    return Actor(leaf, route, (1.6 * openings - 0.2).tolist())


def create_light_switch(interval_s: float) -> Callable[[float, Floats], float]:
    """Return an illumination function that alternates between full and dim light."""
    return lambda t, floor: 0.35 if t // interval_s % 2 else 1.0


def create_sun_patch(metres_per_s: float) -> Callable[[float, Floats], Floats]:
    """Return an illumination function for a bright rectangle that drifts repeatedly over the origin."""

    def compute_gain(t: float, floor: Floats) -> Floats:
        centre_y = (metres_per_s * t + 1) % 4 - 2
        is_lit = (np.abs(floor[..., 0] + 0.3 * floor[..., 1]) < 0.5) & (
            np.abs(floor[..., 1] - centre_y) < 0.35
        )
        return np.asarray(1 + is_lit * (0.7 + 0.3 * math.sin(t)), np.float32)

    return compute_gain


def _create_random_site(rng: Random, duration_s: float) -> Scene:
    camera = create_random_camera(rng, SIZE, 14 * 5 ** rng.random(), level=True)
    world = World(create_random_floor(rng), lamps=create_random_lamps(rng), ambient=rng.uniform(0.35, 0.9))
    return Scene(world, camera, duration_s, create_random_sensor(rng))


def create_random_sensor(rng: Random) -> Sensor:
    return Sensor(
        gain=rng.uniform(0.6, 1.4),
        exposure_hunting=rng.choice([0, 0, 0.08]),
        flicker=rng.choice([0, 0, 0, 0.04]),
        shake_px=rng.choice([0, 0, 0, 0.3]),
        blur_px=rng.uniform(0.4, 1.0),
        noise=rng.uniform(1, 5),
        grey=rng.random() < 0.15,
        jpeg_quality=rng.choice([None, 45, 75]),
    )
