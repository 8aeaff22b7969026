"""The index of a validation recording: each frame's time, its bytes in the video, and whether it changed."""

from collections import deque
from pathlib import Path

import cv2
import msgspec
import numpy as np

from transom.algorithms.types import Image

THUMBNAIL_SIZE = (96, 72)
REFERENCE_FRAME_COUNT = 8
"""A frame is compared with the one this many frames earlier, so that slow movement shows."""
MIN_LEVEL_CHANGE = 10
MIN_CHANGED_PIXELS = 4


class IndexEntry(msgspec.Struct, frozen=True, array_like=True):
    """Stored as one JSON line: keep the order of the fields."""

    t: float
    offset: int
    byte_count: int
    has_motion: bool


class MotionDetector:
    """Frame differencing. It is independent of the person detector, whose misses the marks must reveal."""

    def __init__(self) -> None:
        self._thumbnails: deque[Image] = deque(maxlen=REFERENCE_FRAME_COUNT)

    def detect_motion(self, image: Image) -> bool:
        thumbnail = np.asarray(cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA))
        reference = self._thumbnails[0] if self._thumbnails else thumbnail
        self._thumbnails.append(thumbnail)
        level_changes = np.atleast_3d(cv2.absdiff(thumbnail, reference)).max(axis=2)
        return bool(np.count_nonzero(level_changes >= MIN_LEVEL_CHANGE) >= MIN_CHANGED_PIXELS)


def read_frame_index(path: Path, video_size_bytes: int) -> list[IndexEntry]:
    """Return the frames that are complete in both files. A power failure can truncate either."""
    decoder = msgspec.json.Decoder(IndexEntry)
    entries = []
    for line in path.read_bytes().splitlines():
        try:
            entry = decoder.decode(line)
        except msgspec.DecodeError:
            break
        if entry.offset + entry.byte_count > video_size_bytes:
            break
        entries.append(entry)
    return entries
