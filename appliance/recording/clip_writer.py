"""Writes frames as a clip that `transom replay` reads."""

import shutil
from pathlib import Path
from typing import BinaryIO

import cv2

from transom.algorithms.types import Image
from transom.appliance.recording.matroska import MatroskaWriter
from transom.hal.camera.orientation import Orientation

JPEG_QUALITY = 90
MIN_FREE_DISK_MB = 500
"""Reserved for the service's outbox."""


class ClipWriter:
    """Writes images in the camera's native orientation, because replay applies the orientation again.

    Args:
        size: Width and height of the oriented images.
    """

    def __init__(self, file: BinaryIO, size: tuple[int, int], orientation: Orientation, fps: float) -> None:
        self._orientation = orientation
        width, height = size
        native_size = (height, width) if orientation.rotate % 180 else size
        self._writer = MatroskaWriter(file, native_size, fps)

    def encode_image(self, image: Image) -> bytes:
        _, jpeg = cv2.imencode(
            ".jpg", self._orientation.undo(image), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY]
        )
        return jpeg.tobytes()

    def write_frame(self, t: float, jpeg: bytes) -> None:
        """Append a result of `encode_image`. Its bytes are the last in the file."""
        self._writer.write_frame(t, jpeg)

    def close(self) -> None:
        self._writer.close()


def has_free_space(directory: Path) -> bool:
    return shutil.disk_usage(directory).free > MIN_FREE_DISK_MB * 1e6
