"""Splits a track at the border of the field of view.

A camera's track often coasts at the border and then continues with the next person who enters.
"""

from itertools import pairwise

import numpy as np

from transom.algorithms.types import FloatArray

BORDER_WIDTH_M = 0.35
INTERIOR_DISTANCE_M = 0.8


def split_at_border(border_distances_m: FloatArray) -> list[slice]:
    """Split a track wherever it goes from the interior to the border and back to the interior.

    Args:
        border_distances_m: (n,) distance of each track point from the border, positive inside the view.

    Returns:
        Slices of the track. Consecutive slices share the point at which the track is split.
    """
    interior_indices = np.flatnonzero(border_distances_m > INTERIOR_DISTANCE_M)
    split_indices = [0]
    for gap_index in np.flatnonzero(np.diff(interior_indices) > 1):
        gap_start = interior_indices[gap_index]
        gap_end = interior_indices[gap_index + 1]
        border_offsets = np.flatnonzero(border_distances_m[gap_start:gap_end] < BORDER_WIDTH_M)
        if len(border_offsets):
            split_indices.append(int(gap_start + border_offsets[len(border_offsets) // 2]))
    split_indices.append(len(border_distances_m) - 1)
    return [slice(first, last + 1) for first, last in pairwise(split_indices)]
