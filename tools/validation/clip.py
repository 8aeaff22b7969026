"""Random access to the frames of a finished validation recording."""

from bisect import bisect_left
from pathlib import Path

import cv2
import numpy as np

from transom.appliance.recording.store import VIDEO_FILE_NAME
from transom.common.errors import TransomError
from transom.hal.camera.base import Capture
from transom.hal.camera.orientation import Orientation
from transom.tools.validation.recording_list import read_index

MOTION_MARGIN_S = 1.5
"""Frames this near to a frame with motion are not idle."""


class Clip:
    """Raises `TransomError` if the recording in `directory` has no frame."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.video_path = directory / VIDEO_FILE_NAME
        self._entries = read_index(directory)
        if not self._entries:
            raise TransomError(f"recording {directory.name} has no frame")
        self.times = [entry.t for entry in self._entries]

    def find_index(self, t: float) -> int:
        """Return the first frame at or after `t`, or else the last frame."""
        return min(bisect_left(self.times, t), len(self.times) - 1)

    def list_active_ranges(self) -> list[tuple[float, float]]:
        """Return the start and end times of the parts that are not idle."""
        ranges: list[tuple[float, float]] = []
        for entry in self._entries:
            if entry.has_motion:
                start_t = max(entry.t - MOTION_MARGIN_S, 0)
                if ranges and start_t <= ranges[-1][1]:
                    start_t, _ = ranges.pop()
                ranges.append((start_t, min(entry.t + MOTION_MARGIN_S, self.times[-1])))
        return ranges

    def read_capture(self, index: int, orientation: Orientation) -> Capture:
        if not 0 <= index < len(self._entries):
            raise TransomError(f"a frame index must be from 0 to {len(self._entries) - 1}, got {index}")
        entry = self._entries[index]
        jpeg = np.fromfile(self.video_path, np.uint8, entry.byte_count, offset=entry.offset)
        image = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        if image is None:
            raise TransomError(f"frame {index} of recording {self.directory.name} is damaged")
        return Capture(entry.t, orientation.apply(image), arrival_time_s=entry.t)
