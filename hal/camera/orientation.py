"""Rotation and mirroring. They are done in software, so that they are the same for every source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
from numpy.typing import NDArray

from transom.hal.camera.base import Capture
from transom.hal.camera.recording import Recording

ROTATE_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
FLIP_HORIZONTAL = 1


@dataclass(frozen=True)
class Orientation:
    """A clockwise rotation by `rotate` degrees (0, 90, 180 or 270), then a horizontal flip if `mirror`."""

    rotate: int = 0
    mirror: bool = False

    def apply(self, image: NDArray[Any]) -> NDArray[Any]:
        """Return the transformed image, which is `image` itself for the identity."""
        if self.rotate:
            image = cv2.rotate(image, ROTATE_CODES[self.rotate])
        return cv2.flip(image, FLIP_HORIZONTAL) if self.mirror else image

    def undo(self, image: NDArray[Any]) -> NDArray[Any]:
        """Invert `apply`. Recordings store frames in the sensor's orientation."""
        # A reflection is its own inverse.
        inverse = self if self.mirror else Orientation(-self.rotate % 360)
        return inverse.apply(image)


class OrientedRecording:
    """Applies `orientation` to every frame of `recording`."""

    def __init__(self, recording: Recording, orientation: Orientation) -> None:
        self.duration_s = recording.duration_s
        self._recording = recording
        self._orientation = orientation

    def read_captures(self, fps: float) -> Iterator[Capture]:
        for capture in self._recording.read_captures(fps):
            yield capture._replace(image=self._orientation.apply(capture.image))
            del capture  # Frees the image before the next one is decoded.
