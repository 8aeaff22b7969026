"""Multiple hypothesis tracking, with births and exits, Murty's k-best assignments and N-scan pruning.

A frame is decided `lag_s` late. The best assignments of each cluster are extended through the later frames,
and the one with the cheapest descendant is selected. The hypothesis tree is rebuilt for each decision, so
only those frames are stored. A cluster with one plausible assignment needs no tree.
"""

import heapq
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from transom.algorithms.interfaces import AssociationContext, Associator, MotionFilter
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.tracking.association.clusters import Cluster, find_clusters
from transom.algorithms.tracking.association.hypotheses import (
    NEW_TRACK,
    Branch,
    EventCosts,
    Hypothesis,
    TrackHypothesis,
    generate_children,
)
from transom.algorithms.tracking.association.murty import UNASSIGNED
from transom.algorithms.tracking.association.optimal import OptimalAssociator
from transom.algorithms.tracking.costs import compute_pair_costs
from transom.algorithms.types import BoolArray, Detections, FloatArray, IndexArray

PRUNING_COST_MARGIN = 4.0
"""A hypothesis that costs this much more than the best is 55 times less likely, and is pruned."""
MISSED_FRAME_COST = 1.5
"""The negative log probability that a person is not detected."""
MAX_CLUSTER_TRACKS = 6
"""A cluster with more tracks gets its minimum-cost assignment."""
MAX_SEARCHES_PER_FRAME = 4
"""The less ambiguous clusters get their minimum-cost assignment."""


class MhtOptions(Options, frozen=True):
    lag_s: Annotated[float, Meta(gt=0, le=1, description="Delay of each decision, in seconds.")] = 0.2
    hypotheses: Annotated[int, Meta(ge=2, le=32, description="Maximum number of hypotheses per cluster.")] = 5
    birth_cost: Annotated[
        float,
        Meta(ge=0, le=20, description="Negative log odds that a detection is a new person, not clutter."),
    ] = 2.0
    exit_cost: Annotated[
        float, Meta(ge=0, le=20, description="Negative log probability that a person leaves the scene.")
    ] = 3.0


class _Search(NamedTuple):
    cluster: Cluster
    beam: list[Hypothesis]


class MhtAssociator(OptimalAssociator):
    """An `Associator` that resolves ambiguous clusters by beam search over `context.later_frames`."""

    def __init__(self, options: MhtOptions) -> None:
        self.lag_s = options.lag_s
        self._beam_width = options.hypotheses
        self._event_costs = EventCosts(MISSED_FRAME_COST, options.birth_cost, options.exit_cost)

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext) -> FloatArray:
        weights = super().associate(costs, miss_cost, context)
        searches = self._select_searches(costs, miss_cost, context)
        if not searches:
            return weights
        later_rows = _assign_later_frames(weights, miss_cost, context)
        for cluster, beam in searches:
            is_available = [np.isin(rows, [*cluster.tracks, UNASSIGNED]) for rows in later_rows]
            best = self._search_later_frames(cluster, beam, is_available, miss_cost, context)
            weights[cluster.tracks] = 0
            for row, column in zip(cluster.tracks, best.root_columns, strict=True):
                if column != UNASSIGNED:
                    weights[row, cluster.detections[column]] = 1
        return weights

    def _select_searches(
        self, costs: FloatArray, miss_cost: float, context: AssociationContext
    ) -> list[_Search]:
        """Return the root hypotheses of the most ambiguous clusters."""
        is_in_gate = costs < miss_cost
        is_isolated = (is_in_gate.sum(axis=0) == 1) & (is_in_gate.sum(axis=1, keepdims=True) == 1)
        could_be_birth = is_in_gate & is_isolated & (costs > miss_cost - PRUNING_COST_MARGIN)
        clusters = find_clusters(is_in_gate) + [
            Cluster(*pair[:, None]) for pair in np.argwhere(could_be_birth)
        ]
        searches = [
            _Search(cluster, self._create_root_hypotheses(cluster, costs, miss_cost, context))
            for cluster in clusters
            if len(cluster.tracks) <= MAX_CLUSTER_TRACKS
        ]
        return heapq.nsmallest(
            MAX_SEARCHES_PER_FRAME,
            [search for search in searches if len(search.beam) > 1],
            key=lambda search: search.beam[1].cost - search.beam[0].cost,
        )

    def _create_root_hypotheses(
        self, cluster: Cluster, costs: FloatArray, miss_cost: float, context: AssociationContext
    ) -> list[Hypothesis]:
        slots = context.slots[cluster.tracks]
        cluster_costs = costs[np.ix_(cluster.tracks, cluster.detections)]
        pair_costs = np.where(cluster_costs < miss_cost, cluster_costs - miss_cost, np.inf)
        tracks = [
            TrackHypothesis(Branch(slot, UNASSIGNED), 0.0, self._event_costs.exit) for slot in slots.tolist()
        ]
        root = Hypothesis(0.0, (), tuple(tracks))
        return self._prune_hypotheses(generate_children(root, slots.tolist(), pair_costs, self._event_costs))

    def _search_later_frames(
        self,
        cluster: Cluster,
        beam: list[Hypothesis],
        is_available: list[BoolArray],
        miss_cost: float,
        context: AssociationContext,
    ) -> Hypothesis:
        """Extend `beam` until one root remains or the frames end, and return the cheapest hypothesis."""
        motion = context.motion
        detections = context.detections.select(cluster.detections)
        for frame, is_frame_available in zip(context.later_frames, is_available, strict=True):
            branches = sorted({track.branch for hypothesis in beam for track in hypothesis.tracks})
            motion = _create_branch_filter(motion, branches, detections)
            branch_slots = np.arange(len(branches))
            motion.predict(branch_slots, frame.elapsed_s)
            costs = compute_pair_costs(motion, branch_slots, frame.detections) - miss_cost
            columns = np.flatnonzero(is_frame_available & (costs < 0).any(axis=0))
            detections = frame.detections.select(columns)
            costs = np.where(costs < 0, costs, np.inf)[:, columns]
            children = []
            for parent in beam:
                slots = [branches.index(track.branch) for track in parent.tracks]
                children.append(generate_children(parent, slots, costs[slots], self._event_costs))
            beam = self._prune_hypotheses(heapq.merge(*children))
            if all(hypothesis.root_columns == beam[0].root_columns for hypothesis in beam):
                break
        return beam[0]

    def _prune_hypotheses(self, sorted_hypotheses: Iterator[Hypothesis]) -> list[Hypothesis]:
        best = next(sorted_hypotheses)
        max_cost = best.cost + PRUNING_COST_MARGIN
        alternatives = islice(sorted_hypotheses, self._beam_width - 1)
        return [best, *takewhile(lambda hypothesis: hypothesis.cost < max_cost, alternatives)]


def _assign_later_frames(
    weights: FloatArray, miss_cost: float, context: AssociationContext
) -> list[IndexArray]:
    """Return the row that minimum-cost assignment gives each later detection, or `UNASSIGNED`.

    A cluster's search leaves out the detections of the tracks in other clusters.
    """
    motion = context.motion.copy_slots(context.slots)
    slots = np.arange(len(weights))
    detections = context.detections
    rows_by_frame = []
    for frame in context.later_frames:
        if len(detections):
            motion.correct(slots, detections, weights)
        motion.predict(slots, frame.elapsed_s)
        detections = frame.detections
        rows = np.full(len(detections), UNASSIGNED)
        for row, column in solve_assignment(compute_pair_costs(motion, slots, detections), miss_cost).items():
            rows[column] = row
        weights = (slots[:, None] == rows).astype(np.float64)
        rows_by_frame.append(rows)
    return rows_by_frame


def _create_branch_filter(
    motion: MotionFilter, branches: list[Branch], detections: Detections
) -> MotionFilter:
    """Return a filter with one slot per branch, corrected by the branch's detection or initiated from it."""
    slots, columns = np.array(branches).T
    is_new = slots == NEW_TRACK
    branch_filter = motion.copy_slots(np.where(is_new, slots.max(), slots))
    if len(detections):
        weights = (columns[:, None] == np.arange(len(detections))) & ~is_new[:, None]
        branch_filter.correct(np.arange(len(branches)), detections, weights.astype(np.float64))
    if is_new.any():
        branch_filter.initiate_tracks(np.flatnonzero(is_new), detections.select(columns[is_new]))
    return branch_filter


METHOD: Method[MhtOptions, Associator] = Method(
    name="mht",
    role="association",
    summary="Keeps several hypotheses of assignments, births and exits, and selects one by later frames.",
    source="Reid 1979; Cox and Hingorani 1996; Porikli and Yilmaz, section 4.6",
    options=MhtOptions,
    build=lambda options, setup: MhtAssociator(options),
)
