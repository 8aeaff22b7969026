"""Places people and objects in a camera's view, for the seconds around time 0."""

import math
from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.tools.simulator import animals, machines, objects
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.person_appearance import SHOULDER_WIDTH_M, Figure, create_person
from transom.tools.simulator.variation import add_carried_child, add_ribbed_umbrella, roughen_figure
from transom.tools.simulator.world import Actor, World

Position = NDArray[np.float64]
"""(2,): x and y on the floor, in metres."""

HALF_DURATION_S = 3.0
_MAX_DISTANCE_M = 9.0
_MIN_HEADROOM_M = 3.0
"""Under a lower camera there are no umbrellas or road vehicles."""
_SIDE_VIEW_TILT = math.radians(68)
_ROUGHEN_PROBABILITY = 0.6
_VEHICLES = (objects.create_car, machines.create_work_vehicle)
_MOVING_OBJECTS = (
    *objects.MOVING_OBJECTS,
    *_VEHICLES,
    *[animals.create_quadruped, machines.create_item] * 4,
    *[animals.create_bird] * 2,
)


class SceneBuilder:
    """Adds actors to `world` at free positions that `camera` sees."""

    def __init__(self, rng: Random, world: World, camera: Camera) -> None:
        self._rng = rng
        self._world = world
        self._camera = camera
        self._occupied: list[Position] = []
        self._dark_probability = rng.choice([0.2, 0.4, 0.4, 0.85, 0.95])
        self._has_headroom = camera.position[2] > _MIN_HEADROOM_M or camera.tilt > _SIDE_VIEW_TILT
        is_raining = self._has_headroom and rng.random() < 0.13
        self._umbrella_probability = 0.7 if is_raining else 0.0

    def sample_position(self, height_m: float, margin: float = 0.08) -> Position:
        """Return a position whose point at `height_m` is in the image, enlarged by the fraction `margin`."""
        pixel = [self._rng.uniform(-margin, 1 + margin) * side for side in self._camera.size]
        if self._camera.tilt > _SIDE_VIEW_TILT:
            # Near the horizon a row says little about distance, so the distance is drawn directly.
            distance_m = -self._camera.position[1] * math.exp(self._rng.uniform(-0.55, 0.5))
            direction = self._camera.compute_rays(pixel)[:2].astype(np.float64)
            return np.asarray(self._camera.position[:2] + direction / np.linalg.norm(direction) * distance_m)
        position = self._camera.unproject(pixel, height_m).astype(np.float64)
        return np.clip(position, -_MAX_DISTANCE_M, _MAX_DISTANCE_M)

    def add_furniture(self) -> None:
        figure = self._roughen(self._rng.choice(objects.FURNITURE)(self._rng))
        x, y = self.sample_position(0.5, margin=0.3)
        self._world.furniture.append(Actor.create_stationary(figure, x, y, self._rng.uniform(0, math.tau)))

    def add_backdrop(self) -> None:
        """Add a facade behind the origin, for a camera that looks from the side."""
        facade = self._roughen(objects.create_facade(self._rng))
        y = -self._camera.position[1] * self._rng.uniform(0.7, 1.2)
        self._world.furniture.append(Actor.create_stationary(facade, 0, y, self._rng.gauss(math.pi / 2, 0.2)))

    def add_display(self) -> None:
        """Add an escalator or a screen, whose surface moves while the object stands still."""
        create = self._rng.choice([objects.create_escalator, objects.create_escalator, objects.create_screen])
        x, y = self.sample_position(0.5)
        actor = Actor.create_stationary(create(self._rng), x, y, self._rng.uniform(0, math.tau))
        self._world.actors.append(actor)

    def add_group(
        self,
        member_count: int,
        heading: float,
        speed_m_s: float,
        spacing_m: float,
        large_prop_probability: float | None = None,
    ) -> None:
        """Add up to `member_count` people who stay at least `spacing_m` apart and walk the same way."""
        rng = self._rng
        is_small = member_count < 4
        if large_prop_probability is None:
            large_prop_probability = 0.2 if is_small and self._has_headroom else 0.04
        shares_umbrella = member_count == 2 and rng.random() < 0.4
        members: list[Position] = []
        for _ in range(4 * member_count):
            if len(members) == member_count:
                break
            if members:
                bearing = heading + rng.choice([math.pi / 2, -math.pi / 2, rng.uniform(0, math.tau)])
                distance_m = spacing_m * (1 + 0.5 * rng.random() ** 2)
                position = rng.choice(members) + _to_unit_vector(bearing + rng.gauss(0, 0.3)) * distance_m
            else:
                position = self.sample_position(
                    CHEST_HEIGHT_M, rng.choice([0.05, -0.2]) if is_small else -0.3
                )
            if not self._is_free(position, spacing_m):
                continue
            seated_probability = 0.3 if speed_m_s == 0 else 0.06
            is_seated = speed_m_s < 1.2 and is_small and rng.random() < seated_probability
            has_umbrella = rng.random() < self._umbrella_probability and not (shares_umbrella and members)
            figure = self._create_person(0 if has_umbrella else large_prop_probability, is_seated)
            if has_umbrella and not is_seated:
                figure = add_ribbed_umbrella(rng, figure, rng.uniform(-0.25, 0.25) if shares_umbrella else 0)
            own_heading = heading + rng.gauss(0, 0.12 if speed_m_s > 0.6 else 0.7)
            members.append(position)
            self._occupied.append(position)
            self._occupied.append(position + _to_unit_vector(own_heading) * figure.front_clearance_m * 0.7)
            self._add_actor(figure, position, own_heading, speed_m_s * rng.uniform(0.85, 1.15))

    def add_shadow_caster(self) -> None:
        """Add a person, possibly out of view, whose long shadow falls into the view."""
        lamp = self._world.lamps[0]
        shadow_length_m = CHEST_HEIGHT_M / math.tan(lamp.elevation)
        position = self.sample_position(0) + _to_unit_vector(lamp.bearing) * shadow_length_m
        if self._is_free(position, SHOULDER_WIDTH_M):
            self._occupied.append(position)
            self._add_actor(self._create_person(0, False), position, self._rng.uniform(0, math.tau), 1.3)

    def add_moving_objects(self, count: int = 1) -> None:
        """Add `count` animals, vehicles or goods of one type, close to each other."""
        rng = self._rng
        create = rng.choice(_MOVING_OBJECTS)
        position = self.sample_position(0.5, margin=rng.choice([0.1, -0.2]))
        for _ in range(count):
            figure = self._roughen(create(rng))
            heading = rng.uniform(0, math.tau)
            speed_m_s = rng.choice([0, rng.uniform(0.1, 0.6), rng.uniform(0.2, 2), rng.uniform(0.2, 2)])
            if create in _VEHICLES:
                figure = replace(figure, scale=rng.uniform(0.25, 1.2 if self._has_headroom else 0.5))
                speed_m_s *= 4 * figure.scale
                for along_m in np.arange(-2, 2.1, 0.5) * figure.scale:
                    self._occupied.append(position + _to_unit_vector(heading) * along_m)
            self._occupied.append(position)
            self._add_actor(figure, position, heading, speed_m_s)
            position = position + _to_unit_vector(rng.uniform(0, math.tau)) * rng.uniform(0.4, 1.2)

    def add_belt(self) -> None:
        """Add a running conveyor through the middle of the view."""
        position = self.sample_position(machines.BELT_HEIGHT_M, margin=-0.3)
        heading = self._rng.choice([self._rng.uniform(0, math.tau), self._rng.gauss(math.pi / 2, 0.03)])
        speed_m_s = self._rng.choice([-1, 1]) * self._rng.uniform(0.2, 2.5)
        figure = machines.create_loaded_belt(self._rng)
        self._add_actor(figure, position, heading, speed_m_s, turn_rate_std=0)

    def add_door_leaf(self) -> None:
        """Add a leaf that swings, slides or has just stopped. From above, a dark one resembles a person."""
        rng = self._rng
        hinge = self.sample_position(1.2, margin=-0.1)
        heading = rng.uniform(0, math.tau)
        motion = rng.choice(["still", "swing", "swing", "slide"])
        turn_rate = rng.uniform(-2, 2) if motion == "swing" else 0
        slide_m_s = rng.uniform(-1, 1) if motion == "slide" else 0
        times = (-HALF_DURATION_S, HALF_DURATION_S)
        route = [(t, *(hinge + _to_unit_vector(heading) * slide_m_s * t)) for t in times]
        headings = [heading + turn_rate * t for t in times]
        self._occupied += [hinge + _to_unit_vector(heading) * along_m for along_m in (0, 0.45, 0.9)]
        leaf = objects.create_door_leaf(rng, rng.uniform(0.5, 1.1))
        self._world.actors.append(Actor(leaf, route, headings))

    def add_doorway(self) -> float:
        """Add a wall with swinging, sliding or folding leaves, and return the heading through it."""
        rng = self._rng
        heading = math.pi / 2 + rng.choice([rng.gauss(0, 0.1), rng.uniform(-1.5, 1.5)])
        centre = np.array([rng.gauss(0, 0.2), rng.uniform(0, 1.0)])
        along_wall = _to_unit_vector(heading - math.pi / 2)
        gap_m = rng.uniform(0.8, 1.8)
        ceiling_m = self._camera.position[2]
        has_lintel = ceiling_m > 2.7 and rng.random() < 0.4
        wall = objects.create_wall_with_door(rng, gap_m, min(rng.uniform(1, 2.3), ceiling_m), has_lintel)
        self._world.furniture.append(Actor.create_stationary(wall, centre[0], centre[1], heading))
        for sign in (-1, 1):
            self._occupied += [centre + along_wall * sign * (gap_m / 2 + 0.3 * step) for step in range(1, 7)]
            if ceiling_m < _MIN_HEADROOM_M and rng.random() < 0.5:
                x, y = centre + along_wall * sign * rng.uniform(0.3, 0.9) * gap_m
                self._world.furniture.append(
                    Actor.create_stationary(objects.create_rails(rng), x, y, heading)
                )

        mechanism = rng.choice(["swing", "slide", "fold"])
        leaf_width_m = gap_m / (4 if mechanism == "fold" else 2)
        leaf = objects.create_door_leaf(rng, leaf_width_m)
        opening_rate = rng.choice([0, rng.uniform(-0.9, 0.9)])
        times = np.linspace(-1, 1, 9)
        openings = np.clip(rng.uniform(0.2, 1.0) + opening_rate * times, 0, 1)
        for sign in rng.choice([(), (-1,), (-1, 1), (-1, 1)]):
            slides = openings if mechanism == "slide" else np.zeros_like(openings)
            hinges = centre + np.outer(sign * gap_m / 2 * (1 + slides), along_wall)
            closed_heading = heading + sign * math.pi / 2
            angles = sign * math.pi / 2 * (openings - slides)
            self._add_leaf(leaf, times, hinges, closed_heading - angles)
            if mechanism == "fold":
                directions = np.array([_to_unit_vector(closed_heading - angle) for angle in angles])
                self._add_leaf(leaf, times, hinges + leaf_width_m * directions, closed_heading + angles)
        return heading

    def _add_leaf(self, leaf: Figure, times: Position, hinges: Position, headings: Position) -> None:
        self._world.actors.append(Actor(leaf, np.column_stack([times, hinges]), headings.tolist()))

    def _create_person(self, large_prop_probability: float, is_seated: bool) -> Figure:
        figure = create_person(
            self._rng,
            large_prop_probability=large_prop_probability,
            dark_probability=self._dark_probability,
            seated=is_seated,
        )
        if figure.scale > 0.88 and self._rng.random() < 0.02:
            figure = add_carried_child(self._rng, figure)
        return self._roughen(figure)

    def _roughen(self, figure: Figure) -> Figure:
        return roughen_figure(self._rng, figure) if self._rng.random() < _ROUGHEN_PROBABILITY else figure

    def _is_free(self, position: Position, spacing_m: float) -> bool:
        return all(math.dist(position, other) >= spacing_m for other in self._occupied)

    def _add_actor(
        self, figure: Figure, position: Position, heading: float, speed_m_s: float, turn_rate_std: float = 0.5
    ) -> None:
        travel = _to_unit_vector(heading) * speed_m_s * HALF_DURATION_S
        turn = self._rng.gauss(0, turn_rate_std) * HALF_DURATION_S
        route = [(-HALF_DURATION_S, *(position - travel)), (HALF_DURATION_S, *(position + travel))]
        phase = self._rng.uniform(0, 99)
        self._world.actors.append(Actor(figure, route, [heading - turn, heading + turn], phase))


def _to_unit_vector(heading: float) -> Position:
    return np.array([math.cos(heading), math.sin(heading)])
