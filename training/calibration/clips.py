"""Short simulated clips with the true position of every person."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import FloatArray, Frame, Point
from transom.tools.simulator.floors import create_random_floor
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.sensor import Sensor
from transom.tools.simulator.shop import doorway
from transom.tools.simulator.training_scenes import create_training_scene
from transom.tools.simulator.trials import SIZE, create_random_sensor

MATCH_RADIUS_SHOULDERS = 0.8
_FRAME_INTERVAL_S = 1 / 7
_MIXED_INTERVALS_S = (0.1, 0.2, 0.2)
_MIXED_FRAME_COUNT = 20
_NO_PEOPLE_PROBABILITY = 0.5
"""Of keeping a scene without people. Such sites are rarer than in the training scenes."""
_POOR_SENSOR_PROBABILITY = 0.6
_DOORWAY_DURATION_S = 12


class LabelledFrame(NamedTuple):
    """`people` are the chest positions by person, in image widths."""

    frame: Frame
    people: dict[int, Point]


class Clip(NamedTuple):
    view: View
    frames: list[LabelledFrame]


def generate_mixed_clips(seed: int, count: int) -> Iterator[Clip]:
    """Yield clips of the training scenes: walkers, pairs, crowds, doors, animals, vehicles and belts."""
    for index in range(count):
        rng = Random(f"calibration {seed} {index}")
        shoulders_px = 12 * 5 ** rng.random()
        while True:
            world, camera = create_training_scene(rng, create_random_floor(rng), SIZE, shoulders_px)
            if world.people or rng.random() < _NO_PEOPLE_PROBABILITY:
                break
        interval_s = rng.choice(_MIXED_INTERVALS_S)
        scene = Scene(world, camera, _MIXED_FRAME_COUNT * interval_s, _create_sensor(rng, shoulders_px))
        view = View(SIZE, shoulders_px / SIZE[0])
        # These scenes are valid around time 0. The first frame shows the detector their background.
        empty_scene = replace(scene, world=replace(world, actors=[]))
        times = (np.arange(_MIXED_FRAME_COUNT) - _MIXED_FRAME_COUNT / 2) * interval_s
        frames = [_render_frame(empty_scene, view, times[0] - interval_s)]
        frames += [_render_frame(scene, view, t) for t in times.tolist()]
        yield Clip(view, frames)


def generate_doorway_clips(seed: int, count: int) -> Iterator[Clip]:
    """Yield clips of a shop's entrance, in which only people move."""
    for index in range(count):
        scene = doorway(Random(f"calibration {seed} {index}").getrandbits(32), _DOORWAY_DURATION_S)
        view = View(scene.size, scene.shoulder_width)
        times = np.arange(0, _DOORWAY_DURATION_S, _FRAME_INTERVAL_S)
        yield Clip(view, [_render_frame(scene, view, t) for t in times.tolist()])


def _create_sensor(rng: Random, shoulders_px: float) -> Sensor:
    """Return a sensor that is often dark, soft and compressed. Clean renderings score too high."""
    sensor = create_random_sensor(rng)
    if rng.random() > _POOR_SENSOR_PROBABILITY:
        return sensor
    return replace(
        sensor,
        gain=0.1 * 10 ** rng.random(),
        blur_px=shoulders_px * rng.uniform(0.04, 0.12),
        jpeg_quality=rng.randint(15, 60),
    )


def _render_frame(scene: Scene, view: View, t: float) -> LabelledFrame:
    people = {person.id: (person.x, person.y * view.aspect) for person in scene.locate_people(t)}
    return LabelledFrame(Frame(t, scene.render(t)), people)


def match_people(view: View, points: FloatArray, people: dict[int, Point]) -> list[bool]:
    """Return whether each of `points` is on a person. Earlier points take the nearest person first."""
    remaining = list(people.values())
    is_matched = []
    for point in points.tolist():
        distances = np.linalg.norm(np.reshape(remaining, (-1, 2)) - point, axis=1)
        radius = MATCH_RADIUS_SHOULDERS * view.lookup_shoulder_width(*point)
        is_matched.append(bool(distances.min(initial=np.inf) < radius))
        if is_matched[-1]:
            del remaining[distances.argmin()]
    return is_matched
