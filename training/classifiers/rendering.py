"""Training examples from simulated overhead scenes."""

import math
from collections.abc import Iterable, Iterator
from random import Random

import numpy as np

from transom.algorithms.detection.sliding_window.windows import WindowExtractor
from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.algorithms.geometry.view import View
from transom.algorithms.types import Frame
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.floors import create_random_floor
from transom.tools.simulator.objects import create_door_leaf
from transom.tools.simulator.random_scenes import create_random_lamps
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.sensor import Sensor
from transom.tools.simulator.traffic import create_pedestrians
from transom.tools.simulator.trials import create_cycling_door
from transom.tools.simulator.world import World
from transom.training.classifiers.examples import Examples, concatenate_examples

SCENE_SIZE = (160, 120)
SCENE_DURATION_S = 9
MAX_TILT_DEGREES = 15
PEOPLE_PER_MINUTE = 70
DOOR_PROBABILITY = 0.2
DOOR_PERIOD_S = 4
FIRST_SAMPLE_T = 3.5
FRAMES_PER_SCENE = 6
SCALE_ERROR_STD = 0.08
"""Of the log shoulder width. It simulates an inexact `scene.shoulder_width`."""
MAX_POSITIVE_DISTANCE_SHOULDERS = 0.2
MIN_NEGATIVE_DISTANCE_SHOULDERS = 0.5
"""Distances from a window's centre to the nearest chest. Windows between the two limits are not used."""
NEGATIVES_PER_PERSON = 2


def render_examples(scene_seeds: Iterable[int], sampling_seed: int) -> Examples:
    """Render one random scene for each of `scene_seeds`, and sample labelled windows from it."""
    rng = np.random.default_rng(sampling_seed)
    batches: list[Examples] = []
    for scene_seed in scene_seeds:
        batches.extend(_sample_examples(_create_overhead_scene(scene_seed), rng))
    return concatenate_examples(batches)


def _create_overhead_scene(seed: int) -> Scene:
    rng = Random(f"overhead {seed}")
    height_m = rng.uniform(3, 5.5)
    tilt = math.radians(rng.uniform(0, MAX_TILT_DEGREES))
    height_above_chest_m = height_m - CHEST_HEIGHT_M
    position_m = (0, -height_above_chest_m * math.tan(tilt), height_m)
    focal_length_pixels = rng.uniform(30, 45) * height_above_chest_m / math.cos(tilt)
    camera = Camera(SCENE_SIZE, position_m, focal_length_pixels, tilt)
    world = World(create_random_floor(rng), lamps=create_random_lamps(rng), ambient=rng.uniform(0.5, 0.9))
    world.actors += create_pedestrians(
        rng, camera, SCENE_DURATION_S, PEOPLE_PER_MINUTE, lane_fraction=0.8, large_prop_probability=0.05
    )
    if rng.random() < DOOR_PROBABILITY:
        leaf = create_door_leaf(rng)
        world.actors.append(
            create_cycling_door(leaf, SCENE_DURATION_S, DOOR_PERIOD_S, slides=rng.random() < 0.5)
        )
    sensor = Sensor(gain=rng.uniform(0.7, 1.3), noise=rng.uniform(1, 3))
    return Scene(world, camera, SCENE_DURATION_S, sensor)


def _sample_examples(scene: Scene, rng: np.random.Generator) -> Iterator[Examples]:
    """Yield one batch for each sampled frame, rotated by a random multiple of 90 degrees."""
    view = View(scene.size, scene.shoulder_width * rng.lognormal(0, SCALE_ERROR_STD))
    extractor = WindowExtractor(view)
    extractor.set_frame(Frame(0, scene.render(0)))
    for t in np.linspace(FIRST_SAMPLE_T, scene.duration_s - 1, FRAMES_PER_SCENE).tolist():
        previous_t = t - rng.uniform(0.05, 0.14)
        extractor.set_frame(Frame(previous_t, scene.render(previous_t)))
        extractor.set_frame(Frame(t, scene.render(t)))
        positions = extractor.find_positions(view.create_full_cell_mask())
        chests = view.from_fractions([(person.x, person.y) for person in scene.locate_people(t)])
        distances = np.linalg.norm(positions[:, None] - chests, axis=2).min(axis=1, initial=math.inf)
        distances /= view.centre_shoulder_width
        is_person = distances < MAX_POSITIVE_DISTANCE_SHOULDERS
        positive_indices = rng.permutation(np.flatnonzero(is_person))
        negative_indices = rng.permutation(np.flatnonzero(distances > MIN_NEGATIVE_DISTANCE_SHOULDERS))
        negative_count = NEGATIVES_PER_PERSON * len(chests) + 1
        indices = np.concatenate([positive_indices[: len(chests)], negative_indices[:negative_count]])
        windows = extractor.extract_windows(positions[indices])
        yield Examples(np.rot90(windows, int(rng.integers(4)), axes=(2, 3)), is_person[indices])
