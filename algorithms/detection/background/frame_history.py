"""A ring buffer of whole frames, for the models that decompose the recent past."""

import numpy as np

from transom.algorithms.features.colour import Planes
from transom.algorithms.types import Plane


class FrameHistory:
    """Stores `snapshot_count` frames, spaced so that together they span the model's time constant."""

    def __init__(self, first_planes: Planes, snapshot_count: int) -> None:
        self.snapshots = np.repeat(first_planes[None], snapshot_count, axis=0)
        """(snapshot_count, height, planes, width)."""
        self._background_rate = 0.0
        self._accumulated_rate = 0.0
        self._next_index = 0

    def add_band(self, planes: Planes, rates: Plane, rows: slice) -> bool:
        """Add one band, as given to `BackgroundModel.update`. Return whether it completed a snapshot."""
        if not rows.start:
            self._background_rate = float(rates.max(initial=0, where=rates < 1))
            self._accumulated_rate += self._background_rate * len(self.snapshots)
        band = planes[rows]
        is_reset = rates >= 1
        if is_reset.any():
            np.copyto(self.snapshots[:, rows], band, where=is_reset[:, None])
        if self._accumulated_rate < 1:
            return False
        # A pixel under the foreground keeps its value from the previous snapshot.
        is_protected = rates < self._background_rate / 2
        previous_band = self.snapshots[self._next_index - 1, rows]
        self.snapshots[self._next_index, rows] = np.where(is_protected[:, None], previous_band, band)
        if rows.stop < len(planes):
            return False
        self._accumulated_rate = 0.0
        self._next_index = (self._next_index + 1) % len(self.snapshots)
        return True
