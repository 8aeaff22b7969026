"""CPU time of `solve_assignment` and of the `lap` package, on gated costs."""

import math
import time
import timeit
from functools import partial

import lap
import numpy as np

from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray
from transom.benchmarks.tables import format_table

SHAPES = ((3, 3), (10, 20), (50, 50), (128, 128), (128, 256))
"""Tracks and detections. The last is the most that the default `budget.max_tracks` admits."""
MISS_COST = 5.3
SPACING_SHOULDERS = 1.5
POSITION_STD_SHOULDERS = 0.2
COST_PER_SQUARE_SHOULDER = 5.0
CALL_COUNT = 10
REPEAT_COUNT = 7


def create_costs(track_count: int, detection_count: int) -> FloatArray:
    """Return the costs of a crowd with one detection per track, and uniform clutter as the remainder."""
    rng = np.random.default_rng(0)
    side = SPACING_SHOULDERS * math.sqrt(track_count)
    tracks = rng.uniform(0, side, (track_count, 2))
    clutter = rng.uniform(0, side, (detection_count - track_count, 2))
    detections = rng.permutation(np.vstack([rng.normal(tracks, POSITION_STD_SHOULDERS), clutter]))
    costs = COST_PER_SQUARE_SHOULDER * np.square(tracks[:, None] - detections).sum(axis=2)
    return np.where(costs < MISS_COST, costs, np.inf)


def solve_with_lap(costs: FloatArray, miss_cost: float) -> dict[int, int]:
    """Return what `solve_assignment` does. Subtracting `miss_cost` is faster than lap's `cost_limit`."""
    columns, _ = lap.lapjv(np.minimum(costs - miss_cost, 0), extend_cost=True, return_cost=False)
    return {
        row: column
        for row, column in enumerate(columns.tolist())
        if column >= 0 and costs.item(row, column) < miss_cost
    }


def create_table() -> str:
    """Return the microseconds per call of both solvers, for each of SHAPES."""
    problems = [create_costs(*shape) for shape in SHAPES]
    rows = []
    for name, solve in (("Transom", solve_assignment), ("`lap.lapjv`", solve_with_lap)):
        timers = [
            timeit.Timer(partial(solve, costs, MISS_COST), timer=time.thread_time) for costs in problems
        ]
        times_s = [min(timer.repeat(REPEAT_COUNT, CALL_COUNT)) / CALL_COUNT for timer in timers]
        rows.append([name, *(f"{1e6 * time_s:.0f}" for time_s in times_s)])
    return format_table(["Solver", *(f"{tracks} x {detections}" for tracks, detections in SHAPES)], rows)
