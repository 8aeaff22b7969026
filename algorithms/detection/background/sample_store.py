"""Per-pixel samples for kernel density estimation. Random replacement spreads their ages over the memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.features.colour import Planes
from transom.algorithms.jit import kernel
from transom.algorithms.types import Plane

DENSITY_THRESHOLD = 0.04
"""As a fraction of the density when every sample equals the measurement."""


def convert_densities_to_scores(densities: Plane) -> Plane:
    """Return foreground scores that are 4 at density 0, and 1 at `DENSITY_THRESHOLD`."""
    scores: Plane = 4 * DENSITY_THRESHOLD / (DENSITY_THRESHOLD + 3 * densities)
    return scores


@kernel
def _replace_samples(
    samples: NDArray[Any], planes: Planes, rates: Plane, accumulators: Plane, first_slot: int
) -> None:
    sample_count = samples.shape[1]
    for y in range(len(planes)):
        for x in range(planes.shape[2]):
            accumulators[y, x] += rates[y, x] * sample_count
            # Adjacent pixels replace different slots.
            slot = first_slot + 3 * x + 5 * y
            while accumulators[y, x] >= 1:
                accumulators[y, x] -= 1
                slot += 1
                for plane in range(planes.shape[1]):
                    samples[y, slot % sample_count, plane, x] = planes[y, plane, x]


class SampleStore:
    def __init__(self, first_planes: Planes, sample_count: int, dtype: type = np.float32) -> None:
        self.samples: NDArray[Any] = np.repeat(first_planes[:, None].astype(dtype), sample_count, axis=1)
        """(height, sample_count, planes, width)."""
        self._rng = np.random.default_rng(0)
        # A pixel replaces one sample each time that its accumulator reaches 1.
        self._accumulators = self._rng.random(first_planes[:, 0].shape, np.float32)

    def add_band(self, band: Planes, rates: Plane, rows: slice) -> None:
        """Replace, on average, the fraction `rates` of each pixel's samples with its value in `band`."""
        first_slot = int(self._rng.integers(self.samples.shape[1]))
        _replace_samples(self.samples[rows], band, rates, self._accumulators[rows], first_slot)
