"""Estimates the apparent shoulder width without a prior, by running the detector at several scales."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import RateLimitedDetector
from transom.algorithms.registry import choose_method
from transom.algorithms.types import DEFAULT_BIRTH_SCORE, Detections, Frame, Image, Point
from transom.appliance.pipeline.factory import create_setup
from transom.tools.commissioning.frame_buffer import FrameBuffer

MEASURING_DETECTOR = "centre-net"
"""The only detector that measures shoulder widths. The others assume the configured one."""
CANDIDATE_SHOULDER_WIDTHS = np.geomspace(0.016, 0.4, 9).tolist()
MAX_SCALE_RATIO = 1.5
"""A measured width is accepted within this factor of the width that the detector was configured with."""
SAMPLED_FRAME_COUNT = 60
MEASURED_FRAME_COUNT = 20
BACKGROUND_FRAME_COUNT = 15
MOTION_THRESHOLD_LEVELS = 20


class WidthMeasurement(NamedTuple):
    position: Point
    shoulder_width: float
    """In image widths."""
    weight: float


def extract_measurements(detections: Detections) -> list[WidthMeasurement]:
    """Return a measurement for each detection over the birth score, weighted by its excess score."""
    rows = zip(detections.points.tolist(), detections.boxes.tolist(), detections.scores.tolist(), strict=True)
    return [
        WidthMeasurement((x, y), right - left, score - DEFAULT_BIRTH_SCORE)
        for (x, y), (left, _, right, _), score in rows
        if score > DEFAULT_BIRTH_SCORE
    ]


def compute_median_width(measurements: Iterable[WidthMeasurement]) -> float:
    """Return the weighted median shoulder width. `measurements` must not be empty."""
    ordered = sorted(measurements, key=lambda measurement: measurement.shoulder_width)
    cumulative_weights = np.cumsum([measurement.weight for measurement in ordered])
    median_index = int(np.searchsorted(cumulative_weights, cumulative_weights[-1] / 2))
    return ordered[median_index].shoulder_width


def estimate_shoulder_width(frames: FrameBuffer) -> float | None:
    """Return a coarse estimate in image widths, or None if nobody is detected."""
    frame_count = len(frames.timestamps)
    if frame_count < 2:
        return None
    sampled_indices = np.unique(np.linspace(1, frame_count - 1, SAMPLED_FRAME_COUNT).astype(int)).tolist()
    background = _compute_median_background(frames, sampled_indices)
    sampled_indices.sort(key=lambda index: -_count_moving_pixels(frames, index))
    measurements = []
    for candidate_width in CANDIDATE_SHOULDER_WIDTHS:
        measurements += _measure_at_scale(
            frames, background, sampled_indices[:MEASURED_FRAME_COUNT], candidate_width
        )
    return compute_median_width(measurements) if measurements else None


def _compute_median_background(frames: FrameBuffer, indices: Sequence[int]) -> Image:
    stride = max(len(indices) // BACKGROUND_FRAME_COUNT, 1)
    images = [frames.decode_image(index) for index in indices[::stride]]
    background: Image = np.sort(images, axis=0)[len(images) // 2]
    return background


def _count_moving_pixels(frames: FrameBuffer, index: int) -> int:
    difference = cv2.absdiff(frames.decode_image(index - 1), frames.decode_image(index))
    return int(np.count_nonzero(difference > MOTION_THRESHOLD_LEVELS))


def _measure_at_scale(
    frames: FrameBuffer, background: Image, indices: Sequence[int], candidate_width: float
) -> list[WidthMeasurement]:
    setup = create_setup(View(frames.size, candidate_width), max_tracks=1)
    detector: RateLimitedDetector = choose_method("detector", MEASURING_DETECTOR).build(setup)
    detector.detect_motion(Frame(0, background))
    measurements = []
    for pass_number, index in enumerate(indices, 1):
        # The indices are not in order, but the detector needs increasing timestamps.
        time_offset_s = pass_number * (frames.timestamps[-1] + 1)
        measurements += _measure_frame_pair(detector, frames, index - 1, time_offset_s)
    # At too small a scale, one person is detected as several, so larger widths get more weight.
    return [
        measurement._replace(weight=measurement.weight * measurement.shoulder_width**0.5)
        for measurement in measurements
        if 1 / MAX_SCALE_RATIO < measurement.shoulder_width / candidate_width < MAX_SCALE_RATIO
    ]


def _measure_frame_pair(
    detector: RateLimitedDetector, frames: FrameBuffer, reference_index: int, time_offset_s: float
) -> list[WidthMeasurement]:
    """Detect people in the first frame that is more than the detector's interval after the reference."""
    reference_t = frames.timestamps[reference_index]
    index = bisect_right(frames.timestamps, reference_t + detector.min_interval_s)
    detector.detect_motion(Frame(time_offset_s + reference_t, frames.decode_image(reference_index)))
    if index == len(frames.timestamps):
        return []
    frame = Frame(time_offset_s + frames.timestamps[index], frames.decode_image(index))
    moving_cells = detector.detect_motion(frame)
    if moving_cells is None or not moving_cells.any():
        return []
    dilated_cells = cv2.dilate(moving_cells.view(np.uint8), np.ones((3, 3), np.uint8))
    return extract_measurements(detector.detect(frame, dilated_cells.view(np.bool_)))
