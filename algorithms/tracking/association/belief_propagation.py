"""Marginal probabilities of a one-to-one assignment, by loopy belief propagation (Williams and Lau 2014)."""

import numpy as np

from transom.algorithms.types import FloatArray, IndexArray


def propagate_beliefs(
    odds: FloatArray, rows: IndexArray, columns: IndexArray, iteration_count: int
) -> tuple[FloatArray, FloatArray]:
    """Estimate the probability of each candidate pair.

    Args:
        odds: (pairs,) likelihood ratio of each pair against leaving its row and column unassigned.
        rows: (pairs,) row index of each pair.
        columns: (pairs,) column index of each pair.
        iteration_count: At least 1.

    Returns:
        The probabilities normalised by row, and normalised by column. They are equal at convergence.
    """
    column_messages = np.ones(len(odds))
    for _ in range(iteration_count):
        weighted_odds = odds * column_messages
        row_messages = odds / (1 + np.bincount(rows, weighted_odds)[rows] - weighted_odds)
        column_messages = 1 / (1 + np.bincount(columns, row_messages)[columns] - row_messages)
    return normalise_odds(rows, odds * column_messages), normalise_odds(columns, row_messages)


def normalise_odds(groups: IndexArray, odds: FloatArray) -> FloatArray:
    """Convert `odds` to probabilities within each group, where choosing no member has odds of 1."""
    probabilities: FloatArray = odds / (1 + np.bincount(groups, odds)[groups])
    return probabilities
