"""A world and a camera, with the ground truth of positions and crossings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.hal.camera.base import Capture
from transom.tools.simulator.camera import Camera, Floats
from transom.tools.simulator.person_appearance import SHOULDER_WIDTH_M
from transom.tools.simulator.renderer import Renderer
from transom.tools.simulator.sensor import Image, Sensor
from transom.tools.simulator.world import Actor, World, concatenate_solids

Point = Sequence[float]
_TRUTH_STEP_S = 0.02


class TruePerson(NamedTuple):
    """The position of a person's chest, in fractions of the image."""

    id: int
    x: float
    y: float


class TrueCrossing(NamedTuple):
    """The time in seconds, "in" or "out", the position in fractions of the image, and the person."""

    t: float
    dir: str
    x: float
    y: float
    id: int


@dataclass
class Scene:
    """A clip. `dataclasses.replace(scene, camera=other)` shows the same world from another camera."""

    world: World
    camera: Camera
    duration_s: float
    sensor: Sensor = field(default_factory=Sensor)

    @property
    def size(self) -> tuple[int, int]:
        return self.camera.size

    @property
    def shoulder_width(self) -> float:
        """An adult's shoulder width at the image centre, as a fraction of the image's width."""
        centre = self.camera.unproject(np.array(self.size) / 2, CHEST_HEIGHT_M)
        return (
            SHOULDER_WIDTH_M
            * float(self.camera.get_pixels_per_metre([*centre, CHEST_HEIGHT_M]))
            / self.size[0]
        )

    def render(self, t: float) -> Image:
        """Return the BGR image at `t` seconds. Times may be requested in any order."""
        solids = concatenate_solids(
            [actor.build_solids(t) for actor in self.world.actors if actor.is_present(t)]
        )
        return self.sensor.capture(self._renderer.render(solids, t)[0], t)

    def read_captures(self, fps: float) -> Iterator[Capture]:
        """Yield the whole scene at `fps`, as a recording does."""
        times = (index / fps for index in range(round(self.duration_s * fps)))
        return (Capture(t, self.render(t), t) for t in times)

    def locate_people(self, t: float) -> list[TruePerson]:
        """Return everyone whose chest is inside the image at `t`."""
        people = [
            TruePerson(person_id, *map(float, self._project_path(actor, np.array(t))))
            for person_id, actor in enumerate(self.world.people)
            if actor.is_present(t)
        ]
        return [person for person in people if 0 <= person.x <= 1 and 0 <= person.y <= 1]

    def crossings(self, points: Sequence[Point], inside: Point) -> list[TrueCrossing]:
        """Return each crossing of the polyline `points`, sorted by time. Moving towards `inside` is "in"."""
        segments = list(pairwise(np.array(points, np.float32)))
        target = np.array(inside, np.float32)
        nearest = min(segments, key=lambda ends: _compute_segment_distance(target, *ends))
        is_inside_positive = _compute_side(target, *nearest) > 0
        crossings = []
        for person_id, actor in enumerate(self.world.people):
            times = np.arange(max(actor.times[0], 0), min(actor.times[-1], self.duration_s), _TRUTH_STEP_S)
            path = self._project_path(actor, times)
            for start, end in segments:
                sides = _compute_side(path, start, end)
                for index in np.flatnonzero((sides[:-1] > 0) != (sides[1:] > 0)):
                    fraction = sides[index] / (sides[index] - sides[index + 1])
                    position = path[index] + fraction * (path[index + 1] - path[index])
                    if 0 <= _project_onto_segment(position, start, end) < 1:
                        direction = "in" if (sides[index + 1] > 0) == is_inside_positive else "out"
                        t = float(times[index] + fraction * _TRUTH_STEP_S)
                        crossings.append(
                            TrueCrossing(t, direction, float(position[0]), float(position[1]), person_id)
                        )
        return sorted(crossings)

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self.world, self.camera)

    def _project_path(self, actor: Actor, times: ArrayLike) -> Floats:
        return np.asarray(self.camera.project(actor.get_chest_positions(times)) / self.size, np.float32)


def _compute_side(points: Floats, start: Floats, end: Floats) -> Floats:
    offsets = points - start
    direction = end - start
    return np.asarray(direction[0] * offsets[..., 1] - direction[1] * offsets[..., 0])


def _project_onto_segment(point: Floats, start: Floats, end: Floats) -> float:
    return float((point - start) @ (end - start) / ((end - start) @ (end - start)))


def _compute_segment_distance(point: Floats, start: Floats, end: Floats) -> float:
    fraction = min(max(_project_onto_segment(point, start, end), 0), 1)
    return float(np.linalg.norm(start + fraction * (end - start) - point))
