"""An apparent shoulder width that changes across the image, as it does under a tilted camera."""

from dataclasses import dataclass

import numpy as np

from transom.algorithms.types import FloatArray, Point


@dataclass(frozen=True)
class ScaleRamp:
    """A width that is linear from `start` to `end`, and constant beyond them and across that direction.

    Under a rectilinear lens, the apparent size of people on a flat floor is linear in their image position.
    All values are in image widths, and `start` and `end` must differ.
    """

    start: Point
    start_width: float
    end: Point
    end_width: float

    def compute_shoulder_widths(self, points: FloatArray) -> FloatArray:
        """Return the (n,) widths at the (n, 2) `points`."""
        axis = np.subtract(self.end, self.start)
        fractions = (points - self.start) @ axis / (axis @ axis)
        return np.asarray(np.interp(fractions, (0, 1), (self.start_width, self.end_width)))
