"""The detector that wraps any background model."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

import cv2
import numpy as np

from transom.algorithms.detection.background.base import (
    BackgroundModel,
    BackgroundOptions,
    ModelFactory,
    YuvFrame,
    compute_working_size,
)
from transom.algorithms.detection.background.blobs import BlobAnalyser
from transom.algorithms.detection.background.segmenter import Segmenter
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import Detector
from transom.algorithms.registry import Method, Setup
from transom.algorithms.types import EMPTY_DETECTIONS, CellMask, Detections, FloatArray, Frame

MAX_FOREGROUND_FRACTION = 0.75
MAX_EXPOSURE_GAIN = 1.6
RESET_DELAY_S = 0.6
"""The model is reset when `MAX_FOREGROUND_FRACTION` or `MAX_EXPOSURE_GAIN` is exceeded for this long."""
COMMON_BYTES_PER_PIXEL = 185
"""Peak memory outside the model."""

OptionsT = TypeVar("OptionsT", bound=BackgroundOptions)


class BlobDetector:
    """A `Detector` that segments the foreground and splits its blobs into people."""

    def __init__(self, create_model: ModelFactory, options: BackgroundOptions, view: View) -> None:
        self._create_model = create_model
        self._options = options
        self._view = view
        self._size = compute_working_size(view)
        self._blob_analyser = BlobAnalyser(view)
        self._is_exposure_stable = True
        self._last_stable_t = 0.0
        self._needs_reset = True
        self.segmenter = self._compile_kernels()

    def detect_motion(self, frame: Frame) -> CellMask:
        """Prepare `frame` and request every cell, because the model has no cheaper motion test."""
        image = frame.get_resized(self._size)
        if self._needs_reset:
            del self.segmenter  # Free the old model before the new one is allocated.
            self.segmenter = Segmenter(self._create_model, self._options, frame.t, image)
            self._needs_reset = False
            self._last_stable_t = frame.t
        gain = self.segmenter.set_frame(frame.t, image)
        self._is_exposure_stable = 1 / MAX_EXPOSURE_GAIN < gain < MAX_EXPOSURE_GAIN
        return self._view.create_full_cell_mask()

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        requested_mask = cv2.resize(cells.view(np.uint8), self._size, interpolation=cv2.INTER_NEAREST)
        _, top, _, height = cv2.boundingRect(requested_mask)
        foreground_mask = self.segmenter.compute_mask(slice(top, top + max(height, 1))) & requested_mask
        max_foreground_area = MAX_FOREGROUND_FRACTION * cv2.countNonZero(requested_mask)
        if cv2.countNonZero(foreground_mask) > max_foreground_area or not self._is_exposure_stable:
            self._needs_reset = frame.t - self._last_stable_t > RESET_DELAY_S
            return EMPTY_DETECTIONS
        self._last_stable_t = frame.t
        return self._blob_analyser.find_people(foreground_mask)

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        """Update the model. `occupied` is unused, because the foreground mask locates people more exactly."""
        return self.segmenter.update_background()

    def _compile_kernels(self) -> Segmenter:
        """Run every step on a blank image, and return the segmenter that ran them."""
        width, height = self._size
        blank_image = np.zeros((height, width, 3), np.uint8)
        segmenter = Segmenter(self._create_model, self._options, 0.0, blank_image)
        segmenter.set_frame(1.0, blank_image)
        segmenter.compute_mask(slice(None))
        list(segmenter.update_background())
        return segmenter


def create_background_method(
    *,
    name: str,
    summary: str,
    source: str,
    options_class: type[OptionsT],
    model_class: Callable[[OptionsT, YuvFrame], BackgroundModel],
    bytes_per_pixel: Callable[[OptionsT], float],
) -> Method[OptionsT, Detector]:
    """Create the registry entry of a model. `bytes_per_pixel` gives its peak memory at the working size."""

    def estimate_memory_mb(options: OptionsT, setup: Setup) -> float:
        pixel_count = math.prod(compute_working_size(setup.view))
        return pixel_count * (COMMON_BYTES_PER_PIXEL + bytes_per_pixel(options)) / 2**20

    def build_detector(options: OptionsT, setup: Setup) -> Detector:
        return BlobDetector(partial(model_class, options), options, setup.view)

    return Method(
        name, "detector", summary, source, options_class, build_detector, estimate_memory_mb, uses_numba=True
    )
