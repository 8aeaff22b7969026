"""Ground truth from a clicker: a total for each period, which gives the net error but not the accuracy."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Literal

from transom.common.protocol.events import Crossing
from transom.common.spreadsheet import TableError
from transom.tools.evaluation.acceptance import (
    INCONCLUSIVE,
    TOLERANCE_S,
    Score,
    format_table,
    format_unjudged_lines,
)
from transom.tools.evaluation.ground_truth import GroundTruthRow
from transom.tools.evaluation.video_time import format_video_time

MIN_MEDIAN_TOTAL = 10
"""Groups this large do not cross within seconds in half of all rows."""
PERIOD_RESOLUTION_S = 5
MIN_RISING_PERIODS = 3
TOTALS_HEADERS = ("", "true", "counted", "net error")

TotalsStatus = Literal["totals agree", "failed", "too few to tell"]


def are_period_totals(rows: Sequence[GroundTruthRow], duration_s: float) -> bool:
    """Return whether `rows` are a clicker's totals, and not a tally's groups, which use the same columns.

    The counts under test have no influence, so the reading cannot favour them.
    """
    if all(row.count == 1 for row in rows):
        return False
    directions = defaultdict(set)
    for row in rows:
        directions[row.t, row.line].add(row.dir)
    *earlier_times, last_t = sorted({row.t for row in rows})
    has_both_directions = all(len(entered) == 2 for entered in directions.values())
    has_round_periods = all(t % PERIOD_RESOLUTION_S == 0 for t in earlier_times)
    ends_with_recording = last_t >= duration_s - TOLERANCE_S
    has_large_counts = statistics.median(row.count for row in rows) >= MIN_MEDIAN_TOTAL
    return has_both_directions or has_large_counts or (has_round_periods and ends_with_recording)


@dataclass(frozen=True)
class Total:
    name: str
    true_count: int
    counted_count: int

    @property
    def net_error(self) -> int:
        return self.counted_count - self.true_count

    def format_cells(self) -> tuple[str, ...]:
        """Return the cells under `TOTALS_HEADERS`."""
        net_error = f"{self.net_error:+d}" if self.net_error else "0"
        if self.true_count:
            net_error += f" ({self.net_error / self.true_count:+.1%})"
        return self.name, str(self.true_count), str(self.counted_count), net_error


class TotalsResult:
    """The comparison of `counted` with the totals in `rows`. Each row's period ends at its time.

    Attributes:
        periods: One for each row.
        totals: One for each line and direction that has a row.
        unjudged: The number of counts of each line or direction that has no row, by its name.

    Raises:
        TableError: A row has no count, or two rows are for the same period.
    """

    def __init__(
        self,
        rows: Sequence[GroundTruthRow],
        counted: Sequence[Crossing],
        target_accuracy: float,
        line_names: Iterable[str],
    ) -> None:
        self.target_accuracy = target_accuracy
        self.periods: list[Total] = []
        self.totals: list[Total] = []
        self._are_counts_rising = True
        self._min_missed_count = 0
        times_by_name: dict[str, list[float]] = {
            f"{line_name} {direction}": [] for line_name in line_names for direction in ("in", "out")
        }
        for crossing in counted:
            times_by_name[f"{crossing.line} {crossing.dir}"].append(crossing.t)
        sorted_rows = sorted(rows, key=attrgetter("line", "dir", "t"))
        for name, series in groupby(sorted_rows, lambda row: f"{row.line} {row.dir}"):
            series_rows = list(series)
            counted_times = times_by_name.pop(name)
            periods = _compare_periods(name, series_rows, counted_times)
            total = _sum_totals(name, periods)
            self.periods += periods
            self.totals.append(total)
            self._min_missed_count += _compute_min_missed_count(series_rows, counted_times, total.net_error)
            counts = [period.true_count for period in periods]
            self._are_counts_rising &= len(counts) >= MIN_RISING_PERIODS and counts == sorted(counts)
        self.overall = _sum_totals("all", self.totals)
        self.unjudged = {name: len(times) for name, times in times_by_name.items()}

    @property
    def status(self) -> TotalsStatus:
        """The net errors of the periods, directions and lines are added without their signs."""
        score = self._compute_best_score()
        if score.true_count and score.accuracy >= self.target_accuracy:
            return "totals agree"
        return "failed" if score.compute_accuracy_bounds()[1] < self.target_accuracy else INCONCLUSIVE

    def format_conclusion(self) -> str:
        score = self._compute_best_score()
        text = f"{self.status.capitalize()}: the target allows a net error of {1 - self.target_accuracy:.1%}"
        if score.true_count:
            text += (
                f", and it is {score.error_count / score.true_count:.1%}, summed over periods and directions"
            )
        text += ". A miss and a false count cancel in a total, so totals cannot prove accuracy."
        if self.status == "failed" and self._are_counts_rising:
            text += " The counts rise in every period: enter each period's count, not the running total."
        return text

    def format_text(self) -> str:
        """Return the table, the lines not judged and the conclusion."""
        periods = self.periods if len(self.periods) > len(self.totals) else []
        rows = [total.format_cells() for total in (*periods, *self.totals, self.overall)]
        lines = [*format_table([TOTALS_HEADERS, *rows]), *format_unjudged_lines(self.unjudged)]
        return "\n".join([*lines, self.format_conclusion()])

    def _compute_best_score(self) -> Score:
        """Return the fewest errors that explain the totals."""
        false_count = self._min_missed_count + self.overall.net_error
        return Score("all", self.overall.true_count, self._min_missed_count, false_count)


def _compute_min_missed_count(
    rows: Sequence[GroundTruthRow], counted_times: Sequence[float], net_error: int
) -> int:
    """Return a lower bound of the misses in one line and direction, whose total has `net_error`.

    A count within `TOLERANCE_S` of the boundary between two periods may belong to either.
    """
    missed_count = 0
    false_count = 0
    start_t = -math.inf
    for row in rows:
        max_count = sum(start_t - TOLERANCE_S <= t < row.t + TOLERANCE_S for t in counted_times)
        min_count = sum(start_t + TOLERANCE_S <= t < row.t - TOLERANCE_S for t in counted_times)
        missed_count += max(row.count - max_count, 0)
        false_count += max(min_count - row.count, 0)
        start_t = row.t
    return max(missed_count, false_count - net_error)


def _compare_periods(
    name: str, rows: Sequence[GroundTruthRow], counted_times: Sequence[float]
) -> list[Total]:
    periods = []
    previous = None
    for row in rows:
        if not row.is_count_stated:
            raise TableError("a period's total needs a count; enter 0 if nobody crossed", row.row_number)
        if previous and previous.t == row.t:
            raise TableError(f"row {previous.row_number} has a total for the same period", row.row_number)
        start_t = previous.t if previous else 0.0
        counted_count = sum(start_t <= t < row.t for t in counted_times)
        period_name = f"{name}, {format_video_time(start_t)} to {format_video_time(row.t)}"
        periods.append(Total(period_name, row.count, counted_count))
        previous = row
    return periods


def _sum_totals(name: str, totals: Sequence[Total]) -> Total:
    return Total(
        name, sum(total.true_count for total in totals), sum(total.counted_count for total in totals)
    )
