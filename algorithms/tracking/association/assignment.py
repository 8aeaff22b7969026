"""Linear assignment for sparse costs, by successive shortest augmenting paths.

SciPy's solver would add 41 MiB to the service. docs/trackers.md compares the speed with `lap`'s.
"""

import heapq

from transom.algorithms.types import FloatArray

_NO_COLUMN = -1


def solve_assignment(costs: FloatArray, miss_cost: float) -> dict[int, int]:
    """Return the assignment of minimum total cost, as a column for each assigned row.

    After gating most augmenting paths have one edge, so the time is about linear in the number of pairs.

    Args:
        costs: (rows, columns). Only pairs that cost less than `miss_cost` can be assigned.
        miss_cost: Cost of leaving a row unassigned. An unassigned column costs nothing.
    """
    row_count, column_count = costs.shape
    # Each row has its own dummy column, which represents leaving it unassigned.
    edges_by_row = [{column_count + row: miss_cost} for row in range(row_count)]
    rows, columns = (costs < miss_cost).nonzero()
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        edges_by_row[row][column] = costs.item(row, column)
    potentials = [0.0] * (column_count + row_count)
    row_by_column: dict[int, int] = {}
    for row, edges in enumerate(edges_by_row):
        cheapest_column = min(edges, key=edges.__getitem__)
        if cheapest_column in row_by_column:
            _augment_assignment(row, edges_by_row, potentials, row_by_column)
        else:
            row_by_column[cheapest_column] = row
    return {row: column for column, row in row_by_column.items() if column < column_count}


def _augment_assignment(
    new_row: int,
    edges_by_row: list[dict[int, float]],
    potentials: list[float],
    row_by_column: dict[int, int],
) -> None:
    """Assign `new_row` along the shortest path to a free column, which Dijkstra's algorithm finds.

    Updates `row_by_column` and the columns' dual variables, `potentials`, in place.
    """
    heap = [(cost + potentials[column], column, _NO_COLUMN) for column, cost in edges_by_row[new_row].items()]
    heapq.heapify(heap)
    distances: dict[int, float] = {}
    predecessors: dict[int, int] = {}
    while True:
        distance, column, predecessor = heapq.heappop(heap)
        if column in distances:
            continue
        distances[column] = distance
        predecessors[column] = predecessor
        if column not in row_by_column:
            break
        edges = edges_by_row[row_by_column[column]]
        row_distance = distance - edges[column] - potentials[column]
        for next_column, cost in edges.items():
            if next_column not in distances:
                heapq.heappush(heap, (row_distance + cost + potentials[next_column], next_column, column))
    for visited_column, visited_distance in distances.items():
        potentials[visited_column] += distance - visited_distance
    while predecessors[column] != _NO_COLUMN:
        row_by_column[column] = row_by_column[predecessors[column]]
        column = predecessors[column]
    row_by_column[column] = new_row
