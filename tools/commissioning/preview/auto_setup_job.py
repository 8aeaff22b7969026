"""Automatic set-up for the commissioning page: records in memory, analyses, and reports its progress."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from transom.appliance.settings.schema import Settings
from transom.hal.camera.base import Capture
from transom.tools.commissioning.auto_setup.proposal import propose_setup
from transom.tools.commissioning.calibrate import DEFAULT_DURATION_S
from transom.tools.commissioning.frame_buffer import FrameBuffer
from transom.tools.commissioning.frame_source import read_captures
from transom.tools.commissioning.preview.job import Job
from transom.tools.commissioning.preview.layout import Ring, compute_side


def run_auto_setup(job: Job, config_path: Path, settings: Settings) -> dict[str, Any]:
    """Observe the camera for `DEFAULT_DURATION_S` or until `job` is stopped, and return the proposal."""

    def report_analysis(captures: Iterable[Capture], duration_s: float | None) -> Iterator[Capture]:
        for capture in captures:
            job.report_progress("Tracking the people…", capture.t / duration_s if duration_s else None)
            yield capture

    with closing(read_captures(config_path, settings, None, "calibration")) as captures:
        frames = FrameBuffer(_observe_until_stopped(job, captures), DEFAULT_DURATION_S)
    job.report_progress("Finding the size of people…")
    proposal = propose_setup(frames, settings, report_analysis)
    line = proposal.line
    return {
        "rings": [Ring(point.position, point.shoulder_width) for point in proposal.scale_points],
        "line": {"points": line.points, "insideSign": compute_side(*line)} if line else None,
        "masks": proposal.masks,
        "walkCount": proposal.walk_count,
        "crossingWalkCount": proposal.crossing_walk_count,
        "mountProblems": proposal.mount_problems,
    }


def _observe_until_stopped(job: Job, captures: Iterable[Capture]) -> Iterator[Capture]:
    start_t = math.inf
    for capture in captures:
        start_t = min(start_t, capture.t)
        elapsed_s = capture.t - start_t
        message = (
            f"Walk through the whole view, in and out. {math.ceil(DEFAULT_DURATION_S - elapsed_s)} s left."
        )
        job.report_progress(message, elapsed_s / DEFAULT_DURATION_S)
        yield capture
        if job.stop_requested.is_set():
            return
