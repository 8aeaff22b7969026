"""Decodes the output tensor of `centre-net` to people."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.mosaic import Mosaic
from transom.algorithms.detection.neural.preprocessing import HEATMAP, OUTPUT_CHANNEL_COUNT, STRIDE
from transom.algorithms.types import Point

_DUPLICATE_DISTANCE_SHOULDERS = 0.4
_SUPPRESSION_DISTANCE_SHOULDERS = 1.5
_SUPPRESSION = 0.28
"""The largest fraction of a stronger neighbour's confidence that a peak loses, since it may be a bag."""
_STATIC_DISPLACEMENT_SHOULDERS = 0.06
_STATIC_SUPPRESSION = 0.5
"""A static peak loses more, since it may be a seated person's knees or chair."""
_NEIGHBOURHOOD = np.ones((3, 3), np.uint8)


class Peak(NamedTuple):
    """One person, in pixels of the working image."""

    confidence: float
    chest: Point
    displacement: Point
    width: float


def decode_peaks(output_tensor: NDArray[Any], mosaic: Mosaic, min_confidence: float) -> list[Peak]:
    """Return the local maxima of `output_tensor`, (rows, columns, channels), in the mosaic's cells."""
    heatmap = output_tensor[..., HEATMAP].copy()
    min_logit = math.log(min_confidence / (1 - min_confidence))
    is_maximum = heatmap >= np.maximum(cv2.dilate(heatmap, _NEIGHBOURHOOD), min_logit)
    (cell_indices,) = is_maximum.ravel().nonzero()
    cell_outputs = output_tensor.reshape(-1, OUTPUT_CHANNEL_COUNT).take(cell_indices, 0).tolist()
    peaks = []
    for outputs, cell_index in zip(cell_outputs, cell_indices.tolist(), strict=True):
        logit, offset_x, offset_y, displacement_x, displacement_y, log_width = outputs
        row, column = divmod(cell_index, heatmap.shape[1])
        cell_x = (column + 0.5) * STRIDE
        cell_y = (row + 0.5) * STRIDE
        patch_offset = mosaic.find_offset(cell_x, cell_y)
        if patch_offset is None:
            continue
        neck_x = patch_offset[0] + cell_x
        neck_y = patch_offset[1] + cell_y
        peak = Peak(
            confidence=1 / (1 + math.exp(-logit)),
            chest=(neck_x + offset_x * STRIDE, neck_y + offset_y * STRIDE),
            displacement=(displacement_x * STRIDE, displacement_y * STRIDE),
            width=math.exp(log_width) * STRIDE,
        )
        peaks.append(peak)
    return peaks


def suppress_peaks(peaks: Iterable[Peak], min_confidence: float) -> list[Peak]:
    """Apply soft non-maximum suppression, and return the peaks above `min_confidence`, strongest first."""
    kept_peaks: list[Peak] = []
    for peak in sorted(peaks, reverse=True):
        confidence = _suppress_peak(peak, kept_peaks)
        if confidence > min_confidence:
            kept_peaks.append(Peak(confidence, peak.chest, peak.displacement, peak.width))
    return kept_peaks


def _suppress_peak(peak: Peak, stronger_peaks: list[Peak]) -> float:
    """Return the confidence of `peak` after soft non-maximum suppression."""
    is_static = math.hypot(*peak.displacement) < _STATIC_DISPLACEMENT_SHOULDERS * peak.width
    suppression = _STATIC_SUPPRESSION if is_static else _SUPPRESSION
    confidence = peak.confidence
    for other in stronger_peaks:
        distance_shoulders = math.dist(peak.chest, other.chest) / max(peak.width, other.width)
        if distance_shoulders < _SUPPRESSION_DISTANCE_SHOULDERS:
            ramp_shoulders = _SUPPRESSION_DISTANCE_SHOULDERS - _DUPLICATE_DISTANCE_SHOULDERS
            proximity = (_SUPPRESSION_DISTANCE_SHOULDERS - distance_shoulders) / ramp_shoulders
            confidence -= 1 if proximity > 1 else suppression * other.confidence * proximity
    return confidence
