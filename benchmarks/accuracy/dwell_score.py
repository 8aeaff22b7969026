"""Scores measured dwell times against the ground truth."""

from itertools import zip_longest

RELATIVE_TOLERANCE = 0.05
ABSOLUTE_TOLERANCE_S = 1.0


class DwellScore:
    def __init__(self) -> None:
        self.true_s: list[float] = []
        self.measured_s: list[float] = []
        self.correct_count = 0
        self.extra_count = 0
        self.max_error_s = 0.0

    def add_visits(self, true_s: list[float], measured_s: list[float]) -> None:
        """Add one person's visits to one zone. They are paired longest first; a missed visit measures 0 s."""
        self.true_s += true_s
        self.measured_s += measured_s
        for true, measured in zip_longest(sorted(true_s, reverse=True), sorted(measured_s, reverse=True)):
            if true is None:
                self.extra_count += 1
                continue
            error_s = abs((measured or 0) - true)
            self.max_error_s = max(self.max_error_s, error_s)
            if error_s <= max(RELATIVE_TOLERANCE * true, ABSOLUTE_TOLERANCE_S):
                self.correct_count += 1

    def __str__(self) -> str:
        visit_count = len(self.true_s)
        measured_mean_s = sum(self.measured_s) / max(len(self.measured_s), 1)
        return (
            f"{self.correct_count} of {visit_count} ({self.correct_count / visit_count:.1%}) "
            f"within {RELATIVE_TOLERANCE:.0%} or {ABSOLUTE_TOLERANCE_S:g} s, {self.extra_count} extra; "
            f"mean {measured_mean_s:.2f} s (true {sum(self.true_s) / visit_count:.2f} s), "
            f"total {sum(self.measured_s):.0f} s (true {sum(self.true_s):.0f} s)"
        )
