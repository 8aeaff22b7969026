"""Each pixel's latest values, resampled to a fixed rate that is independent of the frame rate."""

import numpy as np

from transom.algorithms.features.colour import Planes
from transom.algorithms.types import Plane

SAMPLE_RATE_HZ = 15


class PixelHistory:
    def __init__(self, t: float, first_plane: Plane, length: int) -> None:
        self.values: Planes = np.repeat(first_plane[:, None], length, axis=1)
        """(height, length, width), newest first."""
        self._sample_index = round(t * SAMPLE_RATE_HZ)

    def add_plane(self, t: float, plane: Plane) -> None:
        """Use `plane` for every sample since the previous call, or replace the newest one if none is due."""
        sample_index = round(t * SAMPLE_RATE_HZ)
        new_sample_count = min(sample_index - self._sample_index, self.values.shape[1])
        self._sample_index = sample_index
        if new_sample_count:
            self.values[:, new_sample_count:] = self.values[:, :-new_sample_count]
        self.values[:, : max(new_sample_count, 1)] = plane[:, None]
