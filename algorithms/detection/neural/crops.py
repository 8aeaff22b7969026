"""The input and output tensors of the second stage, for training and inference."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.geometry.resize import resize_image
from transom.algorithms.types import Image, Point

CROP_SIZE_PX = 96
CROP_SIZE_SHOULDERS = 3.4
INPUT_STD_LEVELS = 40
"""The standard deviation to which a crop's contrast is stretched."""
_NOISE_LEVELS = 6
"""Limits the gain of a crop without contrast."""

# Output channels: the logits of what is at the centre of the crop.
OTHER_OBJECT = 0
BESIDE_PERSON = 1
"""Legs, luggage, or the gap between two people."""
PERSON = 2
CLASS_COUNT = 3


def extract_crop(image: Image, centre_px: Point, shoulders_px: float) -> Image:
    """Return the square around `centre_px`, at `CROP_SIZE_PX`. The image's edge pixels are repeated."""
    side_px = max(round(CROP_SIZE_SHOULDERS * shoulders_px), 1)
    square = cv2.getRectSubPix(image, (side_px, side_px), (round(centre_px[0]), round(centre_px[1])))
    return resize_image(square, (CROP_SIZE_PX, CROP_SIZE_PX))


def encode_crop(crop: Image) -> NDArray[np.int8]:
    """Return the BGR `crop` with a mean of zero and a fixed contrast, whatever the light."""
    means, deviations = cv2.meanStdDev(crop)
    gain = INPUT_STD_LEVELS / (math.hypot(*deviations.ravel()) / math.sqrt(3) + _NOISE_LEVELS)
    offset = -gain * float(means.mean())
    return np.asarray(cv2.addWeighted(crop, gain, crop, 0, offset, dtype=cv2.CV_8S), np.int8)
