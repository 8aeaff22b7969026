"""The hypotheses of MHT, and their extension by one frame.

A detection continues a track, is the birth of an object, or is spurious. A track is detected, is missed, or
exits. Births and exits need no branches of their own, because they differ from spurious detections and misses
only in later frames. A hypothesis pays for the cheaper explanation, and its track holds the difference as a
deferred cost that a later detection must pay. Costs are negative log likelihood ratios against clutter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transom.algorithms.tracking.association.murty import UNASSIGNED, rank_assignments
from transom.algorithms.types import FloatArray

NEW_TRACK = -1


class EventCosts(NamedTuple):
    miss: float
    birth: float
    exit: float


class Branch(NamedTuple):
    """Identifies one filter state, which hypotheses can share."""

    slot: int
    """In the motion filter of the latest frame, or `NEW_TRACK`."""
    column: int
    """The detection in the latest frame, or `UNASSIGNED`."""


class TrackHypothesis(NamedTuple):
    branch: Branch
    deferred_cost: float
    """What the next detection pays: a birth, and the misses that an exit explained so far."""
    remaining_exit_cost: float
    """What further misses can cost before an exit is the cheaper explanation."""


class Hypothesis(NamedTuple):
    cost: float
    root_columns: tuple[int, ...]
    """Each existing track's detection in the frame that is being decided. Empty before that frame."""
    tracks: tuple[TrackHypothesis, ...]


def generate_children(
    parent: Hypothesis, slots: list[int], pair_costs: FloatArray, event_costs: EventCosts
) -> Iterator[Hypothesis]:
    """Yield the extensions of `parent` by one frame, cheapest first.

    Args:
        parent: The hypothesis up to the previous frame.
        slots: The slot of each of its tracks in this frame's motion filter.
        pair_costs: (tracks, detections) costs relative to a miss, with inf for a forbidden pair.
        event_costs: The costs of the other events.
    """
    miss_costs = [min(event_costs.miss, track.remaining_exit_cost) for track in parent.tracks]
    row_costs = [
        event_costs.miss + track.deferred_cost - miss_cost
        for track, miss_cost in zip(parent.tracks, miss_costs, strict=True)
    ]
    for cost, columns in rank_assignments(pair_costs + np.array(row_costs)[:, None], 0.0):
        tracks = []
        for track, slot, column, miss_cost in zip(parent.tracks, slots, columns, miss_costs, strict=True):
            branch = Branch(slot, column)
            if column == UNASSIGNED:
                deferred_cost = track.deferred_cost + event_costs.miss - miss_cost
                tracks.append(TrackHypothesis(branch, deferred_cost, track.remaining_exit_cost - miss_cost))
            else:
                tracks.append(TrackHypothesis(branch, 0.0, event_costs.exit))
        for column in range(pair_costs.shape[1]):
            if column not in columns:
                tracks.append(TrackHypothesis(Branch(NEW_TRACK, column), event_costs.birth, 0.0))
        yield Hypothesis(parent.cost + sum(miss_costs) + cost, parent.root_columns or columns, tuple(tracks))
