"""Compares identity switches with and without re-identification, on a sequence that includes its video."""

import io
from pathlib import Path

from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.accuracy.trackers.mot_data import (
    HEADINGS,
    format_score_row,
    load_sequence,
    score_result,
)
from transom.benchmarks.tables import format_table
from transom.tools.replay.mot_writer import MotWriter
from transom.tools.replay.replay_input import ReplayInput


def replay_sequence(detections_path: Path, shoulder_width: float, method_name: str) -> tuple[bytes, float]:
    """Return the pipeline's tracks as MOTChallenge text, and its mean milliseconds per frame."""
    settings = settings_from_dict(
        {
            "scene": {"shoulder_width": shoulder_width},
            "lines": {"middle": {"points": [[0.5, 0], [0.5, 1]], "inside": [0, 0.5]}},
            "camera": {"fps": 60},
            "tracker": {"motion": "box-kalman", "recognition": method_name},
        }
    )
    video_path = next(detections_path.parent.glob("video.*"))
    replay_input = ReplayInput(video_path, None, detections_path)
    player = replay_input.create_player(settings, lambda event: None)
    output = io.BytesIO()
    writer = MotWriter(player.pipeline.get_boxes, replay_input.read_video_info(settings), output.write)
    player.pipeline.track_observers.append(writer)
    player.play()
    return output.getvalue(), player.get_stats()["frame_ms"]["mean"]


def create_table(directory: Path) -> str:
    """Return the scores on the sequence in `directory`."""
    detections_path = directory / "det_sort_frcnn.txt"
    sequence = load_sequence(detections_path)
    rows = []
    for method_name in ("none", "manifold-recognition"):
        mot_text, frame_ms = replay_sequence(detections_path, sequence.shoulder_width, method_name)
        rows.append(format_score_row(f"`{method_name}`", score_result(sequence, mot_text), frame_ms))
    return format_table(HEADINGS, rows)
