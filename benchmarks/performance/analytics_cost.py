"""Measures the CPU time that 99 lines and 99 zones add to a frame with 50 walking people."""

import math
import sys
import time
from itertools import product
from random import Random
from typing import Any, NamedTuple

import numpy as np

from transom.algorithms.types import TimedPoint, Track
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.frame_step import MID_DOOR
from transom.benchmarks.goals import Goal, check_goals
from transom.benchmarks.tables import format_table

FPS = 15
DURATION_S = 60
PERSON_COUNT = 50
REPETITION_COUNT = 3
IMAGE_SIZE = (640, 480)
ASPECT = 0.75
SHOULDER_WIDTH = 0.025
"""In image widths. The image spans 18 m by 13.5 m."""
WALKING_SPEED = 2.9 * SHOULDER_WIDTH
"""In image widths per second: 1.3 m/s."""
POSITION_STD = 0.05 * SHOULDER_WIDTH
TILE_COLUMNS = 11
TILE_ROWS = 9
ZONE_OFFSETS = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
LINE_OFFSETS = [(-1, -0.3), (1, 0.3)]
INSIDE_OFFSET = (0, -0.7)
SCENE_SECTION = {"scene": {"shoulder_width": SHOULDER_WIDTH, "height_m": 12, "lens": 80}}
ALL_ANALYTICS_SECTIONS = {
    "occupancy": {"hall": {}},
    "analytics": dict.fromkeys(("groups", "speed", "flows", "heat_map"), True),
}
GOAL_LAYOUT = "99 lines and 99 zones that tile the floor"


class LayoutCost(NamedTuple):
    """The CPU time per frame of all stages after the tracker, and the number of events."""

    frame_ms: float
    event_count: int


def generate_crowd() -> list[list[Track]]:
    """Return each frame's tracks. Everyone walks in a straight line, and is replaced on leaving the image."""
    rng = Random(0)
    frames: list[list[Track]] = [[] for _ in range(FPS * DURATION_S)]
    track_id = 0
    for _ in range(PERSON_COUNT):
        frame_index = 0
        while frame_index < len(frames):
            track_id += 1
            origin = TimedPoint(frame_index / FPS, rng.random(), rng.uniform(0, ASPECT))
            heading = rng.uniform(0, math.tau)
            x, y = origin.point
            while frame_index < len(frames) and 0 < x < 1 and 0 < y < ASPECT:
                observed_x = rng.gauss(x, POSITION_STD)
                observed_y = rng.gauss(y, POSITION_STD)
                track = Track(track_id, frame_index / FPS, observed_x, observed_y, SHOULDER_WIDTH, origin)
                frames[frame_index].append(track)
                x += WALKING_SPEED / FPS * math.cos(heading)
                y += WALKING_SPEED / FPS * math.sin(heading)
                frame_index += 1
    return frames


def build_tiled_sections(half_width_tiles: float) -> dict[str, Any]:
    """Return a slanted line and a square zone for each tile, reaching `half_width_tiles` from its centre."""
    offsets = half_width_tiles * np.array([*ZONE_OFFSETS, *LINE_OFFSETS, INSIDE_OFFSET])
    lines = {}
    zones = {}
    for column, row in product(range(TILE_COLUMNS), range(TILE_ROWS)):
        centre = np.array([column + 0.5, row + 0.5])
        points = np.clip((centre + offsets) / (TILE_COLUMNS, TILE_ROWS), 0, 1).tolist()
        *zone_points, line_start, line_end, inside = points
        zones[f"zone {column} {row}"] = {"points": zone_points}
        lines[f"line {column} {row}"] = {"points": [line_start, line_end], "inside": inside}
    return {"lines": lines, "zones": zones}


def measure_layout(sections: dict[str, Any], frames: list[list[Track]]) -> LayoutCost:
    pipeline = create_pipeline(settings_from_dict(SCENE_SECTION | sections), IMAGE_SIZE)
    event_count = 0
    start_time_s = time.process_time()
    for frame_index, tracks in enumerate(frames):
        event_count += len(pipeline.process_tracks(frame_index / FPS, tracks))
    event_count += len(pipeline.finish())
    return LayoutCost(1000 * (time.process_time() - start_time_s) / len(frames), event_count)


def main() -> None:
    layouts = {
        "one line": {"lines": MID_DOOR},
        GOAL_LAYOUT: build_tiled_sections(0.5),
        "the same, with occupancy and all analytics": build_tiled_sections(0.5) | ALL_ANALYTICS_SECTIONS,
        "99 of each, twice as wide: four zones deep": build_tiled_sections(1.0),
    }
    frames = generate_crowd()
    costs: dict[str, list[LayoutCost]] = {name: [] for name in layouts}
    for _ in range(REPETITION_COUNT):
        for name, sections in layouts.items():
            costs[name].append(measure_layout(sections, frames))
    baseline_ms = min(costs["one line"]).frame_ms
    rows = []
    for name, repetitions in costs.items():
        frame_ms, event_count = min(repetitions)
        rows.append(
            [name, f"{frame_ms:.3f}", f"{frame_ms - baseline_ms:.3f}", f"{event_count / DURATION_S:.0f}"]
        )
    print(format_table(["Layout", "ms per frame", "Added", "Events per second"], rows))
    goals = check_goals({Goal.ANALYTICS_FRAME_TIME: min(costs[GOAL_LAYOUT]).frame_ms - baseline_ms})
    print(f"\n{goals.text}")
    if goals.missed_goals:
        sys.exit("\n".join(goals.missed_goals))


if __name__ == "__main__":
    main()
