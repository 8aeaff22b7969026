"""A detector that reports given positions in place of processing the image."""

from collections.abc import Callable, Iterator

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, Detections, FloatArray, Frame

DETECTION_SCORE = 0.9

ChestLocator = Callable[[float], FloatArray]
"""Maps a time to (n, 2) chest points in fractions of the image, in any order."""


class OracleDetector:
    """A `Detector` that reports given positions, without identities."""

    def __init__(self, view: View, locate_chests: ChestLocator) -> None:
        self._view = view
        self._locate_chests = locate_chests

    def detect_motion(self, frame: Frame) -> CellMask:
        return self._view.create_full_cell_mask()

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        points = self._locate_chests(frame.t) * (1, self._view.aspect)
        half_widths = self._view.compute_shoulder_widths(points)[:, None] / 2
        boxes = np.hstack([points - half_widths, points + half_widths])
        return Detections(points, boxes, np.full(len(points), DETECTION_SCORE))

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return iter(())
