import pytest

from transom.common.protocol.events import Crossing
from transom.common.spreadsheet import TableError
from transom.tools.evaluation.ground_truth import read_ground_truth_rows
from transom.tools.evaluation.totals import Total, TotalsResult, are_period_totals

HEADER = "time,direction,count\n"
DURATION_S = 600


@pytest.fixture
def read_rows(tmp_path):
    def read(content):
        (tmp_path / "truth.csv").write_text(content)
        return read_ground_truth_rows(tmp_path / "truth.csv", ["door"])

    return read


def evaluate_totals(rows, in_times=(), out_times=()):
    crossings = [Crossing(t, "door", "in", 1, 0.5, 0.5) for t in in_times]
    crossings += [Crossing(t, "door", "out", 1, 0.5, 0.5) for t in out_times]
    return TotalsResult(rows, crossings, 0.95, ["door"])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (HEADER + "0:40,in,3\n0:40,out,7\n", True),
        ("0:40,in,3\n0:40,out,7\n", True),
        ("Front door\n\nTime;Dir;Count\n5:00;IN;1\n5:00;OUT;0\n", True),
        (HEADER + "2:13,in,41\n", True),
        (HEADER + "5:00,in,2\n9:59,in,3\n", True),
        (HEADER + "0:04,in,2\n0:12,out,1\n", False),
        (HEADER + "10,in,2\n20,out,3\n", False),
        (HEADER + "0:04,in,1\n0:04,out,1\n", False),
        (HEADER + "0:04,in,1\n0:31,in,25\n9:59,out,1\n", False),
        ("time,direction\n10:00,in\n10:00,out\n", False),
        (HEADER, False),
    ],
)
def test_totals_are_told_from_a_tally_with_groups(read_rows, content, expected):
    assert are_period_totals(read_rows(content), DURATION_S) == expected


def test_each_time_ends_its_period_and_later_counts_are_not_judged(read_rows):
    result = evaluate_totals(read_rows(HEADER + "2:00,in,1\n1:00,in,3\n"), in_times=(5, 59, 61, 119, 121))
    assert result.periods == [
        Total("door in, 0:00.0 to 1:00.0", 3, 2),
        Total("door in, 1:00.0 to 2:00.0", 1, 2),
    ]
    assert (result.overall.net_error, result.status) == (0, "totals agree")
    assert result.unjudged == {"door out": 0}


def test_errors_of_the_two_directions_do_not_cancel(read_rows):
    result = evaluate_totals(read_rows(HEADER + "99,in,50\n99,out,50\n"), range(60), range(40))
    assert (result.overall.net_error, result.status) == (0, "failed")
    assert "+10 (+20.0%)" in result.format_text()


def test_errors_of_two_periods_do_not_cancel(read_rows):
    rows = read_rows(HEADER + "100,in,50\n200,in,10\n")
    result = evaluate_totals(rows, [*range(10), *range(110, 160)])
    assert (result.overall.net_error, result.status) == (0, "failed")
    assert "and it is 133.3%" in result.format_conclusion()


def test_one_error_in_few_crossings_is_inconclusive(read_rows):
    assert evaluate_totals(read_rows(HEADER + "99,in,10\n"), range(9)).status == "too few to tell"


def test_running_totals_are_named_as_the_cause_of_failure(read_rows):
    result = evaluate_totals(read_rows(HEADER + "20,in,20\n40,in,40\n60,in,60\n"), range(60))
    assert "not the running total" in result.format_conclusion()


def test_two_totals_for_one_period_are_rejected(read_rows):
    with pytest.raises(TableError, match="row 2 has a total for the same period"):
        evaluate_totals(read_rows(HEADER + "99,in,50\n99,in,48\n"))


def test_empty_count_is_not_read_as_total_of_one(read_rows):
    with pytest.raises(TableError, match="enter 0 if nobody crossed"):
        evaluate_totals(read_rows(HEADER + "99,in,\n99,out,48\n"))
