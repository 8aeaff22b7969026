"""Groups the observations of one tick that are of the same person."""

from itertools import product

import numpy as np

from transom.algorithms.multicamera.observations import MIN_MATCH_LOG_ODDS, Observations
from transom.algorithms.types import BoolArray, FloatArray, IndexArray

HALF_WINDOW_TICKS = 8
"""Two tracks are compared over this many ticks on each side. A longer window would span identity switches."""


def group_observations(observations: Observations, error_m: float) -> tuple[IndexArray, BoolArray]:
    """Cluster `observations` greedily, from the pair with the highest match log odds.

    Two groups merge if they have no camera in common and the log odds between their members sum to over 0.

    Returns:
        The group index of each observation, increasing with the tick, and whether each observation has
        positive log odds with any other.
    """
    count = len(observations)
    first, second, log_odds = _compute_windowed_log_odds(observations, error_m)
    pairs = zip(first.tolist(), second.tolist(), strict=True)
    log_odds_by_pair = dict(zip(pairs, log_odds.tolist(), strict=True))
    camera_masks = [1 << camera_index for camera_index in observations.camera_indices.tolist()]
    roots = list(range(count))
    members_by_root: dict[int, list[int]] = {}
    matches = np.argsort(-log_odds, kind="stable")[: np.count_nonzero(log_odds > 0)]
    for first_index, second_index in zip(first[matches].tolist(), second[matches].tolist(), strict=True):
        root, merged_root = sorted((roots[first_index], roots[second_index]))
        if camera_masks[root] & camera_masks[merged_root]:
            continue
        members = members_by_root.get(root, [root])
        merged_members = members_by_root.get(merged_root, [merged_root])
        cross_pairs = ((min(pair), max(pair)) for pair in product(members, merged_members))
        if sum(log_odds_by_pair.get(pair, MIN_MATCH_LOG_ODDS) for pair in cross_pairs) > 0:
            members_by_root[root] = members + merged_members
            camera_masks[root] |= camera_masks[merged_root]
            for member in merged_members:
                roots[member] = root
    has_match = np.zeros(count, dtype=np.bool_)
    has_match[first[matches]] = True
    has_match[second[matches]] = True
    return np.unique(roots, return_inverse=True)[1], has_match


def _compute_windowed_log_odds(
    observations: Observations, error_m: float
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return simultaneous cross-camera pairs (first < second), and their mean log odds in the window."""
    ticks = observations.ticks - observations.ticks[0]
    first, second = observations.find_candidate_pairs(np.arange(len(ticks)), 0, error_m)
    is_ordered = first < second
    first = first[is_ordered]
    second = second[is_ordered]
    log_odds = np.maximum(observations.compute_match_log_odds(first, second, error_m), MIN_MATCH_LOG_ODDS)

    # The sort key gives each pair of tracks its own range, padded so that no window reaches the next range.
    track_ranks = np.unique(observations.track_indices, return_inverse=True)[1]
    track_pair_ids = track_ranks[first] * (track_ranks.max() + 1) + track_ranks[second]
    sort_keys = track_pair_ids * (ticks[-1] + 2 * HALF_WINDOW_TICKS) + ticks[first]
    order = np.flatnonzero(np.isin(track_pair_ids, track_pair_ids[log_odds > MIN_MATCH_LOG_ODDS]))
    order = order[np.argsort(sort_keys[order])]
    sort_keys = sort_keys[order]
    prefix_sums = np.concatenate([[0], np.cumsum(log_odds[order])])
    window_starts = np.searchsorted(sort_keys, sort_keys - HALF_WINDOW_TICKS)
    window_stops = np.searchsorted(sort_keys, sort_keys + HALF_WINDOW_TICKS, "right")
    mean_log_odds = (prefix_sums[window_stops] - prefix_sums[window_starts]) / (window_stops - window_starts)
    return first[order], second[order], mean_log_odds
