"""Links tracks between non-overlapping cameras, with routes and transit times learned from the tracks.

The floor plan gives a prior for each route. Expectation maximisation then alternates between the marginal
probabilities of all candidate links and the route parameters. Unlike the method of Javed et al., this needs
no labelled training walk and no appearance.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from transom.algorithms.multicamera.entry_exit_zones import TrackEndpoints, extract_endpoints
from transom.algorithms.multicamera.observations import expand_ranges
from transom.algorithms.multicamera.overlap_fusion import FloorTrack
from transom.algorithms.multicamera.transition_model import DISTANCE_OFFSET_M, TransitionModel
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.association.belief_propagation import propagate_beliefs
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

MAX_SPEED_M_S = 4.0
MAX_CANDIDATES_PER_ZONE = 60
"""Each exit is paired with at most this many entries of each zone, the earliest first."""
MAX_ROUTES_PER_ZONE = 16
"""With `MAX_CANDIDATES_PER_ZONE`, this bounds the candidates of an exit, whatever the number of cameras."""
MAX_SCREENING_EXITS = 100
SCREENING_ITERATION_COUNT = 5
EM_ITERATION_COUNT = 20
BELIEF_ITERATION_COUNT = 10
MIN_LINK_PROBABILITY = 0.5
"""Two links that both exceed 0.5 cannot share an endpoint."""


class HandOverOptions(Options, frozen=True):
    longest_s: Annotated[
        float, Meta(ge=1, le=3600, description="Maximum time between two linked tracks, in seconds.")
    ] = 120


class TrackLink(NamedTuple):
    """The person of track `previous_index` reappears as track `next_index`."""

    previous_index: int
    next_index: int
    probability: float


class HandOver:
    def __init__(self, options: HandOverOptions) -> None:
        self._options = options

    def link_tracks(
        self, tracks: Sequence[FloorTrack], has_left_site: Sequence[bool], has_entered_site: Sequence[bool]
    ) -> list[TrackLink]:
        """Return the links whose probability exceeds `MIN_LINK_PROBABILITY`, as indices into `tracks`.

        Args:
            has_left_site: For each track, whether it ends outside the site, and so has no successor.
            has_entered_site: For each track, whether it starts outside the site, and so has no predecessor.
        """
        if not tracks:
            return []
        exits = extract_endpoints(tracks, is_exit=True)
        entries = extract_endpoints(tracks, is_exit=False)
        can_continue = ~np.array(has_left_site)
        can_follow = ~np.array(has_entered_site)
        pairs = []
        for zone_index in np.unique(exits.zone_indices):
            zone_exits = np.flatnonzero((exits.zone_indices == zone_index) & can_continue)
            destination_zones = self._select_destination_zones(exits, zone_exits, entries, can_follow)
            rows, entry_indices = self._find_candidates(
                exits.select_rows(zone_exits), entries, destination_zones, can_follow
            )
            pairs.append(np.stack([zone_exits[rows], entry_indices]))
        exit_indices, entry_indices = np.concatenate(pairs, axis=1)
        probabilities = self._estimate_probabilities(
            exits, entries, exit_indices, entry_indices, EM_ITERATION_COUNT
        )
        return [
            TrackLink(int(exit_indices[index]), int(entry_indices[index]), float(probabilities[index]))
            for index in np.flatnonzero(probabilities > MIN_LINK_PROBABILITY)
        ]

    def _select_destination_zones(
        self, exits: TrackEndpoints, zone_exits: IndexArray, entries: TrackEndpoints, can_follow: BoolArray
    ) -> IndexArray:
        """Return at most `MAX_ROUTES_PER_ZONE` entry zones for `zone_exits`, which are of one exit zone.

        They are the zones with the most transitions in a short fit to a sample. Unlike the nearest zones,
        these include the far end of a long corridor.
        """
        entry_zones = np.unique(entries.zone_indices[can_follow])
        if len(entry_zones) <= MAX_ROUTES_PER_ZONE:
            return entry_zones
        stride = max(math.ceil(len(zone_exits) / MAX_SCREENING_EXITS), 1)
        sample = exits.select_rows(zone_exits[::stride])
        rows, entry_indices = self._find_candidates(sample, entries, entry_zones, can_follow)
        probabilities = self._estimate_probabilities(
            sample, entries, rows, entry_indices, SCREENING_ITERATION_COUNT
        )
        transition_counts = np.bincount(
            entries.zone_indices[entry_indices], probabilities, entry_zones[-1] + 1
        )
        ranking = np.argsort(-transition_counts[entry_zones], kind="stable")
        return entry_zones[ranking[:MAX_ROUTES_PER_ZONE]]

    def _find_candidates(
        self, exits: TrackEndpoints, entries: TrackEndpoints, entry_zones: IndexArray, can_follow: BoolArray
    ) -> tuple[IndexArray, IndexArray]:
        """Return parallel exit and entry indices of the pairs that are feasible in time and distance."""
        pairs = [np.empty((2, 0), dtype=np.intp)]
        for zone_index in entry_zones:
            zone_entries = np.flatnonzero(entries.zone_indices == zone_index)
            zone_entries = zone_entries[np.argsort(entries.times[zone_entries], kind="stable")]
            entry_times = entries.times[zone_entries]
            starts = np.searchsorted(entry_times, exits.times, "right")
            stops = np.searchsorted(entry_times, exits.times + self._options.longest_s)
            exit_indices, ranks = expand_ranges(starts, np.minimum(stops, starts + MAX_CANDIDATES_PER_ZONE))
            entry_indices = zone_entries[ranks]
            gaps_s = entries.times[entry_indices] - exits.times[exit_indices]
            displacements = entries.positions[entry_indices] - exits.positions[exit_indices]
            is_reachable = np.linalg.norm(displacements, axis=1) <= gaps_s * MAX_SPEED_M_S + DISTANCE_OFFSET_M
            is_feasible = is_reachable & can_follow[entry_indices]
            pairs.append(np.stack([exit_indices[is_feasible], entry_indices[is_feasible]]))
        exit_indices, entry_indices = np.concatenate(pairs, axis=1)
        return exit_indices, entry_indices

    def _estimate_probabilities(
        self,
        exits: TrackEndpoints,
        entries: TrackEndpoints,
        exit_indices: IndexArray,
        entry_indices: IndexArray,
        iteration_count: int,
    ) -> FloatArray:
        """Return each candidate's probability after `iteration_count` rounds of expectation maximisation."""
        probabilities = np.zeros(len(exit_indices))
        if not len(exit_indices):
            return probabilities
        model = TransitionModel(exits, entries, exit_indices, entry_indices, self._options.longest_s)
        for _ in range(iteration_count):
            direct_odds, delayed_odds = model.compute_odds()
            odds = direct_odds + delayed_odds
            marginals = propagate_beliefs(odds, exit_indices, entry_indices, BELIEF_ITERATION_COUNT)
            probabilities = np.minimum(*marginals)
            direct_fractions = direct_odds / odds
            model.update_parameters(probabilities * direct_fractions, probabilities * (1 - direct_fractions))
        return probabilities


METHOD: Method[HandOverOptions, HandOver] = Method(
    name="hand-over",
    role="site",
    summary="Links tracks between non-overlapping cameras by learned routes and transit times.",
    source="Javed, Rasheed, Shafique and Shah 2003; Porikli and Yilmaz, section 5",
    options=HandOverOptions,
    build=lambda options, setup: HandOver(options),
)
