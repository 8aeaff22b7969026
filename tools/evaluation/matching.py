"""One-to-one matching of two lists of crossings, so that a miss and a false count never cancel out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

import numpy as np

from transom.algorithms.tracking.association.assignment import solve_assignment

# High enough that the number of pairs takes priority over their time differences.
UNMATCHED_COST = 1e6


class CrossingLike(Protocol):
    @property
    def t(self) -> float: ...
    @property
    def line(self) -> str: ...
    @property
    def dir(self) -> str: ...


ExpectedT = TypeVar("ExpectedT", bound=CrossingLike)
CountedT = TypeVar("CountedT", bound=CrossingLike)


@dataclass
class CrossingMatch(Generic[ExpectedT, CountedT]):
    """The pairs, and the expected (`missed`) and counted (`extra`) crossings in no pair, in order of time."""

    pairs: list[tuple[ExpectedT, CountedT]] = field(default_factory=list)
    missed: list[ExpectedT] = field(default_factory=list)
    extra: list[CountedT] = field(default_factory=list)


def match_crossings(
    expected: Sequence[ExpectedT],
    counted: Sequence[CountedT],
    tolerance_s: float,
    compute_extra_cost: Callable[[ExpectedT, CountedT], float] = lambda expected, counted: 0.0,
) -> CrossingMatch[ExpectedT, CountedT]:
    """Match crossings that have the same line and direction, and are at most `tolerance_s` apart.

    The cost of a pair is its squared time difference plus `compute_extra_cost`. Infinity forbids the pair.
    """
    match: CrossingMatch[ExpectedT, CountedT] = CrossingMatch()
    for cluster in _split_into_clusters([*expected, *counted], tolerance_s):
        rows = [expected[index] for index in cluster if index < len(expected)]
        columns = [counted[index - len(expected)] for index in cluster if index >= len(expected)]
        time_gaps_s = np.abs(np.subtract.outer([row.t for row in rows], [column.t for column in columns]))
        costs = np.full(time_gaps_s.shape, np.inf)
        for row, column in np.argwhere(time_gaps_s <= tolerance_s).tolist():
            costs[row, column] = time_gaps_s[row, column] ** 2 + compute_extra_cost(
                rows[row], columns[column]
            )
        column_by_row = solve_assignment(costs, UNMATCHED_COST)
        match.pairs += [(rows[row], columns[column]) for row, column in column_by_row.items()]
        matched_columns = set(column_by_row.values())
        match.missed += [crossing for row, crossing in enumerate(rows) if row not in column_by_row]
        match.extra += [crossing for column, crossing in enumerate(columns) if column not in matched_columns]
    match.missed.sort(key=attrgetter("t"))
    match.extra.sort(key=attrgetter("t"))
    return match


def _split_into_clusters(crossings: Sequence[CrossingLike], tolerance_s: float) -> Iterator[list[int]]:
    """Yield the indices of groups that no pair can span, so that each cost matrix stays small."""
    get_sort_key = attrgetter("line", "dir", "t")
    cluster: list[int] = []
    for index in sorted(range(len(crossings)), key=lambda index: get_sort_key(crossings[index])):
        if cluster and not _can_match(crossings[cluster[-1]], crossings[index], tolerance_s):
            yield cluster
            cluster = []
        cluster.append(index)
    if cluster:
        yield cluster


def _can_match(first: CrossingLike, second: CrossingLike, tolerance_s: float) -> bool:
    return first.line == second.line and first.dir == second.dir and abs(second.t - first.t) <= tolerance_s
