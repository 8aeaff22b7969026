"""The interface, common options and working resolution of the background models."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from msgspec import Meta

from transom.algorithms.features.colour import Planes
from transom.algorithms.features.flow import MIN_IMAGE_SIDE
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Options
from transom.algorithms.types import Image, Plane

SHOULDER_WIDTH_PIXELS = 12
"""Images are resized so that a shoulder width is about this long."""
MIN_WORKING_WIDTH_PIXELS = 64
MAX_WORKING_WIDTH_PIXELS = 480
MIN_ELAPSED_S = 1e-3
BLACK_NOISE_VARIANCE = np.float32(5)
"""Sensor noise at luma 0, in squared grey levels."""
NOISE_VARIANCE_PER_LEVEL = np.float32(0.12)

ColourThreshold = Annotated[
    float, Meta(ge=1, le=255, description="Colour difference above which a pixel differs, in grey levels.")
]
DeviationThreshold = Annotated[
    float, Meta(ge=1, le=20, description="Foreground threshold, in standard deviations from the background.")
]


class BackgroundOptions(Options, frozen=True):
    memory_s: Annotated[
        float, Meta(ge=1, le=3600, description="Time constant of the background update, in seconds.")
    ] = 20.0
    shadows: Annotated[bool, Meta(description="Exclude shadows from the foreground.")] = True


class YuvFrame(NamedTuple):
    """A frame at the working size, compensated to the background's exposure. A model may retain it."""

    t: float
    planes: Planes

    @property
    def luma(self) -> Plane:
        return self.planes[:, 0]

    def compute_elapsed_s(self, previous_t: float) -> float:
        """Return the time since `previous_t`, at least `MIN_ELAPSED_S` so that it is a valid divisor."""
        return max(self.t - previous_t, MIN_ELAPSED_S)

    def to_grey(self) -> Image:
        """Return the luma as a new uint8 image."""
        return cv2.convertScaleAbs(self.luma)


class BackgroundModel(ABC):
    """Scores pixels as foreground. A model is constructed from its options and a first frame."""

    @abstractmethod
    def compute_scores(self, frame: YuvFrame, rows: slice) -> Plane:
        """Return the foreground score of each pixel in `rows`: 0 for a perfect match, over 1 if foreground.

        Call it at most once for each frame, because models of motion advance their state here.
        """

    def update(self, frame: YuvFrame, rates: Plane, rows: slice) -> None:  # noqa: B027
        """Update the background in one band of rows. Models of motion have no background, and ignore this.

        Args:
            frame: The whole frame. Its bands arrive from the top down, possibly during later frames.
            rates: The learning rate of each pixel in the band, from 0 to 1. A rate of 1 replaces the history.
            rows: The band.
        """


ModelFactory = Callable[[YuvFrame], BackgroundModel]
"""Creates a model whose initial background is the given frame."""


def compute_working_size(view: View) -> tuple[int, int]:
    """Return the width and height, in pixels, at which the frames of `view` are processed."""
    width = round(SHOULDER_WIDTH_PIXELS / view.centre_shoulder_width)
    width = min(max(width, MIN_WORKING_WIDTH_PIXELS), MAX_WORKING_WIDTH_PIXELS)
    width = max(width, math.ceil(MIN_IMAGE_SIDE / view.aspect))
    return width, round(width * view.aspect)


def compute_noise_variance(luma: Plane) -> Plane:
    """Return the sensor noise variance at each `luma`, which is the lower bound of every model's variance."""
    return BLACK_NOISE_VARIANCE + NOISE_VARIANCE_PER_LEVEL * luma
