import re
import tracemalloc
from datetime import datetime

import numpy as np
import pytest

from transom.common.protocol.events import Crossing
from transom.tools.evaluation.acceptance import AcceptanceResult, Score
from transom.tools.evaluation.certificate import Certificate, Subject
from transom.tools.evaluation.diagnosis import Diagnosis
from transom.tools.evaluation.ground_truth import GroundTruthCrossing


def evaluate_counts(true, counted, line_name="door"):
    """`true` and `counted` are lists of (t, direction)."""
    ground_truth = [
        GroundTruthCrossing(t, line_name, direction, row) for row, (t, direction) in enumerate(true)
    ]
    crossings = [Crossing(t, line_name, direction, track=1, x=0.5, y=0.5) for t, direction in counted]
    return AcceptanceResult(ground_truth, crossings, target_accuracy=0.95)


def make_entries(count, interval_s=5.0):
    return [(interval_s * index, "in") for index in range(count)]


def test_miss_and_false_count_do_not_cancel():
    result = evaluate_counts([(1, "in"), (10, "in"), (20, "out")], [(1.8, "in"), (15, "in"), (20, "in")])
    assert result.scores == [
        Score("door in", true_count=2, missed_count=1, false_count=2),
        Score("door out", true_count=1, missed_count=1, false_count=0),
    ]
    assert [(error.t, error.kind) for error in result.errors] == [(15, "wrong time"), (20, "wrong direction")]


def test_dense_queue_matches_fully_when_ground_truth_is_late():
    counted = make_entries(50, interval_s=0.8)
    assert evaluate_counts([(t + 1.5, direction) for t, direction in counted], counted).errors == []


@pytest.mark.slow
def test_matching_memory_is_subquadratic_for_continuous_traffic():
    true = [(0.6 * index, ("in", "out")[index // 5 % 2]) for index in range(3000)]
    tracemalloc.start()
    result = evaluate_counts(true, true[1:])
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    full_matrix_bytes = 8 * len(true) ** 2
    assert [error.t for error in result.errors] == [0]
    assert peak_bytes < full_matrix_bytes / 10


@pytest.mark.parametrize(
    ("true_count", "counted_count", "expected_status"),
    [
        (0, 0, "too few to tell"),
        (51, 51, "too few to tell"),
        (52, 52, "passed"),
        (100, 96, "too few to tell"),
        (300, 294, "passed"),
        (100, 85, "failed"),
        (0, 10, "failed"),
    ],
)
def test_status_depends_on_sample_size(true_count, counted_count, expected_status):
    result = evaluate_counts(make_entries(true_count), make_entries(counted_count))
    assert result.status == expected_status
    assert result.format_text().splitlines()[-1].lower().startswith(expected_status)


@pytest.mark.parametrize("true_count", [20, 200])
def test_bias_interval_has_95_percent_coverage(true_count):
    rng = np.random.default_rng(0)
    trial_count = 500
    missed_counts = rng.binomial(true_count, 0.06, trial_count)
    false_counts = rng.poisson(true_count * 0.02, trial_count)
    true_bias_percent = 2 - 6
    covered_count = 0
    for missed_count, false_count in zip(missed_counts, false_counts, strict=True):
        text = Score("", true_count, missed_count, false_count).format_bias()
        _, lower_bound, upper_bound = map(float, re.findall(r"[-+][\d.]+", text))
        covered_count += lower_bound <= true_bias_percent <= upper_bound
    assert covered_count >= 0.95 * trial_count


@pytest.mark.parametrize("true_count", [20, 60, 300])
def test_accuracy_interval_has_about_90_percent_coverage(true_count):
    """Counts are discrete, so the coverage varies with the error rate around its nominal value."""
    rng = np.random.default_rng(true_count)
    trial_count = 400
    coverages = []
    for error_rate in np.linspace(0.01, 0.15, 15):
        missed_counts = rng.binomial(true_count, 0.7 * error_rate, trial_count).tolist()
        false_counts = rng.poisson(0.3 * error_rate * true_count, trial_count).tolist()
        scores = [Score("", true_count, *counts) for counts in zip(missed_counts, false_counts, strict=True)]
        lower_bounds, upper_bounds = np.transpose([score.compute_accuracy_bounds() for score in scores])
        coverages.append(np.mean((lower_bounds <= 1 - error_rate) & (1 - error_rate <= upper_bounds)))
    assert 0.88 <= np.mean(coverages) <= 0.93
    assert min(coverages) >= 0.8


@pytest.mark.parametrize("seed", range(20))
def test_every_breakdown_and_the_error_list_add_up_to_overall_score(seed):
    rng = np.random.default_rng(seed)
    true, counted = (
        [(rng.uniform(0, 60), str(rng.choice(["in", "out"]))) for _ in range(25)] for _ in range(2)
    )
    result = evaluate_counts(true, counted)
    for scores in (result.scores, result.direction_scores, result.density_scores):
        sums = [
            sum(getattr(score, name) for score in scores)
            for name in ("true_count", "missed_count", "false_count")
        ]
        assert Score("all", *sums) == result.overall
    assert sum(error.entry is not None for error in result.errors) == result.overall.missed_count
    assert sum(error.crossing is not None for error in result.errors) == result.overall.false_count


def test_density_is_the_number_of_marks_within_three_seconds():
    true = [(t, "in") for t in (10, 30, 32, 50, 50, 51, 52)]
    result = evaluate_counts(true, [*true[:-1], (70, "in")])
    counts = [(score.true_count, score.missed_count, score.false_count) for score in result.density_scores]
    assert counts == [(1, 0, 1), (2, 0, 0), (4, 1, 0)]


@pytest.mark.parametrize(
    ("counted", "expected_descriptions"),
    [
        ((10.5, "out"), ["wrong direction: door in (row 0), counted out (track 1)"]),
        ((13.6, "in"), ["wrong time: door in (row 0), counted 3.6 s later (track 1)"]),
        ((17, "in"), ["missed: door in (row 0)", "false: door in (track 1)"]),
    ],
)
def test_one_person_is_listed_once_but_scored_as_miss_and_false_count(counted, expected_descriptions):
    result = evaluate_counts([(10, "in")], [counted])
    assert [error.description for error in result.errors] == expected_descriptions
    assert result.overall.error_count == 2


def test_line_without_ground_truth_is_reported_as_not_judged():
    crossings = [Crossing(1, name, "in", 1, 0.5, 0.5) for name in ("door", "side")]
    result = AcceptanceResult([GroundTruthCrossing(1, "door", "in", 2)], crossings, 0.95, ["door", "side"])
    assert (
        "side was not judged: the ground truth has no entry for it; Transom counted 1."
        in result.format_text()
    )


def test_certificate_escapes_every_name():
    result = evaluate_counts([(1, "in")], [], line_name='"<script>')
    subject = Subject("<b>", "<b>", datetime(2027, 1, 8), "<b>", "<b>", "<b>.mp4", ["<b>"])
    page = Certificate(
        subject, result, [Diagnosis(result.errors[0], "<b>", [], 0)], [[b"jpeg"]]
    ).render_page()
    assert "&#34;&lt;script&gt; in" in page
    assert not re.search("<b>|<script>", page)
