"""The nearest-rank percentile, which every reported percentile uses."""

import math
from collections.abc import Iterable


def compute_percentile_rank(count: int, percent: float) -> int:
    """Return the 1-based rank of the `percent`-th percentile among `count` sorted values.

    Raises:
        ValueError: If `count` is less than 1, or `percent` is not in (0, 100].
    """
    if count < 1:
        raise ValueError(f"a percentile needs at least 1 value, got {count}")
    if not 0 < percent <= 100:
        raise ValueError(f"percent must be greater than 0 and at most 100, got {percent}")
    return math.ceil(percent * count / 100)


def compute_percentile(values: Iterable[float], percent: float) -> float:
    """Return the smallest of `values` that is greater than or equal to `percent` percent of them.

    Raises:
        ValueError: If `values` is empty, or `percent` is not in (0, 100].
    """
    sorted_values = sorted(values)
    return sorted_values[compute_percentile_rank(len(sorted_values), percent) - 1]
