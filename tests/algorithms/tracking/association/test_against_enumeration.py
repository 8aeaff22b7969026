"""Compares the association algorithms with exhaustive enumeration."""

from itertools import product

import numpy as np
import pytest

from tests.support.seeds import for_each_seed
from transom.algorithms.registry import choose_method
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.tracking.association.clusters import find_clusters
from transom.algorithms.tracking.association.murty import UNASSIGNED, rank_assignments

MISS_COST = 4.0


def generate_cost_matrices(count, seed, max_side=4):
    rng = np.random.default_rng(seed)
    for _ in range(count):
        costs = rng.uniform(-2, 7, rng.integers(1, max_side + 1, 2))
        costs[rng.random(costs.shape) < 0.35] = np.inf
        yield costs


def compute_total_cost(costs, columns):
    return sum(
        MISS_COST if column == UNASSIGNED else costs[row, column] for row, column in enumerate(columns)
    )


def enumerate_assignments(costs):
    """Yield the total cost and the columns of every feasible assignment."""
    row_count, column_count = costs.shape
    for columns in product([UNASSIGNED, *range(column_count)], repeat=row_count):
        assigned = [column for column in columns if column != UNASSIGNED]
        if len(set(assigned)) == len(assigned):
            total_cost = compute_total_cost(costs, columns)
            if np.isfinite(total_cost):
                yield total_cost, columns


def enumerate_marginals(costs):
    row_count, column_count = costs.shape
    # UNASSIGNED indexes the extra last column.
    sums = np.zeros((row_count, column_count + 1))
    for total_cost, columns in enumerate_assignments(costs):
        sums[range(row_count), columns] += np.exp(-total_cost)
    return sums[:, :-1] / sums[0].sum()


def compute_weights(name, costs, **options):
    return choose_method("association", name, **options).build(None).associate(costs, MISS_COST, None)


@for_each_seed
def test_solve_assignment_returns_minimum_cost_matching(seed):
    rng = np.random.default_rng(seed)
    for _ in range(300):
        # The shapes include empty matrices, and the rounding produces ties.
        costs = rng.uniform(-5, 6, rng.integers(0, 5, 2)).round(rng.integers(0, 3))
        costs[rng.random(costs.shape) < 0.25] = np.inf
        column_by_row = solve_assignment(costs, MISS_COST)
        columns = [column_by_row.get(row, UNASSIGNED) for row in range(len(costs))]
        min_cost, _ = min(enumerate_assignments(costs))
        assert len(set(column_by_row.values())) == len(column_by_row)
        assert compute_total_cost(costs, columns) == pytest.approx(min_cost)


@for_each_seed
def test_rank_assignments_yields_every_assignment_once_in_cost_order(seed):
    for costs in generate_cost_matrices(60, seed):
        ranked = list(rank_assignments(costs, MISS_COST))
        expected = sorted(enumerate_assignments(costs))
        assert [cost for cost, _ in ranked] == pytest.approx([cost for cost, _ in expected])
        assert {columns for _, columns in ranked} == {columns for _, columns in expected}


@for_each_seed
def test_jpda_returns_exact_marginals_for_small_clusters(seed):
    for costs in generate_cost_matrices(100, seed):
        assert compute_weights("jpda", costs) == pytest.approx(enumerate_marginals(costs), abs=1e-9)


def test_jpda_approximation_is_exact_for_cluster_without_cycles():
    costs = np.array([[0, 1, np.inf], [np.inf, 0.5, 2.0]])
    assert compute_weights("jpda", costs, exact_up_to=1) == pytest.approx(
        enumerate_marginals(costs), abs=1e-6
    )


@for_each_seed
def test_jpda_approximation_sums_to_at_most_one_for_dense_cluster(seed):
    weights = compute_weights("jpda", np.random.default_rng(seed).uniform(0, 6, (60, 60)))
    assert weights.sum(axis=1).max() <= 1
    assert weights.sum(axis=0).max() <= 1.01


@for_each_seed
def test_find_clusters_partitions_conflicting_pairs(seed):
    for costs in generate_cost_matrices(100, seed, max_side=8):
        is_in_gate = costs < 1
        cluster_counts = np.zeros(costs.shape, dtype=int)
        for cluster in find_clusters(is_in_gate):
            block = np.ix_(cluster.tracks, cluster.detections)
            cluster_counts[block] += 1
            assert is_in_gate[cluster.tracks].sum() == is_in_gate[block].sum()
            assert is_in_gate[:, cluster.detections].sum() == is_in_gate[block].sum()
        is_unclustered = is_in_gate & (cluster_counts == 0)
        assert cluster_counts.max() <= 1
        assert is_unclustered.sum(axis=0).max() <= 1
        assert is_unclustered.sum(axis=1).max() <= 1


@pytest.mark.parametrize(("name", "expected"), [("nearest", [[1, 0], [0, 1]]), ("optimal", [[0, 1], [1, 0]])])
def test_cheapest_pair_is_chosen_only_by_greedy_method_when_it_raises_total_cost(name, expected):
    assert compute_weights(name, np.array([[0.0, 1.0], [0.5, 3.9]])).tolist() == expected
