"""Recovers the background behind the objects that move through a model's first frames."""

from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.features.colour import Planes, compute_squared_norms, convert_to_yuv_planes
from transom.algorithms.types import BoolArray, FloatArray, Image

SNAPSHOT_INTERVAL_S = 0.3
CORRECTION_SNAPSHOT_COUNTS = (5, 9, 15)
"""The background is corrected when this many snapshots have been taken."""
MATCH_DISTANCE_LEVELS = 14
MIN_MATCH_FRACTION = 0.5
"""The median is a background colour only if more than this fraction of the snapshots matches it."""
OPENING_KERNEL = np.ones((3, 3), np.uint8)
DILATION_KERNEL = np.ones((5, 5), np.uint8)


class Correction(NamedTuple):
    median: Planes
    is_wrong: BoolArray
    """(height, width): where `median` should replace the background."""


class InitialMedian:
    """The temporal median of a model's first seconds."""

    def __init__(self, t: float, first_image: Image) -> None:
        self._snapshots = np.repeat(first_image[None], CORRECTION_SNAPSHOT_COUNTS[-1], axis=0)
        self._snapshot_count = 1
        self._last_snapshot_t = t

    def add_image(self, t: float, image: Image, gains: FloatArray) -> bool:
        """Store `image` times its BGR `gains` if a snapshot is due. Return whether a correction is due."""
        if self._snapshot_count == len(self._snapshots) or t - self._last_snapshot_t < SNAPSHOT_INTERVAL_S:
            return False
        self._snapshots[self._snapshot_count] = cv2.transform(image, np.diag(gains))
        self._snapshot_count += 1
        self._last_snapshot_t = t
        return self._snapshot_count in CORRECTION_SNAPSHOT_COUNTS

    def compute_correction(self, background: Planes, rows: slice) -> Correction:
        """Return the correction of one band of `background`."""
        snapshots = self._snapshots[: self._snapshot_count, rows]
        middle_index = len(snapshots) // 2
        median = convert_to_yuv_planes(np.partition(snapshots, middle_index, axis=0)[middle_index])
        match_counts = sum(_match_colours(convert_to_yuv_planes(image), median) for image in snapshots)
        is_wrong = ~_match_colours(background[rows], median)
        is_wrong &= match_counts > MIN_MATCH_FRACTION * len(snapshots)
        wrong_mask = cv2.morphologyEx(is_wrong.view(np.uint8), cv2.MORPH_OPEN, OPENING_KERNEL)
        return Correction(median, cv2.dilate(wrong_mask, DILATION_KERNEL).view(np.bool_))


def _match_colours(planes: Planes, reference: Planes) -> BoolArray:
    return compute_squared_norms(planes - reference) < MATCH_DISTANCE_LEVELS**2
