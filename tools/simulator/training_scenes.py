"""The short random scenes that the detector is trained on."""

import math
from random import Random

from transom.tools.simulator.camera import Camera
from transom.tools.simulator.floors import Floor
from transom.tools.simulator.random_scenes import (
    create_random_camera,
    create_random_lamps,
    create_wall_camera,
)
from transom.tools.simulator.scene_builder import SceneBuilder
from transom.tools.simulator.world import World

_CLOSE_VIEW_SHOULDERS_PX = 18
_SIDE_VIEW_PROBABILITY = 0.14
_LOW_SUN_ELEVATION = 0.8


def create_training_scene(
    rng: Random, floor: Floor, size: tuple[int, int], shoulders_px: float
) -> tuple[World, Camera]:
    """Return a world that is valid within a second of time 0, and a camera that sees most of its actors.

    Args:
        size: Image width and height, in pixels.
        shoulders_px: Shoulder width of an adult at the image centre, in pixels.
    """
    is_close = shoulders_px > _CLOSE_VIEW_SHOULDERS_PX
    is_side_view = rng.random() < _SIDE_VIEW_PROBABILITY
    if is_side_view:
        camera = create_wall_camera(rng, size, shoulders_px)
    else:
        camera = create_random_camera(rng, size, shoulders_px, low=rng.random() < (shoulders_px - 15) / 13)
    world = World(floor, lamps=create_random_lamps(rng), ambient=rng.uniform(0.35, 0.9))
    builder = SceneBuilder(rng, world, camera)
    if is_side_view and rng.random() < 0.85:
        builder.add_backdrop()
    for _ in range(rng.choice([0, 0, 1, 2, 4, 7])):
        builder.add_furniture()
    weights = {
        _add_traffic: 38,
        _add_pairs: 14,
        _add_crowd: 30 if is_close else 8,
        _add_objects: 17,
        _add_luggage: 5,
        _add_doors: 4,
        _add_belt: 0 if is_side_view else 6,
    }
    add_actors = rng.choices(list(weights), list(weights.values()))[0]
    add_actors(rng, builder, is_close)
    if world.lamps[0].elevation < _LOW_SUN_ELEVATION and add_actors is not _add_belt:
        for _ in range(rng.randrange(3)):
            builder.add_shadow_caster()
    return world, camera


def _add_traffic(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    """Add people alone and in groups, at any speed, with an occasional doorway or object."""
    if rng.random() < 0.15:
        builder.add_doorway()
    if rng.random() < 0.07:
        builder.add_display()
    for _ in range(rng.choice([0, 0, 0, 0, 1, 1])):
        builder.add_moving_objects()
    for _ in range(rng.choice([0, 1, 1, 1, 2] if is_close else [0, 1, 2, 2, 3, 4, 5])):
        speeds_m_s = [0, rng.uniform(0.1, 0.8), rng.uniform(0.8, 1.8), rng.uniform(2, 3.5)]
        speed_m_s = rng.choices(speeds_m_s, [3, 3, 14, 1])[0]
        member_count = rng.choice([1, 1, 1, 2, 2, 3, 4])
        builder.add_group(member_count, rng.uniform(0, math.tau), speed_m_s, rng.uniform(0.42, 0.6))


def _add_pairs(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    """Add people who touch, beside lone walkers for contrast."""
    for _ in range(rng.randint(1, 2 if is_close else 3)):
        member_count = rng.choice([1, 2, 2, 2, 3])
        builder.add_group(
            member_count, rng.uniform(0, math.tau), rng.uniform(0.5, 1.7), rng.uniform(0.33, 0.46)
        )


def _add_crowd(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    """Add a packed crowd, often in a doorway."""
    heading = builder.add_doorway() if rng.random() < 0.6 else rng.uniform(0, math.tau)
    heading += rng.choice([0, math.pi])
    member_count = rng.randint(3, 11 if is_close else 16)
    builder.add_group(member_count, heading, rng.uniform(0, 1.1), rng.uniform(0.32, 0.48))


def _add_objects(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    """Add animals, vehicles and goods, and sometimes a person."""
    for _ in range(rng.randint(1, 2 if is_close else 3)):
        builder.add_moving_objects(rng.choice([1, 1, 1, 2, 4]))
    _add_optional_walkers(rng, builder, 0.4)


def _add_luggage(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    for _ in range(1 if is_close else rng.randint(1, 3)):
        builder.add_group(1, rng.uniform(0, math.tau), rng.uniform(0.8, 1.6), 0.6, large_prop_probability=0.9)


def _add_doors(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    for _ in range(rng.randint(1, 2 if is_close else 3)):
        builder.add_door_leaf()
    _add_optional_walkers(rng, builder, 0.6)


def _add_belt(rng: Random, builder: SceneBuilder, is_close: bool) -> None:
    builder.add_belt()


def _add_optional_walkers(rng: Random, builder: SceneBuilder, probability: float) -> None:
    if rng.random() < probability:
        builder.add_group(rng.randint(1, 2), rng.uniform(0, math.tau), rng.uniform(0.6, 1.8), 0.5)
