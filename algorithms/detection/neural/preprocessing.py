"""The input and output tensors of `centre-net`, for training and inference."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.types import Image

INPUT_CHANNEL_COUNT = 8
STRIDE = 4
"""Input pixels for each output cell, along each axis."""
ALIGNMENT = 16
"""The input's width and height are multiples of this."""

# Output channels.
HEATMAP = 0
"""Logit that a neck is in the cell."""
OFFSET = slice(1, 3)
"""From the cell's centre to the chest, in cells."""
DISPLACEMENT = slice(3, 5)
"""Of the chest since the previous image, in cells."""
LOG_WIDTH = 5
"""Logarithm of the shoulder width in cells."""
OUTPUT_CHANNEL_COUNT = 6

PADDING_LEVEL = 128
"""The grey level that encodes as zero."""
_MIN_SHOULDERS_PX = 9
_MAX_SHOULDERS_PX = 24

# The tables expand dark tones and small differences, the only signal of a dark coat on a dark floor.
_SIGNED_LEVELS = np.arange(256) - PADDING_LEVEL
_TONE_TABLE = np.round(127 * (np.sqrt(1 + _SIGNED_LEVELS / PADDING_LEVEL) - 1)).astype(np.int8)
_DIFFERENCE_TABLE = np.round(38 * np.sign(_SIGNED_LEVELS) * np.log1p(abs(_SIGNED_LEVELS) / 5)).astype(np.int8)
_DISTANCE_TABLE = np.round(np.minimum(38 * np.log1p(np.arange(256) / 5), 127)).astype(np.int8)
# OpenCV computes three equal channel sums five times as fast as one.
_CHANNEL_SUM = np.full((3, 3), 0.4, np.float32)


def encode_scale(shoulders_px: ArrayLike) -> NDArray[np.int8]:
    """Encode the expected shoulder width at each pixel, clipped to the range of the training data."""
    return np.asarray(np.round(4 * np.clip(shoulders_px, _MIN_SHOULDERS_PX, _MAX_SHOULDERS_PX)), np.int8)


def encode_input(layers: Image, scale: NDArray[np.int8]) -> NDArray[np.int8]:
    """Return the input tensor, (height, width, INPUT_CHANNEL_COUNT).

    The channels are blue, green and red; the colour distances of the current and the previous image from
    the background; the brightness differences from the background and from the previous image; and `scale`.
    A pixel with `PADDING_LEVEL` in all layers and a zero scale encodes as zeros.

    Args:
        layers: (3, height, width, 3): the current image, the background and the previous image.
        scale: (height, width), from `encode_scale`.
    """
    height, width = scale.shape
    # Inputs are small, so call overhead and allocation dominate: each call serves several layers, and
    # writes over its source. The tests compare this with a plain version.
    stacked = layers.reshape(-1, width, 3)
    greys = cv2.cvtColor(stacked, cv2.COLOR_BGR2GRAY)
    for reference in (greys[height:-height], greys[-height:]):
        cv2.addWeighted(greys[:height], 1, reference, -1, PADDING_LEVEL, reference)
    differences = cv2.LUT(greys[height:], _DIFFERENCE_TABLE, greys[height:].view(np.int8))
    channel_distances = cv2.absdiff(stacked[:-height], stacked[height:])
    sums = cv2.extractChannel(cv2.transform(channel_distances, _CHANNEL_SUM, channel_distances), 0)
    distances = cv2.LUT(sums, _DISTANCE_TABLE, sums.view(np.int8))
    tones = cv2.LUT(layers[0], _TONE_TABLE, channel_distances[:height].view(np.int8))
    # OpenCV has a fast merge for up to four planes, so the eight are merged as two int32 planes.
    first_half = cv2.merge([*cv2.split(tones), distances[:height]])
    second_half = cv2.merge([distances[height:], differences[:height], differences[height:], scale])
    return cv2.merge([first_half.view(np.int32), second_half.view(np.int32)]).view(np.int8)
