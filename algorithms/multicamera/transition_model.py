"""The probability and the transit time of each route from an exit zone to an entry zone."""

import math

import numpy as np

from transom.algorithms.multicamera.entry_exit_zones import (
    STUDENT_T_DEGREES,
    TrackEndpoints,
    compute_headings,
    compute_student_t_log_density,
)
from transom.algorithms.types import FloatArray, IndexArray

DISTANCE_OFFSET_M = 1.0
"""Added to the straight and the walked distance, so that their ratio is stable over a short gap."""

# One value for each feature: log(walked / straight distance), log(speed ratio), lateral change in metres.
PRIOR_MEANS = np.array([0.05, 0.0, 0.0])
PRIOR_SCALES = np.array([0.3, 0.15, 0.7])
MIN_SCALES = np.array([0.03, 0.03, 0.08])
LATERAL_FEATURE_INDEX = 2

ROUTE_PSEUDO_COUNT = 2.0
"""Weight of the prior route probabilities, in transitions."""
FEATURE_PSEUDO_COUNT = 0.5
"""Weight of `PRIOR_MEANS` and `PRIOR_SCALES`, in transitions."""
SPURIOUS_TRANSITION_COUNT = 4.0
"""A route's parameters can overfit this many unrelated pairs, so an indirect route needs more."""
PRIOR_ROUTE_PROBABILITY = 0.5
"""Prior probability of reaching an entry zone that is straight ahead of the exit zone."""
PRIOR_DELAYED_RATIO = 0.1
RATE_HALF_WINDOW_S = 300.0


class TransitionModel:
    """A two-component mixture for each route, fitted to candidate links.

    In a direct transition the person walks on at about the same speed. In a delayed transition the person
    stops, so that speed and lateral offset carry no information.
    """

    def __init__(
        self,
        exits: TrackEndpoints,
        entries: TrackEndpoints,
        exit_indices: IndexArray,
        entry_indices: IndexArray,
        max_gap_s: float,
    ) -> None:
        """Candidate i links `exit_indices[i]` of `exits` to `entry_indices[i]` of `entries`."""
        self._exits = exits
        self._entries = entries
        self._exit_indices = exit_indices
        self._entry_indices = entry_indices
        entry_zone_count = entries.zone_indices.max() + 1
        zone_pair_ids = (
            exits.zone_indices[exit_indices] * entry_zone_count + entries.zone_indices[entry_indices]
        )
        route_ids, self._route_indices = np.unique(zone_pair_ids, return_inverse=True)
        self._route_exit_zones = route_ids // entry_zone_count

        displacements = entries.positions[entry_indices] - exits.positions[exit_indices]
        speeds = (exits.speeds[exit_indices] + entries.speeds[entry_indices]) / 2
        walked_m = (entries.times[entry_indices] - exits.times[exit_indices]) * speeds + DISTANCE_OFFSET_M
        self._log_detours = np.log(walked_m / (np.linalg.norm(displacements, axis=1) + DISTANCE_OFFSET_M))
        self._log_speed_ratios = np.log(entries.speeds[entry_indices] / exits.speeds[exit_indices])
        # Both densities are per second of entry time, and relative to the entry zone's background density.
        background_log_densities = entries.compute_background_log_densities()[entry_indices]
        self._direct_log_factors = np.log(speeds / walked_m) - background_log_densities
        log_detour_range = np.log1p(max_gap_s / DISTANCE_OFFSET_M)
        self._delayed_densities = (self._log_detours > 0) * speeds / walked_m / log_detour_range
        self._entry_rates = _estimate_entry_rates(entries)

        directness = self._compute_directness(displacements)
        normalisers = np.maximum(np.bincount(self._route_exit_zones, directness), 1)[self._route_exit_zones]
        self._route_priors = PRIOR_ROUTE_PROBABILITY * directness / normalisers
        self._spurious_counts = SPURIOUS_TRANSITION_COUNT * (1 - directness)

        self._means = np.tile(PRIOR_MEANS, (len(route_ids), 1))
        self._scales = np.tile(PRIOR_SCALES, (len(route_ids), 1))
        self._lateral_slopes = np.zeros(len(route_ids))
        self._direct_probabilities = self._route_priors
        self._delayed_probabilities = self._route_priors * PRIOR_DELAYED_RATIO
        self._unmatched_exit_fractions = np.full(exits.zone_indices.max() + 1, 1 - PRIOR_ROUTE_PROBABILITY)
        self._unmatched_entry_fractions = np.full(entry_zone_count, 1 - PRIOR_ROUTE_PROBABILITY)

    def compute_odds(self) -> tuple[FloatArray, FloatArray]:
        """Return each candidate's odds of a direct and a delayed transition, against no transition."""
        routes = self._route_indices
        residuals = self._compute_features() - self._means[routes]
        log_likelihoods = compute_student_t_log_density(residuals, self._scales[routes]).sum(axis=1)
        new_person_rates = self._unmatched_entry_fractions[self._entries.zone_indices] * self._entry_rates
        unmatched_exit_fractions = self._unmatched_exit_fractions[self._route_exit_zones][routes]
        null_densities = unmatched_exit_fractions * new_person_rates[self._entry_indices]
        direct_densities = self._direct_probabilities[routes] * np.exp(
            log_likelihoods + self._direct_log_factors
        )
        delayed_densities = self._delayed_probabilities[routes] * self._delayed_densities
        return direct_densities / null_densities, delayed_densities / null_densities

    def update_parameters(self, direct_weights: FloatArray, delayed_weights: FloatArray) -> None:
        """Run the maximisation step. The weights are each candidate's probabilities of the two types."""
        exit_counts = np.bincount(self._exits.zone_indices)[self._route_exit_zones] + ROUTE_PSEUDO_COUNT
        prior_counts = ROUTE_PSEUDO_COUNT * self._route_priors
        direct_counts = self._count_transitions(direct_weights) + prior_counts
        delayed_counts = self._count_transitions(delayed_weights) + PRIOR_DELAYED_RATIO * prior_counts
        self._direct_probabilities = direct_counts / exit_counts
        self._delayed_probabilities = delayed_counts / exit_counts
        weights = direct_weights + delayed_weights
        self._unmatched_exit_fractions = _estimate_unmatched_fractions(
            self._exits, self._exit_indices, weights
        )
        self._unmatched_entry_fractions = _estimate_unmatched_fractions(
            self._entries, self._entry_indices, weights
        )
        self._update_feature_distributions(direct_weights)

    def _compute_directness(self, displacements: FloatArray) -> FloatArray:
        """Return each route's mean of exp(-total turn in radians): 1 if the entry zone is straight ahead."""
        exit_headings_rad = self._exits.zone_headings_rad[self._exit_indices]
        entry_headings_rad = self._entries.zone_headings_rad[self._entry_indices]
        exit_directions = np.column_stack([np.cos(exit_headings_rad), np.sin(exit_headings_rad)])
        bearings_rad = compute_headings(displacements + DISTANCE_OFFSET_M * exit_directions)
        turns_rad = _compute_turn_angles(exit_headings_rad, bearings_rad)
        turns_rad += _compute_turn_angles(bearings_rad, entry_headings_rad)
        return self._sum_by_route(np.exp(-turns_rad)) / np.bincount(self._route_indices)

    def _count_transitions(self, weights: FloatArray) -> FloatArray:
        return np.maximum(self._sum_by_route(weights) - self._spurious_counts, 0)

    def _update_feature_distributions(self, direct_weights: FloatArray) -> None:
        routes = self._route_indices
        squared_residuals = ((self._compute_features() - self._means[routes]) / self._scales[routes]) ** 2
        # The iteratively reweighted least squares weights of Student's t.
        weights = direct_weights[:, None] * (STUDENT_T_DEGREES + 1) / (STUDENT_T_DEGREES + squared_residuals)
        self._update_lateral_slopes(weights[:, LATERAL_FEATURE_INDEX])
        transition_counts = self._sum_by_route(direct_weights) + FEATURE_PSEUDO_COUNT
        for index, (values, feature_weights) in enumerate(
            zip(self._compute_features().T, weights.T, strict=True)
        ):
            weighted_sums = (
                self._sum_by_route(feature_weights * values) + FEATURE_PSEUDO_COUNT * PRIOR_MEANS[index]
            )
            means = weighted_sums / (self._sum_by_route(feature_weights) + FEATURE_PSEUDO_COUNT)
            squared_sums = self._sum_by_route(feature_weights * (values - means[routes]) ** 2)
            scales = np.sqrt(
                (squared_sums + FEATURE_PSEUDO_COUNT * PRIOR_SCALES[index] ** 2) / transition_counts
            )
            self._means[:, index] = means
            self._scales[:, index] = np.clip(scales, MIN_SCALES[index], PRIOR_SCALES[index])

    def _update_lateral_slopes(self, weights: FloatArray) -> None:
        """Regress the lateral offset at the entry on the lateral offset at the exit, for each route."""
        exit_offsets_m = self._exits.lateral_offsets_m[self._exit_indices]
        mean_changes_m = self._means[self._route_indices, LATERAL_FEATURE_INDEX]
        entry_offsets_m = self._entries.lateral_offsets_m[self._entry_indices] - mean_changes_m
        covariances = self._sum_by_route(weights * exit_offsets_m * entry_offsets_m)
        self._lateral_slopes = covariances / (
            self._sum_by_route(weights * exit_offsets_m**2) + FEATURE_PSEUDO_COUNT
        )

    def _compute_features(self) -> FloatArray:
        """Return (candidates, 3) features, in the order of `PRIOR_MEANS`."""
        exit_offsets_m = self._exits.lateral_offsets_m[self._exit_indices]
        predicted_offsets_m = self._lateral_slopes[self._route_indices] * exit_offsets_m
        lateral_changes_m = self._entries.lateral_offsets_m[self._entry_indices] - predicted_offsets_m
        return np.column_stack([self._log_detours, self._log_speed_ratios, lateral_changes_m])

    def _sum_by_route(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.bincount(self._route_indices, values), dtype=np.float64)


def _compute_turn_angles(from_rad: FloatArray, to_rad: FloatArray) -> FloatArray:
    """Return the unsigned angle between two headings, from 0 to pi."""
    return np.abs((to_rad - from_rad + math.pi) % math.tau - math.pi)


def _estimate_entry_rates(entries: TrackEndpoints) -> FloatArray:
    """Return the entries per second in each entry's zone, within `RATE_HALF_WINDOW_S` of its time."""
    rates = np.empty(len(entries.times))
    for zone_index in np.unique(entries.zone_indices):
        indices = np.flatnonzero(entries.zone_indices == zone_index)
        indices = indices[np.argsort(entries.times[indices], kind="stable")]
        times = entries.times[indices]
        window_starts = times - RATE_HALF_WINDOW_S
        window_ends = times + RATE_HALF_WINDOW_S
        counts = np.searchsorted(times, window_ends) - np.searchsorted(times, window_starts)
        observed_s = np.minimum(window_ends, times[-1]) - np.maximum(window_starts, times[0])
        rates[indices] = counts / np.maximum(observed_s, RATE_HALF_WINDOW_S)
    return rates


def _estimate_unmatched_fractions(
    endpoints: TrackEndpoints, candidate_indices: IndexArray, probabilities: FloatArray
) -> FloatArray:
    """Return for each zone the fraction of its endpoints that belong to no link."""
    zones = endpoints.zone_indices
    endpoint_counts = np.bincount(zones)
    matched_counts = np.bincount(zones[candidate_indices], probabilities, minlength=len(endpoint_counts))
    prior_count = ROUTE_PSEUDO_COUNT * (1 - PRIOR_ROUTE_PROBABILITY)
    unmatched_counts = np.maximum(endpoint_counts - matched_counts, 0) + prior_count
    return np.asarray(unmatched_counts / (endpoint_counts + ROUTE_PSEUDO_COUNT), dtype=np.float64)
