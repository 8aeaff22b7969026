"""Random scenes in which people browse, queue or walk in groups. Positions are in metres on the floor."""

import math
from random import Random
from typing import Literal, NamedTuple

import numpy as np

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.algorithms.types import Point, TimedPoint
from transom.tools.simulator.floors import create_random_floor
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.random_scenes import create_random_camera, create_random_lamps
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.sensor import Sensor
from transom.tools.simulator.world import Actor, World

IMAGE_SIZE = (256, 192)
MAX_TILT_RAD = math.radians(40)
OFF_SCREEN_M = 8.0
"""Routes start and end this far from the centre of the view."""
ARRIVAL_PERIOD_S = 28
MIN_WAYPOINT_INTERVAL_S = 0.01
MIN_SEPARATION_M = 0.55
QUEUE_HEAD_X_M = 1.1
QUEUE_SLOT_COUNT = 13
QUEUE_PERSON_COUNT = 7
QUEUE_REACTION_S = 0.3
PASSER_BY_Y_M = -0.65
MIN_GROUP_SCENE_PEOPLE = 24
GROUP_SIZES = (1, 1, 1, 1, 2, 2, 3, 4)

Route = list[TimedPoint]


class ZoneScene(NamedTuple):
    scene: Scene
    polygon: list[Point]
    """The zone, in fractions of the image."""
    zone_type: Literal["plain", "queue"]
    visitor_count: int
    """The first this many of `scene.world.people` should each be reported with one visit."""


class GroupScene(NamedTuple):
    scene: Scene
    groups: list[set[int]]
    """Indices into `scene.world.people`."""


def create_browsing_scene(seed: int) -> ZoneScene:
    """People walk up to a display, stand for 3 to 25 s or pass by, and leave on either side."""
    rng = Random(f"browsing {seed}")
    routes = []
    for x in (-1.0, 0.0, 1.0):
        t = rng.uniform(0, 6)
        while t < ARRIVAL_PERIOD_S:
            route = _create_browsing_route(rng, t, x)
            routes.append(route)
            t = route[-1].t - 2
    scene = _create_scene(rng, routes)
    return ZoneScene(scene, _project_rectangle(scene, 1.5, -0.8, 0.8), "plain", len(routes))


def create_queue_scene(seed: int) -> ZoneScene:
    """A queue advances towards a till while other people walk through its zone."""
    rng = Random(f"queueing {seed}")
    spacing_m = rng.uniform(0.6, 0.8)
    slot_release_times = [0.0] * QUEUE_SLOT_COUNT
    routes = []
    arrival_time = 0.0
    for _ in range(QUEUE_PERSON_COUNT):
        routes.append(_create_queue_route(rng, arrival_time, spacing_m, slot_release_times))
        arrival_time += rng.uniform(1.5, 6)
    for start_time in np.arange(2, slot_release_times[0] - 12, 9).tolist():
        start_x = rng.choice([-OFF_SCREEN_M, OFF_SCREEN_M])
        end_time = start_time + 2 * OFF_SCREEN_M / rng.uniform(0.9, 1.5)
        routes.append(
            [TimedPoint(start_time, start_x, PASSER_BY_Y_M), TimedPoint(end_time, -start_x, PASSER_BY_Y_M)]
        )
    scene = _create_scene(rng, routes)
    return ZoneScene(scene, _project_rectangle(scene, 1.6, -0.95, 0.45), "queue", QUEUE_PERSON_COUNT)


def create_group_scene(seed: int) -> GroupScene:
    """Groups of one to four people cross the view in any direction."""
    rng = Random(f"strolling {seed}")
    routes: list[Route] = []
    groups = []
    while len(routes) < MIN_GROUP_SCENE_PEOPLE:
        group_routes = _create_group_routes(rng)
        if not any(_has_collision(route, other) for route in group_routes for other in routes):
            groups.append(set(range(len(routes), len(routes) + len(group_routes))))
            routes += group_routes
    return GroupScene(_create_scene(rng, routes), groups)


def _create_browsing_route(rng: Random, start_time: float, x: float) -> Route:
    walk_s = OFF_SCREEN_M / rng.uniform(0.9, 1.5)
    stand_s = rng.uniform(3, 25)
    stand_s = rng.choice([0.0, stand_s, stand_s, stand_s])
    start_y = rng.choice([-OFF_SCREEN_M, OFF_SCREEN_M])
    stand_y = rng.uniform(-0.4, 0.4)
    end_y = rng.choice([-OFF_SCREEN_M, OFF_SCREEN_M]) if stand_s else -start_y
    return [
        TimedPoint(start_time, x, start_y),
        TimedPoint(start_time + walk_s, x, stand_y),
        TimedPoint(start_time + walk_s + stand_s + MIN_WAYPOINT_INTERVAL_S, x, stand_y),
        TimedPoint(start_time + 2 * walk_s + stand_s, x, end_y),
    ]


def _create_queue_route(
    rng: Random, arrival_time: float, spacing_m: float, slot_release_times: list[float]
) -> Route:
    """Advance from the last slot to slot 0, the till, and update `slot_release_times` for the next person."""
    route = []
    t = arrival_time
    step_s = spacing_m / rng.uniform(0.9, 1.3)
    for slot in reversed(range(QUEUE_SLOT_COUNT)):
        x = QUEUE_HEAD_X_M - slot * spacing_m
        y = rng.uniform(-0.06, 0.06)
        if slot:
            departure_time = max(t + MIN_WAYPOINT_INTERVAL_S, slot_release_times[slot - 1] + QUEUE_REACTION_S)
        else:
            departure_time = t + rng.uniform(3, 8)
        route += [TimedPoint(t, x, y), TimedPoint(departure_time, x, y)]
        slot_release_times[slot] = departure_time
        t = departure_time + step_s
    return [*route, TimedPoint(t + OFF_SCREEN_M / 1.3, QUEUE_HEAD_X_M + 1, OFF_SCREEN_M)]


def _create_group_routes(rng: Random) -> list[Route]:
    """Return the routes of one group. Its members walk side by side, and a group of four in two rows."""
    start_time = rng.uniform(0, ARRIVAL_PERIOD_S)
    speed_m_s = rng.uniform(0.8, 1.6)
    group_size = rng.choice(GROUP_SIZES)
    heading_rad = rng.choice([0.5, -0.5]) * math.pi + rng.gauss(0, 0.5)
    centre_offset_m = rng.uniform(-1, 1)
    spacing_m = rng.uniform(0.6, 0.85)
    column_count = 2 if group_size == 4 else group_size
    routes = []
    for member_index in range(group_size):
        row, column = divmod(member_index, column_count)
        forward_offset_m = rng.gauss(-0.9 * row, 0.15)
        lateral_offset_m = centre_offset_m + (column - (column_count - 1) / 2) * spacing_m
        route = []
        for progress_m in np.linspace(-OFF_SCREEN_M, OFF_SCREEN_M, 7).tolist():
            forward_m = progress_m + forward_offset_m + rng.gauss(0, 0.08)
            lateral_m = lateral_offset_m + rng.gauss(0, 0.03)
            x = forward_m * math.cos(heading_rad) - lateral_m * math.sin(heading_rad)
            y = forward_m * math.sin(heading_rad) + lateral_m * math.cos(heading_rad)
            route.append(TimedPoint(start_time + (progress_m + OFF_SCREEN_M) / speed_m_s, x, y))
        routes.append(route)
    return routes


def _has_collision(first: Route, second: Route) -> bool:
    times = np.arange(max(first[0].t, second[0].t), min(first[-1].t, second[-1].t), 0.1)
    first_times, first_xs, first_ys = np.transpose(first)
    second_times, second_xs, second_ys = np.transpose(second)
    dx = np.interp(times, first_times, first_xs) - np.interp(times, second_times, second_xs)
    dy = np.interp(times, first_times, first_ys) - np.interp(times, second_times, second_ys)
    return bool((np.hypot(dx, dy) < MIN_SEPARATION_M).any())


def _create_scene(rng: Random, routes: list[Route]) -> Scene:
    while True:
        camera = create_random_camera(rng, IMAGE_SIZE, rng.uniform(17, 26), level=True)
        if camera.tilt <= MAX_TILT_RAD:
            break
    world = World(create_random_floor(rng), lamps=create_random_lamps(rng), ambient=rng.uniform(0.35, 0.9))
    for route in routes:
        world.actors.append(
            Actor(create_person(rng, large_prop_probability=0), route, phase=rng.uniform(0, math.tau))
        )
    sensor = Sensor(gain=rng.uniform(0.7, 1.3), blur_px=rng.uniform(0.4, 1.0), noise=rng.uniform(1, 5))
    return Scene(world, camera, max(route[-1].t for route in routes) - 3, sensor)


def _project_rectangle(scene: Scene, half_width_m: float, min_y_m: float, max_y_m: float) -> list[Point]:
    """Return the corners of a rectangle at chest height, in fractions of the image."""
    corners = [
        (-half_width_m, min_y_m),
        (half_width_m, min_y_m),
        (half_width_m, max_y_m),
        (-half_width_m, max_y_m),
    ]
    fractions = scene.camera.project([(x, y, CHEST_HEIGHT_M) for x, y in corners]) / scene.size
    return [(x, y) for x, y in np.clip(fractions, 0, 1).tolist()]
