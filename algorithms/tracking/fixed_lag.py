"""Defers each frame's association until later frames are available, for MHT and PMHT."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transom.algorithms.interfaces import LaterFrame
from transom.algorithms.tracking.tracker import Tracker
from transom.algorithms.types import CellMask, Detections, FloatArray, Track

MAX_PENDING_FRAMES = 8
"""Bounds the cost of a decision. At a high frame rate, the lag is therefore shorter than `lag_s`."""


class _PendingFrame(NamedTuple):
    t: float
    detections: Detections
    observed_cells: CellMask


class FixedLagTracker:
    """A `MultiObjectTracker` that runs `tracker` up to `lag_s` behind the input.

    Its tracks and `t` belong to the newest decided frame, so a later frame never changes a reported position.
    """

    def __init__(self, tracker: Tracker, lag_s: float) -> None:
        if lag_s <= 0:
            raise ValueError(f"lag_s must be greater than 0, got {lag_s}")
        self._tracker = tracker
        self._lag_s = lag_s
        self._pending_frames: deque[_PendingFrame] = deque()
        self._input_t = 0.0
        self._tracks: list[Track] = []

    @property
    def t(self) -> float:
        return self._tracker.t

    @property
    def next_id(self) -> int:
        return self._tracker.next_id

    @property
    def overflow_count(self) -> int:
        return self._tracker.overflow_count

    def predict(self, t: float) -> FloatArray:
        """Return the positions of the confirmed tracks and of the newest pending frame's detections."""
        self._input_t = t
        positions = self._tracker.get_confirmed_positions()
        if not self._pending_frames:
            return positions
        return np.concatenate([positions, self._pending_frames[-1].detections.points])

    def update(self, detections: Detections, observed_cells: CellMask) -> list[Track]:
        pending = self._pending_frames
        detections = self._tracker.limit_detections(detections)
        pending.append(_PendingFrame(self._input_t, detections, observed_cells.copy()))
        while len(pending) > MAX_PENDING_FRAMES or self._input_t - pending[0].t >= self._lag_s:
            self.flush_oldest_frame()
        return self._tracks

    def flush_oldest_frame(self) -> list[Track] | None:
        if not self._pending_frames:
            return None
        later_frames = [
            LaterFrame(frame.t - previous.t, frame.detections)
            for previous, frame in pairwise(self._pending_frames)
        ]
        oldest = self._pending_frames.popleft()
        self._tracker.predict(oldest.t)
        self._tracks = self._tracker.update(oldest.detections, oldest.observed_cells, later_frames)
        return self._tracks

    def get_confirmed_positions(self) -> FloatArray:
        return self._tracker.get_confirmed_positions()

    def get_boxes(self) -> dict[int, FloatArray]:
        return self._tracker.get_boxes()

    def get_detection_indices(self) -> dict[int, int]:
        return self._tracker.get_detection_indices()
