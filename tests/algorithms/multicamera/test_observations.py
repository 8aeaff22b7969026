from itertools import permutations

import numpy as np
import pytest

from transom.algorithms.multicamera.observations import Observations


def create_observations(positions, ray_slopes):
    """Return one observation for each camera, all at tick 0."""
    indices = np.arange(len(positions))
    return Observations(
        np.zeros_like(indices), indices, indices, positions, ray_slopes, np.zeros_like(positions)
    )


def list_candidate_pairs(observations):
    first, second = observations.find_candidate_pairs(np.arange(len(observations)), 0, 0.14)
    return set(zip(first.tolist(), second.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_candidate_pairs_include_every_pair_above_minimum_log_odds(seed):
    rng = np.random.default_rng(seed)
    observations = create_observations(rng.uniform(0, 15, (60, 2)), rng.normal(0, 2, (60, 2)))
    all_pairs = np.array(list(permutations(range(60), 2)))
    matching_pairs = all_pairs[observations.compute_match_log_odds(*all_pairs.T, 0.14) > -5]
    assert len(matching_pairs) > 50
    assert set(map(tuple, matching_pairs.tolist())) <= list_candidate_pairs(observations)


def test_candidate_pairs_are_only_of_adjacent_cameras_in_a_row():
    positions = np.column_stack([np.arange(64.0), np.zeros(64)])
    pairs = list_candidate_pairs(create_observations(positions, np.zeros((64, 2))))
    assert pairs == {
        (first, second) for first, second in permutations(range(64), 2) if abs(first - second) == 1
    }
