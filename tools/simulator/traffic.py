"""Generates pedestrians who cross a camera's view without colliding."""

from random import Random

import numpy as np

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.world import Actor

INITIAL_EMPTY_S = 2.0
_MIN_SEPARATION_M = 0.52
_OFF_SCREEN_MARGIN_M = 1.6
_MAX_DISTANCE_M = 6.0


def create_pedestrians(
    rng: Random,
    camera: Camera,
    duration_s: float,
    people_per_minute: float,
    *,
    lane_fraction: float = 0.6,
    large_prop_probability: float = 0.1,
) -> list[Actor]:
    """Return people who walk up or down the image, alone or in pairs, in its central `lane_fraction`."""
    target_count = round(people_per_minute * duration_s / 60)
    width, height = camera.size
    walkers: list[Actor] = []
    for _ in range(40 * target_count):
        if len(walkers) >= target_count:
            break
        lane = 0.5 + lane_fraction * rng.uniform(-0.5, 0.5)
        pixels = [((lane + rng.gauss(0, 0.06) * abs(y - 0.5)) * width, y * height) for y in (0, 0.5, 1)]
        top, middle, bottom = camera.unproject(pixels, CHEST_HEIGHT_M)
        ends = []
        for edge in (top, bottom):
            distance_m = float(np.linalg.norm(edge - middle))
            ends.append(
                middle
                + (edge - middle) / distance_m * (min(distance_m, _MAX_DISTANCE_M) + _OFF_SCREEN_MARGIN_M)
            )
        rng.shuffle(ends)
        waypoints = np.array([ends[0], middle, ends[1]])
        segment_durations_s = np.linalg.norm(np.diff(waypoints, axis=0), axis=1) / rng.uniform(0.9, 1.6)
        latest_start_s = max(duration_s - segment_durations_s[0] - 1.5, INITIAL_EMPTY_S)
        times = rng.uniform(INITIAL_EMPTY_S, latest_start_s) + np.array(
            [0, segment_durations_s[0], segment_durations_s.sum()]
        )
        lateral_offsets_m = [0.0, 0.58 if lane < 0.5 else -0.58][: rng.choice([1, 1, 1, 2])]
        for offset_m in lateral_offsets_m[: target_count - len(walkers)]:
            route = np.column_stack([times, waypoints + np.array([offset_m, 0])])
            walker = Actor(
                create_person(rng, large_prop_probability=large_prop_probability),
                route,
                phase=rng.uniform(0, 6.3),
            )
            if not any(_paths_collide(walker, other) for other in walkers):
                walkers.append(walker)
    return sorted(walkers, key=lambda walker: walker.times[0])


def _paths_collide(first: Actor, second: Actor) -> bool:
    times = np.arange(max(first.times[0], second.times[0]), min(first.times[-1], second.times[-1]), 0.1)
    if not len(times):
        return False
    gaps = np.abs(first.get_chest_positions(times) - second.get_chest_positions(times))
    min_following_distance_m = _MIN_SEPARATION_M + max(
        first.figure.front_clearance_m, second.figure.front_clearance_m
    )
    return bool(np.any((gaps[:, 0] < _MIN_SEPARATION_M) & (gaps[:, 1] < min_following_distance_m)))
