"""Counting accuracy with the scale that automatic set-up proposes, against that with the labelled scale.

python -m transom.benchmarks.accuracy.auto_setup FOOTAGE [--page FILE.md]

The proposal sees the first minute of each clip, and neither its labelled scale nor its line.
"""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.appliance.settings.scene import SceneSettings
from transom.benchmarks.tables import CheckedTable, format_table, run_tables
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture
from transom.hal.camera.recording import VideoFile
from transom.tools.commissioning.auto_setup.observation import TooFewWalksError
from transom.tools.commissioning.auto_setup.proposal import create_scene, estimate_scale
from transom.tools.commissioning.calibrate import DEFAULT_DURATION_S
from transom.tools.commissioning.frame_buffer import FrameBuffer
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    FULL_IMAGE_ZONE_CONFIG,
    ErrorCounts,
    LabelledClip,
    compute_accuracy,
    load_clips,
    sum_error_counts,
)
from transom.tools.replay.progress import show_progress

GROUPS = ("ordinary", "oblique")
MAX_ACCURACY_LOSS = 0.02
UNCALIBRATED_SETTINGS = settings_from_dict({"scene": {"shoulder_width": 0.12}} | FULL_IMAGE_ZONE_CONFIG)

log = logging.getLogger(__name__)


class ClipResult(NamedTuple):
    labelled_scale: ErrorCounts
    proposed_scale: ErrorCounts


def propose_scene(captures: Iterable[Capture]) -> SceneSettings:
    """Return the proposed scale. Without a proposal, a device keeps its initial one, and so does this."""
    frames = FrameBuffer(captures, DEFAULT_DURATION_S)
    try:
        return create_scene(estimate_scale(frames, UNCALIBRATED_SETTINGS, show_progress).scale_points)
    except TooFewWalksError:
        log.info("No scale is proposed for the next clip.")
        return UNCALIBRATED_SETTINGS.scene


def score_clip(clip: LabelledClip, proposed_scene: SceneSettings, captures: Iterable[Capture]) -> ClipResult:
    settings = settings_from_dict(clip.build_config())
    labelled_pipeline = create_pipeline(settings, clip.size)
    proposed_pipeline = create_pipeline(replace(settings, scene=proposed_scene), clip.size)
    labelled_events: list[Event] = []
    proposed_events: list[Event] = []
    for capture in captures:
        labelled_events += labelled_pipeline.process_frame(capture)
        proposed_events += proposed_pipeline.process_frame(capture)
    return ClipResult(
        _count_errors(clip, labelled_events + labelled_pipeline.finish()),
        _count_errors(clip, proposed_events + proposed_pipeline.finish()),
    )


def check_results(results_by_group: Mapping[str, list[ClipResult]]) -> CheckedTable:
    rows = []
    missed_goals = []
    for group, results in results_by_group.items():
        labelled = [result.labelled_scale for result in results]
        proposed = [result.proposed_scale for result in results]
        rows.append(
            [group, sum_error_counts(labelled).labelled, _format_errors(labelled), _format_errors(proposed)]
        )
        loss = compute_accuracy(labelled) - compute_accuracy(proposed)
        if loss > MAX_ACCURACY_LOSS:
            missed_goals.append(
                f"{group}: accuracy is {loss:.3f} lower, above the limit of {MAX_ACCURACY_LOSS}"
            )
    headings = ["Clips", "Crossings", "Accuracy, labelled scale", "Accuracy, proposed scale"]
    return CheckedTable(format_table(headings, rows), missed_goals)


def build_table(footage_directory: Path) -> CheckedTable:
    results_by_group: dict[str, list[ClipResult]] = {group: [] for group in GROUPS}
    scenes_by_file: dict[str, SceneSettings] = {}
    for group, results in results_by_group.items():
        for clip in load_clips(footage_directory, group):
            video = VideoFile(footage_directory / clip.clip)
            if clip.clip not in scenes_by_file:
                scenes_by_file[clip.clip] = propose_scene(video.read_captures(EVALUATION_FPS))
            scene = scenes_by_file[clip.clip]
            results.append(score_clip(clip, scene, video.read_captures(EVALUATION_FPS)))
            _log_result(clip, scene, results[-1])
    return check_results(results_by_group)


def _count_errors(clip: LabelledClip, events: list[Event]) -> ErrorCounts:
    return clip.count_errors([event for event in events if isinstance(event, Crossing)])


def _format_errors(error_counts: list[ErrorCounts]) -> str:
    total = sum_error_counts(error_counts)
    return f"{compute_accuracy(error_counts):.3f} ({total.missed} missed, {total.false} false)"


def _log_result(clip: LabelledClip, scene: SceneSettings, result: ClipResult) -> None:
    view = scene.create_view(clip.size)
    width_at_line = view.compute_shoulder_widths(view.from_fractions(clip.line).mean(axis=0, keepdims=True))[
        0
    ]
    log.info(
        "%s: labelled %.3f, %s; proposed %.3f%s, %s",
        clip.clip,
        clip.shoulder_width,
        _format_errors([result.labelled_scale]),
        width_at_line,
        " on a ramp" if scene.scale_points else "",
        _format_errors([result.proposed_scale]),
    )


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    run_tables(__doc__, {"auto-setup": build_table}, "a directory of clips with their .json labels")
