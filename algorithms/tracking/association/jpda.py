"""Joint probabilistic data association: the marginal probability of each pair over all assignments.

The exact sum takes time exponential in the number of detections. Large clusters therefore use belief
propagation, which is exact if the cluster has no cycle.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta

from transom.algorithms.interfaces import AssociationContext, Associator
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.association.belief_propagation import propagate_beliefs
from transom.algorithms.tracking.association.clusters import find_clusters
from transom.algorithms.types import FloatArray

BELIEF_ITERATION_COUNT = 30


class JpdaOptions(Options, frozen=True):
    exact_up_to: Annotated[
        int,
        Meta(ge=1, le=12, description="Maximum number of detections in a cluster that is solved exactly."),
    ] = 8


class JpdaAssociator:
    """An `Associator` whose weights are marginal probabilities."""

    lag_s = 0.0

    def __init__(self, options: JpdaOptions) -> None:
        self._max_exact_detections = options.exact_up_to

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext) -> FloatArray:
        odds = np.exp(miss_cost - costs)
        weights: FloatArray = odds / (1 + odds)
        for cluster in find_clusters(odds > 0):
            block = np.ix_(cluster.tracks, cluster.detections)
            if len(cluster.detections) <= self._max_exact_detections:
                weights[block] = _compute_exact_marginals(odds[block])
            else:
                weights[block] = _estimate_marginals(odds[block])
        return weights


def _compute_exact_marginals(odds: FloatArray) -> FloatArray:
    """Run the forward-backward algorithm over the tracks. A state is a bit set of the assigned detections."""
    track_count, detection_count = odds.shape
    states = np.arange(1 << detection_count)
    detection_bits = 1 << np.arange(detection_count)[:, None]
    toggled_states = states ^ detection_bits
    is_assigned = (states & detection_bits) > 0
    forward = np.zeros((track_count + 1, len(states)))
    forward[0, 0] = 1
    for track in range(track_count):
        forward[track + 1] = forward[track] + odds[track] @ (forward[track][toggled_states] * is_assigned)
    marginals = np.empty(odds.shape)
    backward = np.ones(len(states))
    for track in reversed(range(track_count)):
        backward_by_detection = backward[toggled_states] * ~is_assigned
        marginals[track] = odds[track] * (backward_by_detection @ forward[track])
        backward = backward + odds[track] @ backward_by_detection
    probabilities: FloatArray = marginals / backward[0]
    return probabilities


def _estimate_marginals(odds: FloatArray) -> FloatArray:
    rows, columns = np.nonzero(odds)
    pair_probabilities, _ = propagate_beliefs(odds[rows, columns], rows, columns, BELIEF_ITERATION_COUNT)
    probabilities = np.zeros(odds.shape)
    probabilities[rows, columns] = pair_probabilities
    return probabilities


METHOD: Method[JpdaOptions, Associator] = Method(
    name="jpda",
    role="association",
    summary="Updates each track with every detection in its gate, weighted by marginal probability.",
    source="Fortmann, Bar-Shalom and Scheffe 1983; Porikli and Yilmaz, section 4.6",
    options=JpdaOptions,
    build=lambda options, setup: JpdaAssociator(options),
)
