"""Murty's algorithm, which enumerates assignments in order of cost."""

import heapq
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray

UNASSIGNED = -1
INFEASIBLE_COST = 1e9


class _Subproblem(NamedTuple):
    """A constrained assignment problem and its solution. The first two fields are its heap order."""

    total_cost: float
    insertion_index: int
    columns: list[int]
    costs: FloatArray
    fixed_row_count: int


def rank_assignments(costs: FloatArray, miss_cost: float) -> Iterator[tuple[float, tuple[int, ...]]]:
    """Lazily yield every assignment, cheapest first.

    Args:
        costs: (rows, columns), with inf for a forbidden pair.
        miss_cost: Cost of leaving a row unassigned.

    Yields:
        The total cost, and each row's column or UNASSIGNED.
    """
    row_count, column_count = costs.shape
    # With one dummy column per row, "unassigned" can be required or forbidden like any other pair.
    extended_costs = np.hstack([costs, np.where(np.eye(row_count, dtype=bool), miss_cost, np.inf)])
    heap: list[_Subproblem] = []
    insertion_indices = count()

    def push_if_feasible(constrained_costs: FloatArray, fixed_row_count: int) -> None:
        column_by_row = solve_assignment(constrained_costs, INFEASIBLE_COST)
        if len(column_by_row) < row_count:
            return
        columns = [column_by_row[row] for row in range(row_count)]
        total_cost = float(extended_costs[range(row_count), columns].sum())
        index = next(insertion_indices)
        heapq.heappush(heap, _Subproblem(total_cost, index, columns, constrained_costs, fixed_row_count))

    push_if_feasible(extended_costs.copy(), 0)
    while heap:
        best = heapq.heappop(heap)
        yield best.total_cost, tuple(index if index < column_count else UNASSIGNED for index in best.columns)
        # Each child forbids one pair of this solution and requires the pairs of the rows before it.
        for row in range(best.fixed_row_count, row_count):
            column = best.columns[row]
            child_costs = best.costs.copy()
            child_costs[row, column] = np.inf
            push_if_feasible(child_costs, row)
            best.costs[row] = np.inf
            best.costs[row, column] = extended_costs[row, column]
