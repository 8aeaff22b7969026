"""Classifies a time by the number of true crossings around it. The counts under test have no influence."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable

from transom.tools.evaluation.matching import CrossingLike

DENSITY_WINDOW_S = 3.0
"""Before and after the crossing."""
LIGHT = "light (1 person)"
MEDIUM = "medium (2 or 3)"
HEAVY = "heavy (4 or more)"
DENSITY_NAMES = (LIGHT, MEDIUM, HEAVY)
MIN_MEDIUM_COUNT = 2
MIN_HEAVY_COUNT = 4


class DensityClassifier:
    def __init__(self, ground_truth: Iterable[CrossingLike]) -> None:
        self._times_by_line: defaultdict[str, list[float]] = defaultdict(list)
        for entry in sorted(ground_truth, key=lambda entry: entry.t):
            self._times_by_line[entry.line].append(entry.t)

    def classify_crossing(self, crossing: CrossingLike) -> str:
        """Return one of `DENSITY_NAMES`."""
        times = self._times_by_line[crossing.line]
        first_index = bisect_left(times, crossing.t - DENSITY_WINDOW_S)
        count = bisect_right(times, crossing.t + DENSITY_WINDOW_S) - first_index
        if count >= MIN_HEAVY_COUNT:
            return HEAVY
        return MEDIUM if count >= MIN_MEDIUM_COUNT else LIGHT
