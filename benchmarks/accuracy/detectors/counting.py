"""Counting accuracy, frame time and memory of every detector."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from transom.algorithms.registry import list_methods
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.tables import format_table
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture
from transom.hal.camera.recording import VideoFile
from transom.tools.diagnostics.board_benchmark import replay_in_subprocesses
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    ErrorCounts,
    LabelledClip,
    compute_accuracy,
    label_scene,
    load_clips,
)
from transom.tools.simulator import doorway

DOORWAY_SEEDS = range(500, 505)
"""No method was tuned on these."""
DOORWAY_DURATION_S = 40
TIMING_DURATION_S = 20
MEMORY_BUDGET_MB = 4096
"""On the widest clips, some methods exceed the default budget."""


class DecodedClip(NamedTuple):
    labels: LabelledClip
    captures: list[Capture]


def create_counting_table(data_directory: Path) -> str:
    methods = list_methods("detector")
    names = [method.name for method in methods]
    simulated_accuracies = measure_accuracies(names, _render_doorways())
    real_accuracies = measure_accuracies(names, _decode_real_clips(data_directory / "footage"))
    all_stats = replay_in_subprocesses(doorway(0, TIMING_DURATION_S), [{"detector": name} for name in names])
    rows = [
        [
            f"`{method.name}`",
            f"{real_accuracies[method.name]:.2f}",
            f"{simulated_accuracies[method.name]:.2f}",
            f"{stats['frame_ms']['mean']:.1f}",
            f"{stats['peak_rss_mb']:.0f}",
            method.summary,
        ]
        for method, stats in zip(methods, all_stats, strict=True)
    ]
    return format_table(["Detector", "Real clips", "Simulated", "ms per frame", "MiB", "Method"], rows)


def measure_accuracies(detector_names: list[str], clips: Iterable[DecodedClip]) -> dict[str, float]:
    """Return each detector's accuracy over all `clips`, which are decoded one at a time."""
    errors: dict[str, list[ErrorCounts]] = {name: [] for name in detector_names}
    for clip in clips:
        for name in detector_names:
            errors[name].append(_count_errors(name, clip))
    return {name: compute_accuracy(errors[name]) for name in detector_names}


def _count_errors(detector_name: str, clip: DecodedClip) -> ErrorCounts:
    overrides = {"detector": detector_name, "budget": {"memory_mb": MEMORY_BUDGET_MB}}
    pipeline = create_pipeline(settings_from_dict(clip.labels.build_config() | overrides), clip.labels.size)
    events: list[Event] = []
    for capture in clip.captures:
        events += pipeline.process_frame(capture)
    events += pipeline.finish()
    return clip.labels.count_errors([event for event in events if isinstance(event, Crossing)])


def _render_doorways() -> Iterator[DecodedClip]:
    for seed in DOORWAY_SEEDS:
        scene = doorway(seed, DOORWAY_DURATION_S)
        yield DecodedClip(label_scene(scene, ""), list(scene.read_captures(EVALUATION_FPS)))


def _decode_real_clips(footage_directory: Path) -> Iterator[DecodedClip]:
    for labels in load_clips(footage_directory, "ordinary"):
        captures = VideoFile(footage_directory / labels.clip).read_captures(EVALUATION_FPS)
        # The decoder reuses its image buffer.
        yield DecodedClip(labels, [capture._replace(image=capture.image.copy()) for capture in captures])
