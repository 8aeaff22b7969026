"""Frame time on real clips, on a long file, on a slower board and in crowds; and tracking recall."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray, TimedPoint
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.performance.slowdown_plot import render_slowdown_plot
from transom.benchmarks.tables import format_table, run_tables
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture
from transom.hal.camera.recording import VideoFile
from transom.tools.diagnostics.board_benchmark import run_board_benchmark
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    FULL_IMAGE_ZONE_CONFIG,
    ErrorCounts,
    LabelledClip,
    compute_accuracy,
    label_scene,
    load_clips,
)
from transom.tools.replay.player import Player
from transom.tools.replay.replay_input import ReplayInput
from transom.tools.simulator import Scene, doorway, scripted
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.world import Actor

MIN_CLOSE_SHOULDER_WIDTH = 0.08
"""The latency budget is measured on clips whose people are at least this large."""
SLOWDOWN_FACTORS = (None, 5, 10, 20, 35, 50)
LONG_FILE_SIZE = (640, 480)
REPEAT_COUNTS = (1, 10, 100)
RECALL_SEEDS = range(600, 606)
CROWD_SIZES = (1, 10, 50, 100, 200)
CROWD_SPACING_M = 1.5
PLOT_PATH = Path("docs/images/slowdown.svg")


class ReplayResult(NamedTuple):
    clip: LabelledClip
    stats: dict[str, Any]
    """The content of `transom replay --stats`."""
    errors: ErrorCounts


class RepeatedRecording:
    """A `Recording` that plays `video` `repeat_count` times, with increasing timestamps."""

    duration_s = None

    def __init__(self, video: VideoFile, repeat_count: int) -> None:
        self._video = video
        self._repeat_count = repeat_count

    def read_captures(self, fps: float) -> Iterator[Capture]:
        t = 0.0
        for _ in range(self._repeat_count):
            start_time = t + 1 / fps
            for capture in self._video.read_captures(fps):
                t = start_time + capture.t
                yield Capture(t, capture.image, t)


def replay_clip(data_directory: Path, clip: LabelledClip, slowdown: float | None = None) -> ReplayResult:
    events: list[Event] = []
    replay_input = ReplayInput(data_directory / "footage" / clip.clip, slowdown)
    player = replay_input.create_player(settings_from_dict(clip.build_config()), events.append)
    player.play()
    errors = clip.count_errors([event for event in events if isinstance(event, Crossing)])
    return ReplayResult(clip, player.get_stats(), errors)


def build_clips_table(data_directory: Path) -> str:
    rows = []
    for clip in load_clips(data_directory / "footage"):
        start_time = time.perf_counter()
        _, stats, errors = replay_clip(data_directory, clip)
        replay_s = time.perf_counter() - start_time
        frame_ms = stats["frame_ms"]
        pipeline_s = stats["frames"] * frame_ms["mean"] / 1000
        description = [
            Path(clip.clip).stem,
            clip.group,
            f"{clip.size[0]}x{clip.size[1]}",
            clip.shoulder_width,
        ]
        timings = [f"{frame_ms['mean']:.2f}", f"{frame_ms['p99']:.1f}", f"{pipeline_s / replay_s:.0%}"]
        rows.append([*description, *errors, *timings])
    headings = ["Clip", "Group", "Size", "Shoulder width", "Labelled", "Missed", "False"]
    return format_table([*headings, "Mean ms", "p99 ms", "Pipeline fraction of replay time"], rows)


def build_long_file_table(data_directory: Path) -> str:
    clip = next(clip for clip in load_clips(data_directory / "footage") if clip.size == LONG_FILE_SIZE)
    video = VideoFile(data_directory / "footage" / clip.clip)
    rows = []
    for repeat_count in REPEAT_COUNTS:
        recording = RepeatedRecording(video, repeat_count)
        start_cpu_s = time.thread_time()
        for _ in recording.read_captures(EVALUATION_FPS):
            pass
        decode_s = time.thread_time() - start_cpu_s
        start_cpu_s = time.thread_time()
        player = Player(settings_from_dict(clip.build_config()), recording, lambda event: None)
        player.play()
        replay_s = time.thread_time() - start_cpu_s
        mean_ms = player.get_stats()["frame_ms"]["mean"]
        rows.append([f"{player.video_time_s:.0f}", f"{decode_s:.2f}", f"{replay_s:.2f}", f"{mean_ms:.2f}"])
    return format_table(["Video s", "Decoding CPU s", "Replay CPU s", "Pipeline ms per frame"], rows)


def build_slowdown_table(data_directory: Path) -> str:
    """Return the table, and write the plot to `PLOT_PATH` when run from the root of a checkout."""
    clips = load_clips(data_directory / "footage")
    clips = [clip for clip in clips if clip.group == "ordinary" or _is_close_view(clip)]
    accuracy_by_factor: dict[float, float] = {}
    rows = []
    for factor in SLOWDOWN_FACTORS:
        results = [replay_clip(data_directory, clip, factor) for clip in clips]
        accuracy = compute_accuracy([result.errors for result in results if result.clip.group == "ordinary"])
        close_stats = [result.stats for result in results if _is_close_view(result.clip)]
        late_count = sum(stats["scheduler"]["late_frames"] + stats["dropped_frames"] for stats in close_stats)
        frame_count = sum(stats["frames"] + stats["dropped_frames"] for stats in close_stats)
        accuracy_by_factor[factor or 1] = accuracy
        rows.append([factor or 1, f"{accuracy:.3f}", f"{1 - late_count / frame_count:.2%}"])
    if PLOT_PATH.parent.exists():
        PLOT_PATH.write_text(render_slowdown_plot(accuracy_by_factor))
    return format_table(["Slowdown", "Accuracy", "Frames within 50 ms"], rows)


def build_recall_table(data_directory: Path) -> str:
    """Match the people whose chest is in view to the tracks within one shoulder width, in each frame."""
    person_count = 0
    match_count = 0
    is_interior_track_matched: list[bool] = []
    for seed in RECALL_SEEDS:
        scene = doorway(seed, 20)
        aspect = scene.size[1] / scene.size[0]
        paths = _collect_track_paths(scene)
        for t in np.arange(0, scene.duration_s - 1, 1 / EVALUATION_FPS).tolist():
            positions = _interpolate_paths(paths, t)
            chests = np.reshape([(person.x, person.y * aspect) for person in scene.locate_people(t)], (-1, 2))
            matches = solve_assignment(
                np.linalg.norm(chests[:, None] - positions, axis=2), scene.shoulder_width
            )
            person_count += len(chests)
            match_count += len(matches)
            # At the border, a correct track can be of a person whose chest is not yet in view.
            border_distances = np.minimum(positions, (1, aspect) - positions).min(axis=1)
            interior_indices = np.flatnonzero(border_distances > scene.shoulder_width).tolist()
            is_interior_track_matched += [index in matches.values() for index in interior_indices]
    row = [person_count, f"{match_count / person_count:.3f}", f"{np.mean(is_interior_track_matched):.3f}"]
    return format_table(["People, summed over frames", "Recall", "Precision away from the border"], [row])


def build_crowds_table(data_directory: Path) -> str:
    rows = []
    for person_count in CROWD_SIZES:
        scene = _create_hall(person_count)
        config = label_scene(scene, "").build_config() | {"budget": {"max_tracks": 256}}
        player = Player(settings_from_dict(config), scene, lambda event: None)
        track_count = max(len(player.pipeline.tracks) for _ in player.process_frames())
        frame_ms = player.get_stats()["frame_ms"]
        timings = [
            f"{frame_ms['mean']:.2f}",
            f"{frame_ms['mean'] / person_count:.3f}",
            f"{frame_ms['max']:.1f}",
        ]
        rows.append([person_count, track_count, *timings])
    return format_table(["People in view", "Tracks", "Mean ms", "Mean ms per person", "Maximum ms"], rows)


def build_board_table(data_directory: Path) -> str:
    return "\n".join(["```text", *run_board_benchmark(None), "```"])


def _is_close_view(clip: LabelledClip) -> bool:
    return clip.shoulder_width >= MIN_CLOSE_SHOULDER_WIDTH


def _collect_track_paths(scene: Scene) -> list[list[TimedPoint]]:
    """Return the path of each track, including its observations before confirmation."""
    config = label_scene(scene, "").build_config() | FULL_IMAGE_ZONE_CONFIG
    pipeline = create_pipeline(settings_from_dict(config), scene.size)
    paths: dict[int, list[TimedPoint]] = {}
    for capture in scene.read_captures(EVALUATION_FPS):
        pipeline.process_frame(capture)
        for track in pipeline.tracks:
            path = paths.setdefault(track.id, [track.origin, *track.tentative_history])
            path.append(TimedPoint(track.t, track.x, track.y))
    return list(paths.values())


def _interpolate_paths(paths: list[list[TimedPoint]], t: float) -> FloatArray:
    """Return the (n, 2) positions at `t` of the paths that span `t`."""
    positions = []
    for path in paths:
        times, xs, ys = zip(*path, strict=True)
        if times[0] <= t <= times[-1]:
            positions.append((np.interp(t, times, xs), np.interp(t, times, ys)))
    return np.reshape(positions, (-1, 2))


def _create_hall(person_count: int) -> Scene:
    """Return a view 30 m wide, in which people walk from random points of a grid."""
    rng = Random(0)
    scene = scripted([], duration_s=4)
    for column, row in rng.sample(list(product(range(-9, 9), range(-6, 6))), person_count):
        x = CROWD_SPACING_M * column
        y = CROWD_SPACING_M * row
        route = [(0.1, x, y), (2, x + 1, y + 1), (4, x + 2, y)]
        scene.world.actors.append(Actor(create_person(rng, large_prop_probability=0), route))
    return replace(scene, camera=Camera((640, 480), (0, 0, 25), 505))


TABLE_BUILDERS = {
    "clips": build_clips_table,
    "long_file": build_long_file_table,
    "slowdown": build_slowdown_table,
    "recall": build_recall_table,
    "crowds": build_crowds_table,
    "board": build_board_table,
}

if __name__ == "__main__":
    run_tables(__doc__, TABLE_BUILDERS)
