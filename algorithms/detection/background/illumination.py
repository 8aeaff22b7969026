"""Exposure compensation and shadow suppression."""

import numpy as np

from transom.algorithms.features.colour import YUV_TO_BGR, Planes
from transom.algorithms.jit import kernel
from transom.algorithms.types import FloatArray, Image, Plane

SAMPLES_PER_ROW = 20
MIN_SAMPLE_LEVEL = 8
MIN_SHADOW_LUMA_RATIO = np.float32(0.62)
MAX_SHADOW_LUMA_RATIO = np.float32(1.04)
"""Above 1, to include pixels that a shadow has just left."""
MAX_SHADOW_CHROMA_ERROR = np.float32(0.045)
"""As a fraction of the background's luma."""
MAX_SHADOW_SCORE = np.float32(0.7)
"""Below the foreground threshold, but high enough that smoothing does not split grey clothing."""


def estimate_gains(image: Image, background: Planes) -> FloatArray:
    """Return the (3,) BGR gains that undo a global change of exposure, illumination or white balance."""
    stride = image.shape[1] // SAMPLES_PER_ROW + 1
    background_samples = background[::stride, :, ::stride].transpose(0, 2, 1).reshape(-1, 3) @ YUV_TO_BGR.T
    image_samples = image[::stride, ::stride].reshape(-1, 3)
    ratios = np.maximum(background_samples, MIN_SAMPLE_LEVEL) / np.maximum(image_samples, MIN_SAMPLE_LEVEL)
    median_index = len(ratios) // 2
    medians: FloatArray = np.partition(ratios, median_index, axis=0)[median_index]
    return medians


@kernel
def suppress_shadows(scores: Plane, planes: Planes, background: Planes) -> None:
    """Clamp `scores`, in place, where the colour is a darker version of the background's."""
    one = np.float32(1)
    for y in range(len(scores)):
        for x in range(scores.shape[1]):
            luma_ratio = planes[y, 0, x] / (background[y, 0, x] + one)
            blue_error = planes[y, 1, x] - luma_ratio * background[y, 1, x]
            red_error = planes[y, 2, x] - luma_ratio * background[y, 2, x]
            max_error = MAX_SHADOW_CHROMA_ERROR * background[y, 0, x]
            has_shadow_luma = (luma_ratio > MIN_SHADOW_LUMA_RATIO) & (luma_ratio < MAX_SHADOW_LUMA_RATIO)
            has_same_chroma = blue_error * blue_error + red_error * red_error < max_error * max_error
            is_shadow = has_shadow_luma & has_same_chroma
            scores[y, x] = min(scores[y, x], MAX_SHADOW_SCORE) if is_shadow else scores[y, x]
