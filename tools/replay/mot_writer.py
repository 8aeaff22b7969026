"""Writes tracks as MOTChallenge text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.types import FloatArray, Track
from transom.tools.replay.mot_reader import VideoInfo


class _Observation(NamedTuple):
    frame_number: int
    box: FloatArray


class MotWriter:
    """A `TrackObserver` that writes one row per track and frame, from its first observation to its last.

    The boxes of skipped and missed frames are interpolated linearly.

    Args:
        get_boxes: Returns the box of each track observed on the current frame, by ID, in image widths.
        video_info: Defines the pixels and the frame numbers.
        write: Receives each row.
    """

    def __init__(
        self,
        get_boxes: Callable[[], dict[int, FloatArray]],
        video_info: VideoInfo,
        write: Callable[[bytes], object],
    ) -> None:
        self._get_boxes = get_boxes
        self._video_info = video_info
        self._box_scale = video_info.box_scale
        self._write = write
        self._last_observations: dict[int, _Observation] = {}

    def update(self, t: float, tracks: Sequence[Track]) -> None:
        for ended_id in self._last_observations.keys() - {track.id for track in tracks}:
            del self._last_observations[ended_id]
        boxes = self._get_boxes()
        for track in tracks:
            box = boxes.get(track.id)
            if box is None:
                continue
            if track.id not in self._last_observations:
                origin_t, origin_x, origin_y = track.origin
                offset = np.tile((origin_x - track.x, origin_y - track.y), 2)
                self._write_rows(track.id, origin_t, box + offset)
            self._write_rows(track.id, t, box)

    def finish(self) -> None:
        """Do nothing, because no rows are buffered."""

    def _write_rows(self, track_id: int, t: float, box: FloatArray) -> None:
        """Write the rows after the track's previous observation, up to the one at `t`."""
        end_frame = self._video_info.compute_frame_number(t)
        start_frame, start_box = self._last_observations.get(track_id, _Observation(end_frame - 1, box))
        self._last_observations[track_id] = _Observation(max(end_frame, start_frame), box)
        for frame_number in range(start_frame + 1, end_frame + 1):
            displacement = (box - start_box) * (frame_number - start_frame) / (end_frame - start_frame)
            self._write(format_mot_row(frame_number, track_id, (start_box + displacement) * self._box_scale))


def format_mot_row(frame_number: int, track_id: int, box: FloatArray, score: float = 1) -> bytes:
    """Return one row with its newline. `box` is (left, top, right, bottom) in pixels."""
    left, top, right, bottom = box.tolist()
    box_cells = f"{left:.2f},{top:.2f},{right - left:.2f},{bottom - top:.2f}"
    return f"{frame_number},{track_id},{box_cells},{score:.2g},-1,-1,-1\n".encode()
