"""Compares every motion filter and associator with ByteTrack, on the same detections."""

import io
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.algorithms.tracking.factory import create_tracker
from transom.algorithms.types import FloatArray
from transom.benchmarks.accuracy.trackers.mot_data import (
    HEADINGS,
    MotSequence,
    find_detections_path,
    format_score_row,
    load_sequence,
    score_result,
)
from transom.benchmarks.tables import format_table
from transom.tools.replay.mot_writer import MotWriter, format_mot_row

MAX_TRACKS = 256
BYTETRACK_UNCONFIRMED_ID = -1

Trajectory = dict[int, FloatArray]
"""One track's box by frame number."""


class TrackerRun(NamedTuple):
    mot_text: bytes
    cpu_s: float


def run_transom(sequence: MotSequence, motion_name: str, association_name: str) -> TrackerRun:
    """Run Transom's tracker with these methods on the sequence's detections."""
    view = View(sequence.video_info.size, sequence.shoulder_width)
    setup = Setup(view, MAX_TRACKS)
    motion = choose_method("motion", motion_name).build(setup)
    associator = choose_method("association", association_name).build(setup)
    tracker = create_tracker(setup, motion, associator)
    all_cells = view.create_full_cell_mask()
    output = io.BytesIO()
    writer = MotWriter(tracker.get_boxes, sequence.video_info, output.write)
    cpu_s = 0.0
    for index, detections in enumerate(sequence.detections_by_frame):
        start_s = time.thread_time()
        tracker.predict(index / sequence.video_info.fps)
        tracks = tracker.update(detections, all_cells)
        cpu_s += time.thread_time() - start_s
        writer.update(tracker.t, tracks)
    while (flushed_tracks := tracker.flush_oldest_frame()) is not None:
        writer.update(tracker.t, flushed_tracks)
    return TrackerRun(output.getvalue(), cpu_s)


def run_bytetrack(sequence: MotSequence) -> dict[str, TrackerRun]:
    """Return ByteTrack's result by row name: unchanged, and with gaps interpolated as `MotWriter` does."""
    import supervision
    import trackers

    tracker = trackers.ByteTrackTracker(frame_rate=sequence.video_info.fps)
    width, _ = sequence.video_info.size
    trajectories: dict[int, Trajectory] = {}
    cpu_s = 0.0
    for frame_number, detections in enumerate(sequence.detections_by_frame, 1):
        # MotDetections squares the scores. ByteTrack gets the original values.
        inputs = supervision.Detections(detections.boxes * width, confidence=np.sqrt(detections.scores))
        start_s = time.thread_time()
        outputs = tracker.update(inputs)
        cpu_s += time.thread_time() - start_s
        for track_id, box in zip(outputs.tracker_id.tolist(), outputs.xyxy, strict=True):
            if track_id != BYTETRACK_UNCONFIRMED_ID:
                trajectories.setdefault(track_id, {})[frame_number] = box
    interpolated = {track_id: _interpolate_gaps(trajectory) for track_id, trajectory in trajectories.items()}
    return {
        "ByteTrack": TrackerRun(_format_trajectories(trajectories), cpu_s),
        "ByteTrack, with gaps interpolated as in Transom": TrackerRun(
            _format_trajectories(interpolated), cpu_s
        ),
    }


def create_table(directory: Path) -> str:
    """Return the scores over every sequence in `directory` that has detections."""
    counts_by_name: dict[str, Counter[str]] = defaultdict(Counter)
    cpu_s_by_name: dict[str, float] = defaultdict(float)
    frame_count = 0
    for sequence_directory in sorted(directory.iterdir()):
        detections_path = find_detections_path(sequence_directory)
        if detections_path is None:
            continue
        sequence = load_sequence(detections_path)
        frame_count += len(sequence.detections_by_frame)
        runs = run_bytetrack(sequence)
        for motion, association in _list_method_pairs():
            runs[f"`{motion}` + `{association}`"] = run_transom(sequence, motion, association)
        for name, run in runs.items():
            counts_by_name[name].update(score_result(sequence, run.mot_text))
            cpu_s_by_name[name] += run.cpu_s
    rows = [
        format_score_row(name, counts, 1000 * cpu_s_by_name[name] / frame_count)
        for name, counts in counts_by_name.items()
    ]
    return format_table(HEADINGS, rows)


def _list_method_pairs() -> list[tuple[str, str]]:
    """Return each motion filter with `optimal`, and `box-kalman` with each associator."""
    pairs = [(method.name, "optimal") for method in list_methods("motion") if method.name != "box-kalman"]
    return pairs + [("box-kalman", method.name) for method in list_methods("association")]


def _interpolate_gaps(trajectory: Trajectory) -> Trajectory:
    frame_numbers = range(min(trajectory), max(trajectory) + 1)
    known_edges = np.array(list(trajectory.values())).T
    boxes = np.column_stack([np.interp(frame_numbers, list(trajectory), edge) for edge in known_edges])
    return dict(zip(frame_numbers, boxes, strict=True))


def _format_trajectories(trajectories: dict[int, Trajectory]) -> bytes:
    return b"".join(
        format_mot_row(frame_number, track_id, box)
        for track_id, trajectory in trajectories.items()
        for frame_number, box in trajectory.items()
    )
