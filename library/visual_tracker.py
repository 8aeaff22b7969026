"""Single-target tracking with the visual trackers that the appliance uses as `tracker.follower`."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from transom.algorithms.geometry.affine import Box, Size
from transom.algorithms.geometry.view import View
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.registry import MethodChoice, Setup
from transom.algorithms.tracking.visual import base
from transom.algorithms.types import Frame
from transom.library.arrays import convert_image, convert_numbers, get_image_size
from transom.library.options import choose_validated_method

MOMENTUM = 0.3
"""Fraction of the previous displacement that is predicted for the next frame."""


@dataclass(frozen=True, eq=False)
class VisualTrackerResult:
    """The target in one frame.

    Attributes:
        box: Left, top, width and height, in pixels.
        confidence: From 0 to 1. Below 0.35 the target counts as occluded, and the model is not updated.
        contours: The outline of each of the target's regions, largest first, as (n, 2) arrays of x and y
            in pixels. Empty for a method that estimates no contour.
    """

    box: tuple[float, float, float, float]
    confidence: float
    contours: tuple[NDArray[np.float32], ...]

    @property
    def contour(self) -> NDArray[np.float32] | None:
        """The largest of `contours`, or None if there is none."""
        return self.contours[0] if self.contours else None


class VisualTracker:
    """Tracks one target by its appearance. `create_visual_tracker` returns it."""

    def __init__(self, tracker: base.VisualTracker) -> None:
        self._tracker = tracker
        self._size: Size | None = None
        self._displacement = np.zeros(2)

    def init(self, image: NDArray[np.uint8], box: ArrayLike) -> VisualTrackerResult:
        """Start tracking the target in `box`, and discard any previous target.

        Args:
            image: The first frame, BGR or grey.
            box: Left, top, width and height, in pixels. Its centre must be inside the image.

        Returns:
            `box` with a confidence of 1, and the initial contours.

        Raises:
            TypeError: `image` is not a uint8 array, or `box` does not contain numbers.
            ValueError: The shape of `image` is invalid, or `box` does not fit it.
        """
        pixels = convert_image(image)
        size = get_image_size(pixels)
        self._tracker.initialize_target(Frame(0, pixels), _convert_box(box, size))
        self._size = size
        self._displacement = np.zeros(2)
        return self._create_result(confidence=1.0)

    def update(self, image: NDArray[np.uint8]) -> VisualTrackerResult:
        """Locate the target in the next frame.

        Raises:
            TypeError: `image` is not a uint8 array.
            ValueError: `image` differs in size from the first frame, or `init` has not been called.
        """
        pixels = convert_image(image, self._size)
        if self._size is None:
            raise ValueError("update was called before init; call init(image, box) with the first frame")
        previous_centre = self._tracker.state[base.CENTRE].copy()
        confidence = self._tracker.update(Frame(0, pixels), MOMENTUM * self._displacement)
        self._displacement = self._tracker.state[base.CENTRE] - previous_centre
        return self._create_result(confidence)

    def _create_result(self, confidence: float) -> VisualTrackerResult:
        x, y, width, height = self._tracker.box
        contours = [contour.astype(np.float32, order="C") for contour in self._tracker.compute_contours()]
        contours.sort(key=cv2.contourArea, reverse=True)
        return VisualTrackerResult(
            (x - width / 2, y - height / 2, width, height), float(confidence), tuple(contours)
        )


def list_visual_trackers() -> list[str]:
    """Return the method names that `create_visual_tracker` accepts, sorted."""
    return sorted(METHOD_MODULES["follower"].keys() - {"none"})


def create_visual_tracker(name: str, **options: object) -> VisualTracker:
    """Return a visual tracker without a target.

    Args:
        name: One of `list_visual_trackers()`.
        **options: The method's options in docs/reference.md, except `pool`.

    Raises:
        TypeError: The method has no such option.
        ValueError: `name` is unknown, or a value is outside its limits.
    """
    choice = choose_validated_method("follower", name, list_visual_trackers(), options, {"pool"})
    return VisualTracker(build_tracker(choice))


def build_tracker(choice: MethodChoice) -> base.VisualTracker:
    """Return one tracker of a `follower` method, with its kernels compiled."""
    # The view affects only the pool, which is discarded.
    pool = choice.build(Setup(View((64, 64), 0.1), max_tracks=1))
    tracker: base.VisualTracker = pool.create_tracker()
    return tracker


def _convert_box(box: ArrayLike, image_size: Size) -> Box:
    values = convert_numbers("box", box)
    if values.shape != (4,):
        raise ValueError(f"box must be (left, top, width, height), got an array of shape {values.shape}")
    left, top, width, height = values.tolist()
    image_width, image_height = image_size
    max_side = image_width + image_height
    if min(width, height) < base.MIN_BOX_SIDE_PIXELS or max(width, height) > max_side:
        raise ValueError(
            f"box width and height must be between {base.MIN_BOX_SIDE_PIXELS} and {max_side} pixels "
            f"for a {image_width}x{image_height} image, got {width:g}x{height:g}"
        )
    x = left + width / 2
    y = top + height / 2
    if not (0 <= x <= image_width and 0 <= y <= image_height):
        raise ValueError(
            f"box centre must be inside the {image_width}x{image_height} image, got ({x:g}, {y:g})"
        )
    return Box(x, y, width, height)
