"""Links segments, in each of which one set of camera tracks observes a person, into one chain per person."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from transom.algorithms.multicamera.observations import TICK_S
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray

MAX_GAP_TICKS = 7
"""Longer gaps are left to `hand_over`."""
DRIFT_STD_M_S = 0.5
"""Growth of the prediction error while a person is unobserved."""
VELOCITY_CHANGE_STD_M_S = 0.7
MIN_POSITION_STD_M = 0.15
VELOCITY_WINDOW_TICKS = 5
MAX_SPEED_M_S = 2.5
SHARED_TRACK_LOG_ODDS = 4.0
NEW_CHAIN_COST = 3.0
"""In negative log odds, like every cost in this module."""


@dataclass(frozen=True)
class Segment:
    """Fused positions at consecutive ticks, all from the camera tracks `track_indices`."""

    first_tick: int
    positions: FloatArray
    variances: FloatArray
    first_velocity: FloatArray
    track_indices: frozenset[int]

    @property
    def last_tick(self) -> int:
        return self.first_tick + len(self.positions) - 1


class _SegmentChain:
    """The segments of one person, with a constant-velocity prediction from the latest positions."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._velocity: FloatArray = np.zeros(2)
        self._recent_samples: deque[tuple[int, FloatArray]] = deque(maxlen=VELOCITY_WINDOW_TICKS)

    @property
    def last_tick(self) -> int:
        return self.segments[-1].last_tick

    def append_segment(self, segment: Segment) -> None:
        self.segments.append(segment)
        recent_positions = segment.positions[-VELOCITY_WINDOW_TICKS:]
        self._recent_samples += enumerate(recent_positions, segment.last_tick + 1 - len(recent_positions))
        oldest_tick, oldest_position = self._recent_samples[0]
        newest_tick, newest_position = self._recent_samples[-1]
        velocity = (newest_position - oldest_position) / (max(newest_tick - oldest_tick, 1) * TICK_S)
        self._velocity = velocity / max(math.hypot(*velocity) / MAX_SPEED_M_S, 1)

    def predict_position(self, tick: int) -> tuple[FloatArray, float]:
        """Return the position at `tick`, and this chain's share of the variance of a link's error."""
        previous = self.segments[-1]
        gap_s = (tick - previous.last_tick) * TICK_S
        variance = MIN_POSITION_STD_M**2 + (DRIFT_STD_M_S * gap_s) ** 2 + previous.variances[-1] / 2
        return previous.positions[-1] + self._velocity * gap_s, variance

    def compute_link_cost(self, segment: Segment) -> float:
        """Return the negative log odds that `segment` continues this chain."""
        previous = self.segments[-1]
        shared_track_count = len(previous.track_indices & segment.track_indices)
        shared_track_log_odds = SHARED_TRACK_LOG_ODDS * shared_track_count
        if previous.track_indices == segment.track_indices:
            # Unbroken camera tracks are more reliable than the predicted position.
            return -shared_track_log_odds
        position, variance = self.predict_position(segment.first_tick)
        error_m = math.dist(position, segment.positions[0])
        variance += segment.variances[0] / 2
        cost = error_m**2 / (2 * variance) + math.log(variance / MIN_POSITION_STD_M**2)
        if not shared_track_count:
            # Without this term, a person who enters where another has just left would continue that chain.
            velocity_change = math.dist(segment.first_velocity, self._velocity)
            cost += velocity_change**2 / (2 * (VELOCITY_CHANGE_STD_M_S**2 + variance))
        return float(cost - shared_track_log_odds)


def link_segments(segments: Sequence[Segment]) -> list[list[Segment]]:
    """Return the segments of each person. Both `segments` and the result are sorted by first tick."""
    chains: list[_SegmentChain] = []
    active_chains: list[_SegmentChain] = []
    for tick, group in groupby(segments, key=lambda segment: segment.first_tick):
        new_segments = list(group)
        active_chains = [chain for chain in active_chains if tick - chain.last_tick <= MAX_GAP_TICKS]
        ended_chains = [chain for chain in active_chains if chain.last_tick < tick]
        assignments = solve_assignment(_compute_link_costs(new_segments, ended_chains, tick), NEW_CHAIN_COST)
        for row, segment in enumerate(new_segments):
            if row in assignments:
                chain = ended_chains[assignments[row]]
            else:
                chain = _SegmentChain()
                chains.append(chain)
                active_chains.append(chain)
            chain.append_segment(segment)
    return [chain.segments for chain in chains]


def _compute_link_costs(
    segments: Sequence[Segment], chains: Sequence[_SegmentChain], tick: int
) -> FloatArray:
    """Return (segments, chains) costs. A pair that cannot cost less than `NEW_CHAIN_COST` gets infinity."""
    costs = np.full((len(segments), len(chains)), np.inf)
    if not chains:
        return costs
    predictions = [chain.predict_position(tick) for chain in chains]
    positions = np.array([position for position, _ in predictions])
    variances = np.array([variance for _, variance in predictions])
    columns_by_track: dict[int, list[int]] = defaultdict(list)
    for column, chain in enumerate(chains):
        for track_index in chain.segments[-1].track_indices:
            columns_by_track[track_index].append(column)
    for row, segment in enumerate(segments):
        squared_errors = ((positions - segment.positions[0]) ** 2).sum(axis=1)
        is_in_gate = squared_errors < 2 * NEW_CHAIN_COST * (variances + segment.variances[0] / 2)
        columns = set(np.flatnonzero(is_in_gate).tolist())
        for track_index in segment.track_indices:
            columns.update(columns_by_track[track_index])
        for column in columns:
            costs[row, column] = chains[column].compute_link_cost(segment)
    return costs
