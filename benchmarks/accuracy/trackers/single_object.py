"""Evaluates the visual trackers on the OTB and MILTrack sequences, in one pass from the first true box."""

import re
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.registry import list_methods
from transom.algorithms.types import FloatArray, Frame
from transom.benchmarks.tables import format_table
from transom.hal.camera.recording import MAX_FPS, VideoFile
from transom.library.visual_tracker import create_visual_tracker

SEEDS = range(5)
FIRST_FRAME_INDICES = {"otb-David": 299, "mil-faceocc2": 4, "mil-sylv": 1}
"""For the videos whose ground truth does not start at frame 0."""
PUBLISHED_MEAN_IOUS = {
    "ivt": 0.556,
    "mil": 0.609,
    "online-boost": 0.550,
    "fragments": 0.376,
    "mean-shift": 0.456,
    "colour-particles": 0.362,
    "template": 0.529,
}
"""Means over the same three sequences, from the OTB toolkit's stored results (Wu, Lim and Yang 2013)."""
PUBLISHED_CENTRE_ERRORS = {"david": 23.0, "faceocc2": 20.2, "sylv": 10.9, "tiger1": 15.3}
"""In pixels, from the results that MILTrack's authors distribute."""


class LabelledSequence(NamedTuple):
    name: str
    frames: list[Frame]
    true_boxes: FloatArray
    """Left, top, width and height in each frame, or zeros for a frame without a label."""


class SequenceResult(NamedTuple):
    mean_iou: float
    centre_error_pixels: float
    frame_ms: float


def load_sequences(directory: Path, prefix: str) -> list[LabelledSequence]:
    """Load the sequences in the subdirectories named `prefix`-NAME."""
    sequences = []
    for path in sorted(directory.glob(f"{prefix}-*")):
        labels_path = next(file for file in path.glob("*.txt") if re.search("_gt|groundtruth", file.name))
        true_boxes = np.array(re.split(r"[\s,]+", labels_path.read_text().strip()), float).reshape(-1, 4)
        if prefix == "otb":
            # OTB's coordinates are 1-based.
            true_boxes[:, :2] -= 1
        first_index = FIRST_FRAME_INDICES.get(path.name, 0)
        captures = VideoFile(next(path.glob("video.*"))).read_captures(MAX_FPS)
        labelled_captures = islice(captures, first_index, first_index + len(true_boxes))
        frames = [Frame(capture.t, capture.image.copy()) for capture in labelled_captures]
        sequences.append(
            LabelledSequence(path.name.removeprefix(f"{prefix}-"), frames, true_boxes[: len(frames)])
        )
    return sequences


def run_tracker(name: str, sequence: LabelledSequence, seed: int) -> SequenceResult:
    """Run the visual tracker `name` once."""
    tracker = create_visual_tracker(name, seed=seed)
    start_s = time.thread_time()
    first_result = tracker.init(sequence.frames[0].image, sequence.true_boxes[0])
    boxes = [first_result.box, *(tracker.update(frame.image).box for frame in sequence.frames[1:])]
    return _score_boxes(_convert_to_edges(np.array(boxes)), sequence.true_boxes, time.thread_time() - start_s)


def run_opencv_mil(sequence: LabelledSequence) -> SequenceResult:
    """Run OpenCV's TrackerMIL once, as a baseline."""
    tracker = cv2.TrackerMIL.create()
    start_s = time.thread_time()
    tracker.init(sequence.frames[0].image, sequence.true_boxes[0].astype(int).tolist())
    boxes = [sequence.true_boxes[0], *(tracker.update(frame.image)[1] for frame in sequence.frames[1:])]
    return _score_boxes(_convert_to_edges(np.array(boxes)), sequence.true_boxes, time.thread_time() - start_s)


def evaluate_tracker(name: str, sequences: list[LabelledSequence]) -> list[SequenceResult]:
    """Return each sequence's mean over SEEDS. It stops early if the first two seeds give the same boxes."""
    runs = []
    for seed in SEEDS:
        runs.append([run_tracker(name, sequence, seed) for sequence in sequences])
        if len(runs) == 2 and all(
            first.mean_iou == second.mean_iou for first, second in zip(*runs, strict=True)
        ):
            break
    return [SequenceResult(*means) for means in np.mean(runs, axis=0)]


def create_otb_table(directory: Path) -> str:
    """Return every visual tracker's mean intersection over union."""
    sequences = load_sequences(directory, "otb")
    rows = []
    for method in list_methods("follower"):
        if method.name != "none":
            results = evaluate_tracker(method.name, sequences)
            published_iou = PUBLISHED_MEAN_IOUS.get(method.name)
            rows.append([f"`{method.name}`", *format_otb_cells(results, published_iou), method.summary])
    baseline_results = [run_opencv_mil(sequence) for sequence in sequences]
    rows.append(["OpenCV's TrackerMIL", *format_otb_cells(baseline_results, None), "Baseline."])
    names = [sequence.name for sequence in sequences]
    return format_table(["Method", *names, "Mean", "Published", "CPU ms", "Description"], rows)


def format_otb_cells(results: list[SequenceResult], published_iou: float | None) -> list[str]:
    """Return the numeric cells of one row of the OTB table."""
    mean = SequenceResult(*np.mean(results, axis=0))
    return [
        *(f"{result.mean_iou:.2f}" for result in results),
        f"{mean.mean_iou:.3f}",
        "" if published_iou is None else f"{published_iou:.3f}",
        f"{mean.frame_ms:.1f}",
    ]


def create_miltrack_table(directory: Path) -> str:
    """Return the boosting trackers' mean centre errors."""
    sequences = load_sequences(directory, "mil")
    errors_by_name = {
        f"`{name}`": [result.centre_error_pixels for result in evaluate_tracker(name, sequences)]
        for name in ("mil", "online-boost")
    }
    errors_by_name["MILTrack, published"] = [PUBLISHED_CENTRE_ERRORS[sequence.name] for sequence in sequences]
    rows = [
        [name, *(f"{error:.1f}" for error in errors), f"{np.mean(errors):.1f}"]
        for name, errors in errors_by_name.items()
    ]
    return format_table(["Method", *(sequence.name for sequence in sequences), "Mean"], rows)


def _convert_to_edges(boxes: FloatArray) -> FloatArray:
    """Convert rows of left, top, width and height to rows of left, top, right and bottom."""
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def _score_boxes(all_edges: FloatArray, true_boxes: FloatArray, cpu_s: float) -> SequenceResult:
    is_labelled = true_boxes[:, 2] > 0
    edges = all_edges[is_labelled]
    true_edges = _convert_to_edges(true_boxes[is_labelled])
    overlap_sizes = np.minimum(edges[:, 2:], true_edges[:, 2:]) - np.maximum(edges[:, :2], true_edges[:, :2])
    intersections = np.maximum(overlap_sizes, 0).prod(axis=1)
    areas = (edges[:, 2:] - edges[:, :2]).prod(axis=1)
    true_areas = true_boxes[is_labelled, 2:].prod(axis=1)
    edge_errors = edges - true_edges
    centre_errors = np.linalg.norm((edge_errors[:, :2] + edge_errors[:, 2:]) / 2, axis=1)
    return SequenceResult(
        mean_iou=float(np.mean(intersections / (areas + true_areas - intersections))),
        centre_error_pixels=float(centre_errors.mean()),
        frame_ms=1000 * cpu_s / len(all_edges),
    )
