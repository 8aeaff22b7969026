"""Intrinsic images: each frame is the product of a static background and a foreground.

The background's log gradients are the temporal medians of the frames' log gradients. The foreground is
integrated from the residual gradients.
"""

import math
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    SHOULDER_WIDTH_PIXELS,
    BackgroundModel,
    BackgroundOptions,
    YuvFrame,
)
from transom.algorithms.detection.background.blob_detector import create_background_method
from transom.algorithms.detection.background.frame_history import FrameHistory
from transom.algorithms.features.colour import YUV_TO_BGR, Planes, compute_squared_norms
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method
from transom.algorithms.types import Plane

LOG_OFFSET_LEVELS = np.float32(24)
"""Added before the logarithm, because the ratios of dark pixels are dominated by noise."""
MIN_LOG_GRADIENT = 0.045
"""Illumination varies smoothly, so smaller residual gradients are set to zero."""
DECAY_LENGTH_PIXELS = 0.6 * SHOULDER_WIDTH_PIXELS
"""An edge's effect decays over this distance. Otherwise one open contour would affect the whole image."""
_YUV_TO_BGR = YUV_TO_BGR.astype(np.float32)


class IntrinsicImagesOptions(BackgroundOptions, frozen=True):
    contrast: Annotated[
        float, Meta(ge=0.02, le=1, description="Foreground threshold, as a fraction of the brightness.")
    ] = 0.14
    frames: Annotated[int, Meta(ge=3, le=31, description="Number of frames in the temporal median.")] = 5


class IntrinsicImages(BackgroundModel):
    def __init__(self, options: IntrinsicImagesOptions, first_frame: YuvFrame) -> None:
        self._threshold_contrast = options.contrast
        self._history = FrameHistory(first_frame.planes, options.frames)
        self._background_gradients = _compute_log_gradients(first_frame.planes)
        height, width = first_frame.luma.shape
        self._is_row_stale = np.zeros(height, np.bool_)
        self._inverse_filter = _create_inverse_filter(height, width)

    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        residuals = _compute_log_gradients(frame.planes) - self._background_gradients
        residuals *= (compute_squared_norms(residuals) > 3 * MIN_LOG_GRADIENT**2)[:, :, None]
        squared_sums = np.zeros(frame.luma.shape, np.float32)
        for channel in range(3):
            squared_sums += self._integrate_gradients(residuals[0, :, channel], residuals[1, :, channel]) ** 2
        scores: Plane = np.sqrt(squared_sums[rows] / 3) / self._threshold_contrast
        return scores

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:
        self._is_row_stale |= self._history.add_band(frame.planes, rates, rows)
        if self._is_row_stale[rows].any() or rates.max() >= 1:
            # The vertical gradient of the band's last row needs the next row.
            padded_rows = slice(rows.start, rows.stop + 1)
            gradients = [_compute_log_gradients(planes[padded_rows]) for planes in self._history.snapshots]
            medians = np.sort(gradients, axis=0)[len(gradients) // 2]
            self._background_gradients[:, rows] = medians[:, : len(rates)]
            self._is_row_stale[rows] = False

    def _integrate_gradients(self, gradient_y: Plane, gradient_x: Plane) -> Plane:
        """Return the image with these gradients, by solving the screened Poisson equation with the DFT."""
        height, width = gradient_y.shape
        sources = np.zeros(self._inverse_filter.shape[:2], np.float32)
        sources[:height, :width] = -gradient_y - gradient_x
        sources[1 : height + 1, :width] += gradient_y
        sources[:height, 1 : width + 1] += gradient_x
        spectrum = cv2.dft(sources, flags=cv2.DFT_COMPLEX_OUTPUT) * self._inverse_filter
        padded_image: Plane = cv2.idft(spectrum, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        return padded_image[:height, :width]


def _create_inverse_filter(height: int, width: int) -> NDArray[Any]:
    """Return the (padded height, padded width, 1) frequency response of the screened Poisson solver."""
    eigenvalues = _compute_laplacian_eigenvalues(height)[:, None] + _compute_laplacian_eigenvalues(width)
    response: NDArray[Any] = (1 / (eigenvalues + DECAY_LENGTH_PIXELS**-2)).astype(np.float32)
    return response[..., None]


def _compute_laplacian_eigenvalues(length: int) -> NDArray[Any]:
    """Return those of the periodic 1-D Laplacian, for `length` padded against wraparound."""
    padded_length = cv2.getOptimalDFTSize(length + SHOULDER_WIDTH_PIXELS)
    eigenvalues: NDArray[Any] = 2 - 2 * np.cos(np.arange(padded_length) * math.tau / padded_length)
    return eigenvalues


def _compute_log_gradients(planes: Planes) -> NDArray[Any]:
    """Return the (2, height, channels, width) forward differences of log BGR, along y and then x."""
    logarithms = np.log(np.maximum(_YUV_TO_BGR @ planes, 0) + LOG_OFFSET_LEVELS)
    gradients = np.zeros((2, *logarithms.shape), np.float32)
    gradients[0, :-1] = np.diff(logarithms, axis=0)
    gradients[1, ..., :-1] = np.diff(logarithms, axis=2)
    return gradients


METHOD: Method[IntrinsicImagesOptions, Detector] = create_background_method(
    name="intrinsic-images",
    summary="Separates scene and illumination by their gradients. Tolerates sudden, uneven lighting.",
    source="Porikli 2005; Porikli and Yilmaz, section 2.1.4",
    options_class=IntrinsicImagesOptions,
    model_class=IntrinsicImages,
    bytes_per_pixel=lambda options: 40 + 36 * options.frames,
)
