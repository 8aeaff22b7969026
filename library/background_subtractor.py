"""Foreground masks from the background models that the appliance uses as detectors."""

from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from transom.algorithms.detection.background.base import (
    MAX_WORKING_WIDTH_PIXELS,
    MIN_WORKING_WIDTH_PIXELS,
    SHOULDER_WIDTH_PIXELS,
)
from transom.algorithms.detection.background.blob_detector import BlobDetector
from transom.algorithms.geometry.affine import Size
from transom.algorithms.geometry.view import View
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.registry import MethodChoice, Setup
from transom.algorithms.types import EMPTY_DETECTIONS, Frame
from transom.library.arrays import convert_image, get_image_size
from transom.library.options import FrameRate, choose_validated_method, convert_argument

FOREGROUND = 255
WorkingWidth = Annotated[int, Meta(ge=MIN_WORKING_WIDTH_PIXELS, le=MAX_WORKING_WIDTH_PIXELS)]


class BackgroundSubtractor:
    """Segments the frames of one fixed camera. `create_background_subtractor` returns it."""

    def __init__(self, choice: MethodChoice, fps: float, working_width: int) -> None:
        self._choice = choice
        self._fps = fps
        self._shoulder_width = SHOULDER_WIDTH_PIXELS / working_width
        self._size: Size | None = None
        self._detector: BlobDetector | None = None
        self._frame_count = 0

    def apply(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Return the foreground mask of the next frame, and update the background.

        The mask is a new array of shape (height, width), with 255 for foreground and 0 for background.
        The first frame is the initial background, so its mask is empty.

        Raises:
            TypeError: `image` is not a uint8 array.
            ValueError: `image` is neither BGR nor grey, or differs in size from the first frame.
        """
        frame = Frame(self._frame_count / self._fps, convert_image(image, self._size))
        size = get_image_size(frame.image)
        if self._detector is None:
            self._detector = self._choice.build(Setup(View(size, self._shoulder_width), max_tracks=1))
            self._size = size
        self._frame_count += 1
        self._detector.detect(frame, self._detector.detect_motion(frame))
        for _ in self._detector.update_background(frame, EMPTY_DETECTIONS.points):
            pass
        mask = cv2.resize(FOREGROUND * self._detector.segmenter.mask, size)
        cv2.threshold(mask, FOREGROUND // 2, FOREGROUND, cv2.THRESH_BINARY, mask)
        return np.asarray(mask, np.uint8)


def list_background_subtractors() -> list[str]:
    """Return the method names that `create_background_subtractor` accepts, sorted."""
    modules = METHOD_MODULES["detector"]
    return sorted(name for name, module in modules.items() if module.startswith("detection.background."))


def create_background_subtractor(
    name: str, *, fps: float = 30.0, working_width: int = 240, **options: object
) -> BackgroundSubtractor:
    """Return a background subtractor that has seen no frame.

    Args:
        name: One of `list_background_subtractors()`.
        fps: The frame rate of the input. It converts the options in seconds to frames.
        working_width: Frames are resized to this width, in pixels, and masks back to the frame's size.
        **options: The method's options in docs/reference.md.

    Raises:
        TypeError: The method has no such option.
        ValueError: `name` is unknown, or a value is outside its limits.
    """
    return BackgroundSubtractor(
        choose_validated_method("detector", name, list_background_subtractors(), options),
        convert_argument("fps", fps, FrameRate),
        convert_argument("working_width", working_width, WorkingWidth),
    )
