"""Simulated sites with two cameras: a wide entrance with an overlap, and a corridor with a gap."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from transom.algorithms.types import FloatArray, Point
from transom.benchmarks.datasets.camera_events import collect_track_events, generate_blank_captures
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.plan import SitePlan, decode_plan
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.scene import Scene
from transom.tools.simulator.shop import scripted
from transom.tools.simulator.traffic import create_pedestrians
from transom.tools.simulator.world import Actor

IMAGE_SIZE = (256, 192)
FPS = 10
CAMERA_NAMES = ("one", "two")
CAMERA_FACINGS_DEGREES = (0, 180)
CLOCK_OFFSETS_S = (-0.4, 0.4)
CAMERA_HEIGHT_M = 4.0
FOCAL_LENGTH_PX = 0.7 * IMAGE_SIZE[0]
VIEW_HALF_LENGTH_M = 1.45
"""In the walking direction, at chest height."""
POSITION_NOISE_STD = 0.008
"""In fractions of the image."""

ENTRANCE_CAMERA_SPACING_M = 2.6
ENTRANCE_WIDTH_M = 6.0
ENTRANCE_PEOPLE_PER_MINUTE = 50

CORRIDOR_CAMERA_SPACING_M = 15.0
CORRIDOR_HALF_WIDTH_M = 1.4
MEAN_PEOPLE_IN_TRANSIT = 10
MEDIAN_SPEED_M_S = 1.3
LOG_SPEED_STD = 0.15
LOG_SPEED_CHANGE_STD = 0.05
"""Between the legs of one person's route."""
LATERAL_CHANGE_STD_M = 0.3
MIN_SEPARATION_M = 0.55


@dataclass(frozen=True)
class SimulatedSite:
    plan: SitePlan
    scenes: dict[str, Scene]
    people: list[Actor]
    duration_s: float

    def simulate_events(self, *, use_video: bool) -> list[StoredEvent]:
        """Return both cameras' track events. Without video, the trackers get true positions with noise."""
        events: list[StoredEvent] = []
        for (name, scene), clock_offset_s in zip(self.scenes.items(), CLOCK_OFFSETS_S, strict=True):
            events += _simulate_camera_events(name, scene, clock_offset_s, use_video)
        return events


def create_wide_entrance(seed: int, duration_s: float) -> SimulatedSite:
    combined_view = Camera(
        (round(IMAGE_SIZE[0] * 1.55), IMAGE_SIZE[1]), (0, 0, CAMERA_HEIGHT_M), FOCAL_LENGTH_PX
    )
    people = create_pedestrians(
        Random(f"entrance {seed}"),
        combined_view,
        duration_s,
        ENTRANCE_PEOPLE_PER_MINUTE,
        lane_fraction=0.85,
        large_prop_probability=0,
    )
    camera_positions = [(sign * ENTRANCE_CAMERA_SPACING_M / 2, 0.0) for sign in (-1, 1)]
    door = {"points": [[-ENTRANCE_WIDTH_M / 2, 0], [ENTRANCE_WIDTH_M / 2, 0]], "inside": [0, 1]}
    return _create_site(seed, people, camera_positions, {"door": door}, duration_s)


def create_corridor(seed: int, duration_s: float, stop_probability: float = 0) -> SimulatedSite:
    """People walk both ways. With `stop_probability`, one stops for 3 to 30 s between the cameras."""
    rng = Random(f"corridor {seed}")
    transit_s = (CORRIDOR_CAMERA_SPACING_M - 2 * VIEW_HALF_LENGTH_M) / MEDIAN_SPEED_M_S
    people: list[Actor] = []
    while len(people) < MEAN_PEOPLE_IN_TRANSIT / transit_s * duration_s:
        figure = create_person(rng, large_prop_probability=0)
        route = _create_corridor_route(rng, duration_s, stop_probability)
        actor = Actor(figure, route, phase=rng.uniform(0, 6))
        if not any(_has_collision_in_view(actor, other) for other in people):
            people.append(actor)
    camera_positions = [(0.0, sign * CORRIDOR_CAMERA_SPACING_M / 2) for sign in (-1, 1)]
    return _create_site(seed, people, camera_positions, {}, max(actor.times[-1] for actor in people))


def _create_site(
    seed: int, people: list[Actor], camera_positions: list[Point], lines: dict[str, Any], duration_s: float
) -> SimulatedSite:
    base_scene = scripted([], seed, IMAGE_SIZE, duration_s)
    base_scene.world.actors += people
    lens_degrees = 2 * math.degrees(math.atan(IMAGE_SIZE[0] / 2 / FOCAL_LENGTH_PX))
    scenes = {}
    camera_configs = {}
    for name, position, facing in zip(CAMERA_NAMES, camera_positions, CAMERA_FACINGS_DEGREES, strict=True):
        camera = Camera(IMAGE_SIZE, (*position, CAMERA_HEIGHT_M), FOCAL_LENGTH_PX, pan=math.radians(facing))
        scenes[name] = replace(base_scene, camera=camera)
        camera_configs[name] = {
            "at": position,
            "height_m": CAMERA_HEIGHT_M,
            "size": IMAGE_SIZE,
            "lens": lens_degrees,
            "facing": facing,
        }
    plan = decode_plan({"site": "shop", "cameras": camera_configs, "lines": lines})
    return SimulatedSite(plan, scenes, people, duration_s)


def _simulate_camera_events(
    name: str, scene: Scene, clock_offset_s: float, use_video: bool
) -> list[StoredEvent]:
    scene_config = {"shoulder_width": scene.shoulder_width}
    if use_video:
        return collect_track_events(name, scene_config, IMAGE_SIZE, scene.read_captures(FPS), clock_offset_s)
    rng = np.random.default_rng(list(name.encode()))

    def locate_chests(t: float) -> FloatArray:
        true_points = np.reshape([(person.x, person.y) for person in scene.locate_people(t)], (-1, 2))
        return rng.normal(true_points, POSITION_NOISE_STD)

    captures = generate_blank_captures(IMAGE_SIZE, scene.duration_s, FPS)
    return collect_track_events(name, scene_config, IMAGE_SIZE, captures, clock_offset_s, locate_chests)


def _create_corridor_route(rng: Random, duration_s: float, stop_probability: float) -> FloatArray:
    """Return (4, 3) waypoints (t, x, y): before and after the first view, and before and after the second."""
    direction = rng.choice([-1, 1])
    speed_m_s = MEDIAN_SPEED_M_S * rng.lognormvariate(0, LOG_SPEED_STD)
    first_x = rng.uniform(-CORRIDOR_HALF_WIDTH_M, CORRIDOR_HALF_WIDTH_M)
    second_x = np.clip(
        rng.gauss(first_x, LATERAL_CHANGE_STD_M), -CORRIDOR_HALF_WIDTH_M, CORRIDOR_HALF_WIDTH_M
    )
    outer_y = CORRIDOR_CAMERA_SPACING_M / 2 + (VIEW_HALF_LENGTH_M + 1)
    inner_y = CORRIDOR_CAMERA_SPACING_M / 2 - (VIEW_HALF_LENGTH_M + 1)
    xs = np.array([first_x, first_x, second_x, second_x])
    ys = direction * np.array([-outer_y, -inner_y, inner_y, outer_y])
    positions = np.column_stack([xs, ys])
    leg_speeds_m_s = [speed_m_s * rng.lognormvariate(0, LOG_SPEED_CHANGE_STD) for _ in range(3)]
    leg_durations_s = np.linalg.norm(np.diff(positions, axis=0), axis=1) / leg_speeds_m_s
    stop_s = rng.uniform(3, 30)
    if rng.random() < stop_probability:
        leg_durations_s[1] += stop_s
    start_time = 2 + rng.uniform(0, duration_s)
    return np.column_stack([np.cumsum([start_time, *leg_durations_s]), positions])


def _has_collision_in_view(first: Actor, second: Actor) -> bool:
    """Return whether two people come within `MIN_SEPARATION_M` in either camera's view."""
    times = np.arange(max(first.times[0], second.times[0]), min(first.times[-1], second.times[-1]), 0.1)
    if not len(times):
        return False
    first_positions = first.get_chest_positions(times)[:, :2]
    second_positions = second.get_chest_positions(times)[:, :2]
    is_in_view = np.abs(np.abs(first_positions[:, 1]) - CORRIDOR_CAMERA_SPACING_M / 2) < VIEW_HALF_LENGTH_M
    is_too_close = np.linalg.norm(first_positions - second_positions, axis=1) < MIN_SEPARATION_M
    return bool(np.any(is_in_view & is_too_close))
