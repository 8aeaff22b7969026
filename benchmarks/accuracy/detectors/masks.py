"""Foreground F-measure of the background models, on sequences with ground-truth masks."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.detection.background.base import BackgroundOptions, compute_working_size
from transom.algorithms.detection.background.blob_detector import BlobDetector
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.algorithms.types import Frame, Image
from transom.benchmarks.tables import format_table
from transom.hal.camera.recording import MAX_FPS, VideoFile

SEQUENCE_SUBDIRECTORY = "benchmarks/change"
SEQUENCE_FPS = 25
SHOULDER_WIDTH = 0.05
"""The same for every sequence. It gives a working width of 240 pixels."""
FOREGROUND_LABEL = 255
MAX_BACKGROUND_LABEL = 50
"""CDnet labels between these two mean unknown, or outside the region of interest."""


class GroundTruth(NamedTuple):
    """The masks of one frame, packed by `np.packbits`."""

    foreground_bits: Image
    background_bits: Image


class LabelledSequence(NamedTuple):
    name: str
    view: View
    images: list[Image]
    """At the working size."""
    ground_truths: dict[int, GroundTruth]
    """By frame index, for the frames that are evaluated."""


def create_foreground_table(data_directory: Path) -> str:
    names = [
        method.name for method in list_methods("detector") if issubclass(method.options, BackgroundOptions)
    ]
    sequence_names = []
    f_measures: dict[str, list[float]] = {name: [] for name in names}
    for ground_truth_path in sorted((data_directory / SEQUENCE_SUBDIRECTORY).glob("*/truth.mkv")):
        sequence = load_sequence(ground_truth_path.parent)
        sequence_names.append(sequence.name)
        for name in names:
            f_measures[name].append(compute_f_measure(name, sequence))
    rows = [
        [f"`{name}`", *(f"{value:.2f}" for value in values), f"{np.mean(values):.3f}"]
        for name, values in f_measures.items()
    ]
    return format_table(["Detector", *sequence_names, "Mean"], rows)


def read_images(path: Path) -> Iterator[Image]:
    """Yield every frame of a video. Each image is valid until the next one."""
    return (capture.image for capture in VideoFile(path).read_captures(MAX_FPS))


def load_sequence(directory: Path) -> LabelledSequence:
    """Load a directory named DATASET-SEQUENCE."""
    range_path = directory / "temporalROI.txt"
    first_index = int(range_path.read_text().split()[0]) - 1 if range_path.exists() else 0
    ground_truths = {}
    for index, image in islice(enumerate(read_images(directory / "truth.mkv")), first_index, None):
        labels = image[..., 0]
        ground_truths[index] = GroundTruth(
            foreground_bits=np.packbits(labels == FOREGROUND_LABEL),
            background_bits=np.packbits(labels <= MAX_BACKGROUND_LABEL),
        )
    video_path = directory / "video.mp4"
    height, width = next(read_images(video_path)).shape[:2]
    view = View((width, height), SHOULDER_WIDTH)
    working_size = compute_working_size(view)
    images = [Frame(0, image).get_resized(working_size).copy() for image in read_images(video_path)]
    return LabelledSequence(directory.name.partition("-")[2], view, images, ground_truths)


def compute_f_measure(detector_name: str, sequence: LabelledSequence) -> float:
    true_positive_count = 0
    error_count = 0
    for index, mask in enumerate(_generate_masks(detector_name, sequence)):
        if index not in sequence.ground_truths:
            continue
        truth = sequence.ground_truths[index]
        mask_bits = np.packbits(mask)
        error_bits = (mask_bits & truth.background_bits) | (~mask_bits & truth.foreground_bits)
        true_positive_count += int(np.unpackbits(mask_bits & truth.foreground_bits).sum())
        error_count += int(np.unpackbits(error_bits).sum())
    return 2 * true_positive_count / (2 * true_positive_count + error_count)


def _generate_masks(detector_name: str, sequence: LabelledSequence) -> Iterator[Image]:
    """Run the detector as the service does, and yield its masks at the sequence's full size."""
    detector: BlobDetector = choose_method("detector", detector_name).build(
        Setup(sequence.view, max_tracks=1)
    )
    for index, image in enumerate(sequence.images):
        frame = Frame(index / SEQUENCE_FPS, image)
        detector.detect(frame, detector.detect_motion(frame))
        yield cv2.resize(255 * detector.segmenter.mask, sequence.view.size) > 127
        list(detector.update_background(frame, np.empty((0, 2))))
