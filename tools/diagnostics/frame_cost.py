"""Checks the CPU time of a frame on this board against the latency budget."""

import statistics
import time
from typing import NamedTuple

import cv2
import numpy as np

from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.pipeline.scheduler import USABLE_BUDGET_FRACTION
from transom.appliance.settings.schema import Settings
from transom.hal.camera.base import Capture
from transom.tools.diagnostics.result import CheckResult

TIMED_FRAME_COUNT = 30
PATTERN_SHAPE = (24, 32, 3)
SCROLL_PERIOD_FRAMES = 7


class FrameCosts(NamedTuple):
    """Median CPU time per frame."""

    static_ms: float
    moving_ms: float


def check_frame_cost(settings: Settings) -> CheckResult:
    costs = measure_frame_costs(settings)
    budget_ms = USABLE_BUDGET_FRACTION * min(settings.budget.latency_ms, 1000 / settings.camera.fps)
    summary = (
        f"{costs.static_ms:.1f} ms when still, {costs.moving_ms:.1f} ms when everything moves, "
        f"of {budget_ms:.0f} ms"
    )
    if max(costs) <= budget_ms:
        return CheckResult("ok", "frame cost", summary)
    remedy = "lower `camera.size` or `camera.fps`, raise `budget.latency_ms`, or choose a lighter `detector`"
    if costs.static_ms <= budget_ms:
        return CheckResult("warn", "frame cost", f"{summary}, so work will be shed in a crowd; {remedy}")
    return CheckResult("FAIL", "frame cost", f"{summary}; {remedy}")


def measure_frame_costs(settings: Settings) -> FrameCosts:
    """Time the pipeline, without load shedding, on a static and then a scrolling pattern.

    The camera's own view may have too little texture to trigger the motion gate. Process CPU time is used,
    so that a running service does not affect the result.
    """
    width, height = settings.camera.size
    noise = np.random.default_rng(0).integers(0, 256, PATTERN_SHAPE, np.uint8)
    pattern = cv2.resize(noise, (width, height))
    pipeline = create_pipeline(settings, (width, height))
    costs_ms: list[float] = []
    for index in range(2 * TIMED_FRAME_COUNT):
        scroll_px = max(index - TIMED_FRAME_COUNT, 0) * height // SCROLL_PERIOD_FRAMES
        capture = Capture(
            index / settings.camera.fps, np.roll(pattern, scroll_px, axis=0), arrival_time_s=0.0
        )
        start_s = time.process_time()
        pipeline.process_frame(capture)
        elapsed_ms = 1000 * (time.process_time() - start_s)
        # The budget applies to frames on which the detector runs, so a skipped one repeats the last cost.
        costs_ms.append(costs_ms[-1] if pipeline.is_frame_skipped else elapsed_ms)
    return FrameCosts(
        static_ms=statistics.median(costs_ms[:TIMED_FRAME_COUNT]),
        moving_ms=statistics.median(costs_ms[TIMED_FRAME_COUNT:]),
    )
