"""`transom bench`: measures the pipeline's time and memory on this machine, with simulated scenes."""

import multiprocessing
import platform
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transom.appliance.settings.load import load_settings, settings_from_dict
from transom.common.errors import TransomError
from transom.hal.board import Board
from transom.tools.diagnostics.inference import check_inference
from transom.tools.diagnostics.subprocess_replay import measure_replay
from transom.tools.evaluation.labelled_clips import EVALUATION_FPS, INSIDE_POINT, MID_LINE, label_scene
from transom.tools.outputs import VideoOutput
from transom.tools.simulator import Scene, doorway

SCENE_DURATION_S = 12
PEOPLE_PER_MINUTE_BY_SCENE = {"empty": 0, "steady": 30, "crowded": 120}
DEFAULT_CONFIG = {"scene": {"shoulder_width": 0.12}}
TABLE_HEADER = (
    f"{'doorway':9}{'ms a frame':>11}{'p99':>7}{'of a core':>11}{'MiB':>6}{'counted':>9}{'true':>6}"
)


def replay_in_subprocesses(
    scene: Scene, sections: list[dict[str, Any]], config: Path | None = None
) -> list[dict[str, Any]]:
    """Replay `scene` once for each element of `sections`, and return the statistics of each run.

    Each run has a new process, so that its peak memory is its own.

    Args:
        sections: For each run, the sections to add to the scene's configuration.
        config: A configuration file whose `detector`, `tracker` and `budget` apply to all runs.
    """
    base_sections = label_scene(scene, "").build_config()
    with (
        TemporaryDirectory() as directory,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        video_path = Path(directory, "doorway.mp4")
        with closing(VideoOutput(video_path, EVALUATION_FPS)) as video:
            for capture in scene.read_captures(EVALUATION_FPS):
                video.write_frame(capture.t, capture.image)
        return [
            pool.apply(measure_replay, (video_path, base_sections | run_sections, config))
            for run_sections in sections
        ]


def run_board_benchmark(config_path: Path | None) -> Iterator[str]:
    """Yield the lines of the report, each as soon as it is measured."""
    settings = load_settings(config_path) if config_path else settings_from_dict(DEFAULT_CONFIG)
    inference_result = check_inference(settings)
    if inference_result.status == "FAIL":
        raise TransomError(inference_result.message)
    machine = f"{platform.machine()}, Python {platform.python_version()}"
    yield f"{machine}, one core; 320x240 at {EVALUATION_FPS} fps"
    yield f"Back end: {inference_result.message}"
    yield TABLE_HEADER
    for name, people_per_minute in PEOPLE_PER_MINUTE_BY_SCENE.items():
        scene = doorway(0, SCENE_DURATION_S, people_per_minute=people_per_minute)
        (stats,) = replay_in_subprocesses(scene, [{}], config_path)
        yield _format_row(name, stats, true_count=len(scene.crossings(MID_LINE, INSIDE_POINT)))
    temperature_c = Board().read_state().temperature_c
    yield "Temperature: unknown." if temperature_c is None else f"Temperature: {temperature_c:.0f} C."
    yield "The times exclude capture and decoding."


def _format_row(name: str, stats: dict[str, Any], true_count: int) -> str:
    mean_ms = stats["frame_ms"]["mean"]
    p99_ms = stats["frame_ms"]["p99"]
    core_fraction = mean_ms * EVALUATION_FPS / 1000
    crossing_count = sum(stats["lines"]["door"].values())
    return (
        f"{name:9}{mean_ms:11.2f}{p99_ms:7.2f}{core_fraction:11.1%}"
        f"{stats['peak_rss_mb']:6.0f}{crossing_count:9}{true_count:6}"
    )
