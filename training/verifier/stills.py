"""Renders the still images from which the second stage's training crops are cut."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from random import Random
from typing import NamedTuple

import numpy as np

from transom.algorithms.types import Image
from transom.tools.simulator.camera import Floats
from transom.tools.simulator.floors import Floor, create_random_floor
from transom.tools.simulator.renderer import Renderer
from transom.tools.simulator.training_scenes import create_training_scene
from transom.tools.simulator.world import concatenate_solids
from transom.training.data.samples import (
    MAX_PEOPLE,
    OVERSAMPLING,
    PERSON_NUMBER,
    classify_solids,
    label_people,
    quantize_image,
)

STILL_SIZE_PX = 128
_STILLS_PER_FLOOR = 6
_PEOPLE_SCENE_PROBABILITY = 0.45
"""Of keeping a scene with people, so that other objects are more frequent than for the first stage."""
_POINT_SPACING_PX = 4


class Still(NamedTuple):
    """One rendered image. `person_points` and `object_points`, (n, 2), are pixels of each kind."""

    image: Image
    shoulders_px: float
    labels: Floats
    person_points: Floats
    object_points: Floats


def generate_stills(rng: Random) -> Iterator[Still]:
    """Yield stills without end, each from a new scene."""
    for index in count():
        if index % _STILLS_PER_FLOOR == 0:
            floor = create_random_floor(rng)
        yield _render_still(rng, replace(floor, rotation=floor.rotation + index * math.pi / 2))


def _render_still(rng: Random, floor: Floor) -> Still:
    shoulders_px = rng.uniform(17, 32)
    while True:
        world, camera = create_training_scene(rng, floor, (STILL_SIZE_PX, STILL_SIZE_PX), shoulders_px)
        if world.actors and (not world.people or rng.random() < _PEOPLE_SCENE_PROBABILITY):
            break
    people = world.people[:MAX_PEOPLE]
    objects = [actor for actor in world.actors if not actor.figure.posture]
    renderer = Renderer(world, camera.scale(OVERSAMPLING))
    actor_solids = [actor.build_solids(0) for actor in people + objects]
    image, solid_indices = renderer.render(concatenate_solids(actor_solids), 0)
    step = round(OVERSAMPLING * _POINT_SPACING_PX)
    sampled_indices = solid_indices[::step, ::step]
    is_person = classify_solids(people, objects)[sampled_indices, PERSON_NUMBER] > 0
    is_object = (sampled_indices >= 0) & ~is_person
    return Still(
        quantize_image(image),
        shoulders_px,
        label_people(renderer, people, actor_solids, solid_indices, 0),
        np.argwhere(is_person)[:, ::-1].astype(np.float32) * _POINT_SPACING_PX,
        np.argwhere(is_object)[:, ::-1].astype(np.float32) * _POINT_SPACING_PX,
    )
