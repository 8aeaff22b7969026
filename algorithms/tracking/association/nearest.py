"""Greedy nearest-neighbour association."""

import numpy as np

from transom.algorithms.interfaces import AssociationContext, Associator
from transom.algorithms.registry import Method, Options
from transom.algorithms.types import FloatArray


class GreedyAssociator:
    """An `Associator` that repeatedly assigns the cheapest pair whose track and detection are both free."""

    lag_s = 0.0

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext) -> FloatArray:
        is_candidate = costs < miss_cost
        sorted_pairs = np.argwhere(is_candidate)[np.argsort(costs[is_candidate], kind="stable")]
        weights = np.zeros(costs.shape)
        assigned_rows: set[int] = set()
        assigned_columns: set[int] = set()
        for row, column in sorted_pairs.tolist():
            if row not in assigned_rows and column not in assigned_columns:
                assigned_rows.add(row)
                assigned_columns.add(column)
                weights[row, column] = 1
        return weights


METHOD: Method[Options, Associator] = Method(
    name="nearest",
    role="association",
    summary="Greedy assignment, in order of increasing cost.",
    source="Porikli and Yilmaz, section 4.5",
    options=Options,
    build=lambda options, setup: GreedyAssociator(),
)
