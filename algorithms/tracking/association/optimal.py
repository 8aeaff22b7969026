"""Global nearest-neighbour association."""

import numpy as np

from transom.algorithms.interfaces import AssociationContext, Associator
from transom.algorithms.registry import Method, Options
from transom.algorithms.tracking.association.assignment import solve_assignment
from transom.algorithms.types import FloatArray


class OptimalAssociator:
    """An `Associator` that returns the one-to-one assignment of minimum total cost."""

    lag_s = 0.0

    def associate(self, costs: FloatArray, miss_cost: float, context: AssociationContext) -> FloatArray:
        weights = np.zeros(costs.shape)
        for row, column in solve_assignment(costs, miss_cost).items():
            weights[row, column] = 1
        return weights


METHOD: Method[Options, Associator] = Method(
    name="optimal",
    role="association",
    summary="One-to-one assignment of detections to tracks with the minimum total cost.",
    source="Kuhn 1955; Porikli and Yilmaz, section 4.5",
    options=Options,
    build=lambda options, setup: OptimalAssociator(),
)
