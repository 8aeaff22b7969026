"""Renders training samples: three frames of a scene, its background, and the positions of its people."""

import math
from dataclasses import replace
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import STRIDE
from transom.tools.simulator.camera import Floats
from transom.tools.simulator.floors import Floor, create_random_floor
from transom.tools.simulator.person_appearance import SHOULDER_WIDTH_M
from transom.tools.simulator.primitives import CENTRE, HEAD, JOINT_A, ROOT
from transom.tools.simulator.renderer import Renderer
from transom.tools.simulator.training_scenes import create_training_scene
from transom.tools.simulator.world import Actor, concatenate_solids

SAMPLE_SIZE_PX = 96
CELL_COUNT = SAMPLE_SIZE_PX // STRIDE
FRAME_COUNT = 3
MAX_PEOPLE = 24
WHITE_LEVEL = 200
"""The stored level of full white, which leaves headroom for highlights."""

# Columns of a person's label, in pixels.
NECK = slice(0, 2)
CHEST = slice(2, 4)
WIDTH = 4
VISIBLE_AREA = 5
"""In squared shoulder widths. The lower body counts less than the upper."""
LABEL_FIELD_COUNT = 6

# Channels of a segmentation cell.
PERSON_NUMBER = 0
"""Counted from 1; 0 is nobody."""
PART_TYPE = 1

# Part types.
OTHER_PART = 0
BODY_PART = 1
HEAD_PART = 2

SAMPLE_DTYPE = np.dtype(
    [
        ("frames", np.uint8, (FRAME_COUNT, SAMPLE_SIZE_PX, SAMPLE_SIZE_PX, 3)),
        ("background", np.uint8, (SAMPLE_SIZE_PX, SAMPLE_SIZE_PX, 3)),
        ("segmentation", np.uint8, (FRAME_COUNT, CELL_COUNT, CELL_COUNT, 2)),
        ("labels", np.float32, (FRAME_COUNT, MAX_PEOPLE, LABEL_FIELD_COUNT)),
        ("person_count", np.int32),
        ("shoulders_px", np.float32),
    ]
)
OVERSAMPLING = 1.5
_SAMPLES_PER_FLOOR = 4
_NECK_ABOVE_CHEST_M = 0.2
_LOWER_BODY_WEIGHT = 0.35
_BACKGROUND_TIME_S = -1.0


def render_samples(rng: Random, count: int) -> NDArray[np.void]:
    """Return `count` samples of `SAMPLE_DTYPE`, each from a new scene."""
    samples = np.zeros(count, SAMPLE_DTYPE)
    for index in range(count):
        if index % _SAMPLES_PER_FLOOR == 0:
            floor = create_random_floor(rng)
        _render_sample(rng, replace(floor, rotation=floor.rotation + index * math.pi / 2), samples[index])
    return samples


def _render_sample(rng: Random, floor: Floor, sample: np.void) -> None:
    shoulders_px = rng.triangular(7.5, 16, 10) if rng.random() < 0.38 else rng.triangular(13, 29, 18)
    world, camera = create_training_scene(rng, floor, (SAMPLE_SIZE_PX, SAMPLE_SIZE_PX), shoulders_px)
    renderer = Renderer(world, camera.scale(OVERSAMPLING))
    people = world.people[:MAX_PEOPLE]
    objects = [actor for actor in world.actors if not actor.figure.posture]
    actors = people + objects
    exposure_s = rng.uniform(0.015, 0.06) if shoulders_px > 15 and rng.random() < 0.12 else 0
    time_factor = rng.uniform(1.5, 3) if rng.random() < 0.25 else 1
    frame_times = [-time_factor * rng.uniform(0.04, 0.09), 0.0, time_factor * rng.uniform(0.09, 0.16)]
    solid_classes = classify_solids(people, objects)
    cell_centres = slice(round(OVERSAMPLING * STRIDE / 2), None, round(OVERSAMPLING * STRIDE))
    for frame_index, t in enumerate(frame_times):
        actor_solids = [actor.build_solids(t) for actor in actors]
        image, solid_indices = renderer.render(concatenate_solids(actor_solids), t)
        if exposure_s:
            for blur_t in (t - exposure_s / 2, t + exposure_s / 2):
                solids = concatenate_solids([actor.build_solids(blur_t) for actor in actors])
                image += renderer.render(solids, t)[0]
            image /= 3
        sample["frames"][frame_index] = quantize_image(image)
        sample["segmentation"][frame_index] = solid_classes[solid_indices[cell_centres, cell_centres]]
        sample["labels"][frame_index, : len(people)] = label_people(
            renderer, people, actor_solids, solid_indices, t
        )

    # The background holds a door or a parked object at another position, or not at all.
    earlier_solids = [actor.build_solids(_BACKGROUND_TIME_S) for actor in objects if rng.random() < 0.45]
    background, _ = renderer.render(concatenate_solids(earlier_solids), _BACKGROUND_TIME_S)
    sample["background"] = quantize_image(background)
    sample["person_count"] = len(people)
    sample["shoulders_px"] = shoulders_px


def classify_solids(people: list[Actor], objects: list[Actor]) -> NDArray[np.uint8]:
    """Return the person number and part type of each solid. The last row, index -1, is for the floor."""
    rows = []
    for person_number, actor in enumerate(people, 1):
        joints = actor.figure.parts[:, JOINT_A]
        part_types = np.select([joints == HEAD, joints == ROOT], [HEAD_PART, OTHER_PART], BODY_PART)
        rows.append(np.column_stack([np.full(len(part_types), person_number), part_types]))
    object_solid_count = sum(len(actor.figure.parts) for actor in objects)
    rows.append(np.zeros((object_solid_count + 1, 2)))
    return np.vstack(rows).astype(np.uint8)


def label_people(
    renderer: Renderer, people: list[Actor], actor_solids: list[Floats], solid_indices: NDArray[Any], t: float
) -> Floats:
    """Return one label for each person. `actor_solids` starts with theirs."""
    camera = renderer.camera
    labels = np.zeros((len(people), LABEL_FIELD_COUNT), np.float32)
    if not people:
        return labels
    pixel_counts = np.bincount(solid_indices.ravel() + 1, minlength=sum(map(len, actor_solids)) + 1)[1:]
    solid_areas_px = pixel_counts / OVERSAMPLING**2
    chests = np.array([actor.get_chest_positions(t) for actor in people])
    scales = np.array([actor.figure.scale for actor in people])
    necks = chests + np.outer(scales, [0, 0, _NECK_ABOVE_CHEST_M])
    labels[:, NECK] = camera.project(necks) / OVERSAMPLING
    labels[:, CHEST] = camera.project(chests) / OVERSAMPLING
    labels[:, WIDTH] = SHOULDER_WIDTH_M * scales * camera.get_pixels_per_metre(chests) / OVERSAMPLING
    first_solid = 0
    for label, solids, chest in zip(labels, actor_solids, chests, strict=False):
        weights = np.where(solids[:, CENTRE + 2] > 0.8 * chest[2], 1, _LOWER_BODY_WEIGHT)
        areas_px = solid_areas_px[first_solid : first_solid + len(solids)]
        label[VISIBLE_AREA] = areas_px @ weights / label[WIDTH] ** 2
        first_solid += len(solids)
    return labels


def quantize_image(image: Floats) -> NDArray[np.uint8]:
    """Return an oversampled, square rendering at its final size, with white at `WHITE_LEVEL`."""
    side_px = round(len(image) / OVERSAMPLING)
    resized = cv2.resize(image, (side_px, side_px), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.convertScaleAbs(resized, alpha=WHITE_LEVEL), np.uint8)
