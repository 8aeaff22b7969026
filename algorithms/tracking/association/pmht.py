"""Probabilistic multiple hypothesis tracking: soft assignment over a batch of frames.

Each detection is assigned independently of the others, so no joint assignments are enumerated.
Expectation-maximisation alternates between the assignment probabilities and a Kalman smoother on each track's
weighted mean detections. The smoothed trajectories revise the costs of the oldest frame. Only there is the
rule of one detection per person applied, by belief propagation.
"""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import AssociationContext, Associator
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.association.belief_propagation import normalise_odds, propagate_beliefs
from transom.algorithms.tracking.association.smoother import compute_prior_covariance, smooth_offsets
from transom.algorithms.tracking.costs import compute_pair_costs
from transom.algorithms.tracking.filters.motion_model import PositionNoise
from transom.algorithms.types import FloatArray, IndexArray

BELIEF_ITERATION_COUNT = 15
MIN_MEASUREMENT_WEIGHT = 1e-4
MAX_LOG_ODDS = 20.0
"""Keeps the odds within the precision of belief propagation."""


class PmhtOptions(Options, frozen=True):
    lag_s: Annotated[float, Meta(gt=0, le=1, description="Duration of the batch, in seconds.")] = 0.2
    rounds: Annotated[int, Meta(ge=1, le=20, description="Iterations of expectation-maximisation.")] = 3
    position_noise: PositionNoise = 0.25


class _CandidatePairs(NamedTuple):
    """The track and detection pairs that are inside the gate, as parallel arrays."""

    rows: IndexArray
    columns: IndexArray
    """Detection index, counted through the whole batch."""
    frame_indices: IndexArray
    offsets: FloatArray
    """(pairs, 2): detection minus prediction, in shoulder widths."""
    costs: FloatArray


class PmhtAssociator:
    """An `Associator` whose weights are probabilities, given the whole batch."""

    def __init__(self, options: PmhtOptions, view: View) -> None:
        self.lag_s = options.lag_s
        self._iteration_count = options.rounds
        self._variance = options.position_noise**2
        self._view = view

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext) -> FloatArray:
        pairs = self._collect_candidate_pairs(costs, context)
        times_s = np.cumsum([0.0, *(frame.elapsed_s for frame in context.later_frames)])
        prior_covariance = compute_prior_covariance(times_s)
        prior_costs = self._compute_position_costs(
            pairs.offsets, prior_covariance.diagonal()[pairs.frame_indices]
        )
        odds = np.exp(miss_cost - pairs.costs)
        for _ in range(self._iteration_count):
            probabilities = normalise_odds(pairs.columns, odds)
            smoothed_costs = self._compute_smoothed_costs(pairs, probabilities, prior_covariance, len(costs))
            # The smoother replaces only the position term, so the filter's other terms, such as size, remain.
            odds = np.exp(np.minimum(miss_cost - pairs.costs + prior_costs - smoothed_costs, MAX_LOG_ODDS))
        is_oldest = pairs.frame_indices == 0
        rows = pairs.rows[is_oldest]
        columns = pairs.columns[is_oldest]
        weights = np.zeros(costs.shape)
        weights[rows, columns], _ = propagate_beliefs(odds[is_oldest], rows, columns, BELIEF_ITERATION_COUNT)
        return weights

    def _compute_smoothed_costs(
        self,
        pairs: _CandidatePairs,
        probabilities: FloatArray,
        prior_covariance: FloatArray,
        track_count: int,
    ) -> FloatArray:
        """Smooth each track's weighted mean detections, and return each pair's cost under the result."""
        indices = (pairs.rows, pairs.frame_indices)
        total_weights = np.full((track_count, len(prior_covariance)), MIN_MEASUREMENT_WEIGHT)
        weighted_sums = np.zeros((*total_weights.shape, 2))
        np.add.at(total_weights, indices, probabilities)
        np.add.at(weighted_sums, indices, probabilities[:, None] * pairs.offsets)
        measurements = weighted_sums / total_weights[:, :, None]
        smoothed = smooth_offsets(
            prior_covariance, measurements, self._variance / np.minimum(total_weights, 1)
        )
        return self._compute_position_costs(
            pairs.offsets - smoothed.means[indices], smoothed.variances[indices]
        )

    def _compute_position_costs(self, errors: FloatArray, state_variances: FloatArray) -> FloatArray:
        variances = state_variances + self._variance
        costs: FloatArray = (errors**2).sum(axis=1) / (2 * variances) + np.log(variances)
        return costs

    def _collect_candidate_pairs(self, costs: FloatArray, context: AssociationContext) -> _CandidatePairs:
        motion = context.motion.copy_slots(context.slots)
        slots = np.arange(len(costs))
        pairs_by_frame: list[_CandidatePairs] = []
        first_column = 0
        for elapsed_s, detections in [(0.0, context.detections), *context.later_frames]:
            if pairs_by_frame:
                motion.predict(slots, elapsed_s)
                costs = compute_pair_costs(motion, slots, detections)
            rows, columns = np.nonzero(np.isfinite(costs))
            points = detections.points[columns]
            offsets = points - motion.get_positions(slots)[rows]
            offsets /= self._view.compute_shoulder_widths(points)[:, None]
            frame_indices = np.full(len(rows), len(pairs_by_frame))
            pairs_by_frame.append(
                _CandidatePairs(rows, first_column + columns, frame_indices, offsets, costs[rows, columns])
            )
            first_column += len(detections)
        return _CandidatePairs(*(np.concatenate(arrays) for arrays in zip(*pairs_by_frame, strict=True)))


METHOD: Method[PmhtOptions, Associator] = Method(
    name="pmht",
    role="association",
    summary="Smooths all tracks over a short batch of frames, with soft assignment of each detection.",
    source="Streit and Luginbuhl 1994; Porikli and Yilmaz, section 4.6",
    options=PmhtOptions,
    build=lambda options, setup: PmhtAssociator(options, setup.view),
)
