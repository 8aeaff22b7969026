"""Compares Transom with open-source baselines: CPU time from decoded frame to events, on one core."""

import multiprocessing
import os
import time
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, get_args

import cv2

from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.goals import Goal, check_goals
from transom.benchmarks.tables import CheckedTable, format_table, run_tables
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture
from transom.hal.camera.recording import VideoFile
from transom.hal.memory import read_memory_usage
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    FULL_IMAGE_ZONE_CONFIG,
    ErrorCounts,
    LabelledClip,
    compute_accuracy,
    load_clips,
)

HEADINGS = [
    "Clip",
    "Transom CPU ms/s",
    "With zone CPU ms/s",
    "MOG2 CPU ms/s",
    "Speed-up",
    "With zone speed-up",
    "Transom MiB",
    "MOG2 MiB",
    "Transom accuracy",
    "MOG2 accuracy",
]

Implementation = Literal["transom", "transom_with_zone", "mog2"]


class FrameProcessor(Protocol):
    def process_frame(self, capture: Capture) -> list[Event]: ...

    def finish(self) -> list[Event]: ...


class RunResult(NamedTuple):
    cpu_s: float
    video_s: float
    peak_rss_mb: float
    errors: ErrorCounts


ClipResults = dict[Implementation, RunResult]


def create_processor(clip: LabelledClip, implementation: Implementation) -> FrameProcessor:
    if implementation == "mog2":
        # Imported here, so that the baseline's libraries do not add to Transom's memory.
        from transom.benchmarks.baselines.mog2 import Mog2Counter

        return Mog2Counter(clip, EVALUATION_FPS)
    config = clip.build_config()
    if implementation == "transom_with_zone":
        config |= FULL_IMAGE_ZONE_CONFIG
    return create_pipeline(settings_from_dict(config), clip.size)


def run_clip(footage_directory: Path, clip: LabelledClip, implementation: Implementation) -> RunResult:
    cv2.setNumThreads(1)
    processor = create_processor(clip, implementation)
    events: list[Event] = []
    cpu_s = 0.0
    video_s = 0.0
    for capture in VideoFile(footage_directory / clip.clip).read_captures(EVALUATION_FPS):
        start_cpu_s = time.thread_time()
        events += processor.process_frame(capture)
        cpu_s += time.thread_time() - start_cpu_s
        video_s = capture.t
    events += processor.finish()
    errors = clip.count_errors([event for event in events if isinstance(event, Crossing)])
    return RunResult(cpu_s, video_s, read_memory_usage().peak_rss_mb, errors)


def compute_cpu_ms_per_s(results: list[ClipResults], implementation: Implementation) -> float:
    """Return the CPU milliseconds per second of video, over all `results`."""
    runs = [result[implementation] for result in results]
    return 1000 * sum(run.cpu_s for run in runs) / sum(run.video_s for run in runs)


def format_row(name: str, results: list[ClipResults]) -> list[str]:
    transom_ms = compute_cpu_ms_per_s(results, "transom")
    with_zone_ms = compute_cpu_ms_per_s(results, "transom_with_zone")
    mog2_ms = compute_cpu_ms_per_s(results, "mog2")
    transom_runs = [result["transom"] for result in results]
    mog2_runs = [result["mog2"] for result in results]
    return [
        name,
        f"{transom_ms:.1f}",
        f"{with_zone_ms:.1f}",
        f"{mog2_ms:.1f}",
        f"{mog2_ms / transom_ms:.1f}",
        f"{mog2_ms / with_zone_ms:.1f}",
        f"{max(run.peak_rss_mb for run in transom_runs):.0f}",
        f"{max(run.peak_rss_mb for run in mog2_runs):.0f}",
        f"{compute_accuracy([run.errors for run in transom_runs]):.3f}",
        f"{compute_accuracy([run.errors for run in mog2_runs]):.3f}",
    ]


def build_comparison_table(data_directory: Path) -> CheckedTable:
    # Imported here, because each worker process imports this module, and ONNX would add to its memory.
    from transom.benchmarks.baselines.yolo import measure_inference_ms

    footage_directory = data_directory / "footage"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    results: list[ClipResults] = []
    rows = []
    # One process for each run, so that its peak memory is that of one implementation on one clip.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for clip in load_clips(footage_directory, "ordinary"):
            result = {
                name: pool.apply(run_clip, (footage_directory, clip, name))
                for name in get_args(Implementation)
            }
            results.append(result)
            rows.append(format_row(Path(clip.clip).stem, [result]))
    rows.append(format_row("**All**", results))

    transom_ms = compute_cpu_ms_per_s(results, "transom")
    mog2_ms = compute_cpu_ms_per_s(results, "mog2")
    yolo_ms = EVALUATION_FPS * measure_inference_ms()
    goals = check_goals(
        {
            Goal.CPU_RATIO: transom_ms / mog2_ms,
            Goal.CPU_RATIO_WITH_ZONE: compute_cpu_ms_per_s(results, "transom_with_zone") / mog2_ms,
        }
    )
    yolo_summary = (
        f"YOLO11n on every frame: {yolo_ms:.0f} CPU ms/s, {yolo_ms / transom_ms:.0f} times Transom's."
    )
    return CheckedTable(
        "\n\n".join([format_table(HEADINGS, rows), goals.text, yolo_summary]), goals.missed_goals
    )


if __name__ == "__main__":
    run_tables(__doc__, {"comparison": build_comparison_table})
