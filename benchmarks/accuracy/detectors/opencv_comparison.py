"""CPU time of two background models and of their OpenCV counterparts, on full-size frames."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.detection.background.base import ModelFactory, YuvFrame
from transom.algorithms.detection.background.gaussian_mixture import GaussianMixture, GaussianMixtureOptions
from transom.algorithms.detection.background.kernel_density import KernelDensity, KernelDensityOptions
from transom.algorithms.features.colour import convert_to_yuv_planes
from transom.algorithms.types import Image
from transom.benchmarks.accuracy.detectors.masks import SEQUENCE_SUBDIRECTORY, read_images
from transom.benchmarks.tables import format_table

FRAME_COUNT = 300
LEARNING_RATE = 1 / 500
"""OpenCV's default history is 500 frames."""


class Comparison(NamedTuple):
    model_name: str
    create_model: ModelFactory
    baseline_name: str
    create_baseline: Callable[[], cv2.BackgroundSubtractor]


COMPARISONS = (
    Comparison(
        "gaussian-mixture",
        lambda frame: GaussianMixture(GaussianMixtureOptions(), frame),
        "MOG2",
        cv2.createBackgroundSubtractorMOG2,
    ),
    Comparison(
        "kernel-density",
        lambda frame: KernelDensity(KernelDensityOptions(), frame),
        "KNN",
        cv2.createBackgroundSubtractorKNN,
    ),
)


def create_opencv_comparison_table(data_directory: Path) -> str:
    video_paths = sorted((data_directory / SEQUENCE_SUBDIRECTORY).glob("sbi-*/video.mp4"))
    rows = []
    for comparison in COMPARISONS:
        model_ms, baseline_ms = np.mean([_measure_video(comparison, path) for path in video_paths], axis=0)
        rows.append(
            [
                f"`{comparison.model_name}`",
                f"{model_ms:.2f}",
                comparison.baseline_name,
                f"{baseline_ms:.2f}",
                f"{baseline_ms / model_ms:.1f}",
            ]
        )
    return format_table(["Model", "ms per frame", "OpenCV model", "ms per frame", "Speed-up"], rows)


def _measure_video(comparison: Comparison, video_path: Path) -> tuple[float, float]:
    """Return the milliseconds per frame of the model and of the baseline."""
    images = [image.copy() for image in islice(read_images(video_path), FRAME_COUNT)]
    _create_subtractor(comparison.create_model, images[0])(images[0])  # Compiles the kernels.
    model_ms = _measure_frame_ms(_create_subtractor(comparison.create_model, images[0]), images)
    return model_ms, _measure_frame_ms(comparison.create_baseline().apply, images)


def _create_subtractor(create_model: ModelFactory, first_image: Image) -> Callable[[Image], Image]:
    """Return a function that classifies and learns every pixel of an image, without post-processing."""
    model = create_model(YuvFrame(0, convert_to_yuv_planes(first_image)))
    rates = np.full(first_image.shape[:2], LEARNING_RATE, np.float32)
    all_rows = slice(0, None)

    def subtract_background(image: Image) -> Image:
        frame = YuvFrame(0, convert_to_yuv_planes(image))
        mask = model.compute_scores(frame, all_rows) > 1
        model.update(frame, rates, all_rows)
        return mask

    return subtract_background


def _measure_frame_ms(process_image: Callable[[Image], object], images: list[Image]) -> float:
    start_s = time.thread_time()
    for image in images:
        process_image(image)
    return 1000 * (time.thread_time() - start_s) / len(images)
