"""The acceptance test: the accuracy of a replay against ground truth, with confidence intervals."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from transom.common.protocol.events import Crossing
from transom.tools.evaluation.ground_truth import GroundTruthCrossing
from transom.tools.evaluation.matching import CrossingLike, match_crossings
from transom.tools.evaluation.miscounts import list_miscounts
from transom.tools.evaluation.traffic_density import DENSITY_NAMES, DensityClassifier
from transom.tools.evaluation.video_time import format_video_time

# Ground truth is typed to the second, after a reaction time.
TOLERANCE_S = 2.0
Z_TWO_SIDED_95 = 1.96
Z_ONE_SIDED_95 = 1.645
DIRECTIONS = ("in", "out")
TABLE_HEADERS = ("", "true", "counted", "missed", "false", "bias (95% interval)")
INCONCLUSIVE: Literal["too few to tell"] = "too few to tell"

AcceptanceStatus = Literal["passed", "failed", "too few to tell"]


@dataclass(frozen=True)
class Score:
    """The error counts of one line and direction, or of all."""

    name: str
    true_count: int
    missed_count: int
    false_count: int

    @property
    def counted_count(self) -> int:
        return self.true_count - self.missed_count + self.false_count

    @property
    def error_count(self) -> int:
        return self.missed_count + self.false_count

    @property
    def accuracy(self) -> float:
        """Defined if `true_count` is not 0, like `bias`."""
        return max(1 - self.error_count / self.true_count, 0)

    @property
    def bias(self) -> float:
        return (self.false_count - self.missed_count) / self.true_count

    def compute_accuracy_bounds(self) -> tuple[float, float]:
        """Return the lower and the upper one-sided 95% Wilson bound of the accuracy."""
        errors = self.error_count
        trials = max(self.true_count, errors)
        if not trials:
            return 0.0, 1.0
        z = Z_ONE_SIDED_95
        centre = errors + z * z / 2
        margin = z * math.sqrt(errors * (trials - errors) / trials + z * z / 4)
        denominator = trials + z * z
        return max(1 - (centre + margin) / denominator, 0.0), 1 - (centre - margin) / denominator

    def format_bias(self) -> str:
        """Return the relative error of the total, with its 95% interval."""
        if not self.true_count:
            return INCONCLUSIVE
        bias = self.bias
        # Errors are Poisson counts. One pseudo-count of each type widens the interval of a perfect run.
        margin = Z_TWO_SIDED_95 * math.sqrt(self.error_count + 2) / self.true_count
        return f"{bias:+.1%} ({max(bias - margin, -1):+.1%} to {bias + margin:+.1%})"


class AcceptanceResult:
    """The comparison of `counted` with `ground_truth`.

    Only the lines that occur in `ground_truth` are evaluated, or all lines if it is empty.

    Attributes:
        scores: One per line and direction.
        direction_scores: One per direction.
        density_scores: One per traffic density.
        overall: The sum of `scores`.
        errors: In order of time.
        unjudged: The number of counts of each of `line_names` that is not evaluated.
    """

    def __init__(
        self,
        ground_truth: Sequence[GroundTruthCrossing],
        counted: Sequence[Crossing],
        target_accuracy: float,
        line_names: Sequence[str] = (),
    ) -> None:
        self.target_accuracy = target_accuracy
        counts_by_line = Counter(crossing.line for crossing in counted)
        judged_lines = {entry.line for entry in ground_truth} or {*line_names, *counts_by_line}
        evaluated = [crossing for crossing in counted if crossing.line in judged_lines]
        match = match_crossings(ground_truth, evaluated, TOLERANCE_S)

        def compute_scores(names: Iterable[str], classify: Callable[[CrossingLike], str]) -> list[Score]:
            true_counts = Counter(map(classify, ground_truth))
            missed_counts = Counter(map(classify, match.missed))
            false_counts = Counter(map(classify, match.extra))
            return [Score(name, true_counts[name], missed_counts[name], false_counts[name]) for name in names]

        self.scores = compute_scores(
            (f"{line_name} {direction}" for line_name in sorted(judged_lines) for direction in DIRECTIONS),
            lambda crossing: f"{crossing.line} {crossing.dir}",
        )
        self.direction_scores = compute_scores(DIRECTIONS, lambda crossing: crossing.dir)
        self.density_scores = compute_scores(DENSITY_NAMES, DensityClassifier(ground_truth).classify_crossing)
        self.overall = Score("all", len(ground_truth), len(match.missed), len(match.extra))
        self.errors = list_miscounts(match, TOLERANCE_S)
        self.unjudged = {name: counts_by_line[name] for name in line_names if name not in judged_lines}

    @property
    def status(self) -> AcceptanceStatus:
        lower_bound, upper_bound = self.overall.compute_accuracy_bounds()
        if lower_bound >= self.target_accuracy:
            return "passed"
        return "failed" if upper_bound < self.target_accuracy else INCONCLUSIVE

    def format_table_rows(self) -> list[tuple[str, ...]]:
        """Return the cells under `TABLE_HEADERS`, with the overall score last."""
        rows = []
        for score in (*self.scores, self.overall):
            counts = (score.true_count, score.counted_count, score.missed_count, score.false_count)
            rows.append((score.name, *map(str, counts), score.format_bias()))
        return rows

    def format_conclusion(self) -> str:
        overall = self.overall
        target = self.target_accuracy
        text = f"{self.status.capitalize()}: the target is {target:.1%}"
        if overall.true_count:
            accuracy = overall.accuracy
            lower_bound, upper_bound = overall.compute_accuracy_bounds()
            text += (
                f", and accuracy is {accuracy:.1%} (likely between {lower_bound:.1%} and {upper_bound:.1%})"
            )
        if self.status == INCONCLUSIVE:
            min_count = math.ceil(Z_ONE_SIDED_95**2 * target / (1 - target))
            text += f". Passing needs {min_count} crossings with no error, and more with errors"
        return f"{text}."

    def format_text(self, reasons: Sequence[str] = ()) -> str:
        """Return the table, the errors, the lines not judged and the conclusion.

        Args:
            reasons: One for each of `errors`, or empty.
        """
        lines = format_table([TABLE_HEADERS, *self.format_table_rows()])
        for index, error in enumerate(self.errors):
            lines.append(f"{format_video_time(error.t):>9}  {error.description}")
            if reasons:
                lines.append(f"{'':>9}  {reasons[index]}")
        return "\n".join([*lines, *format_unjudged_lines(self.unjudged), self.format_conclusion()])


def format_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Align rows that consist of a name, counts and a last cell of text."""
    name_width = max(len(row[0]) for row in rows)
    lines = []
    for name, *counts, text in rows:
        count_columns = "".join(f"{count:>9}" for count in counts)
        lines.append(f"{name:{name_width}}{count_columns}  {text}")
    return lines


def format_unjudged_lines(counts_by_name: Mapping[str, int]) -> list[str]:
    return [
        f"{name} was not judged: the ground truth has no entry for it; Transom counted {count}."
        for name, count in counts_by_name.items()
    ]
