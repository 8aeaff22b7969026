"""`transom compare` and `transom bench`, run through their command lines."""

import re

import cv2
import pytest

from tests.support.commands import run_transom, write_config
from tests.support.video_helpers import UPWARD_ROUTE, render_walkers

pytestmark = pytest.mark.slow


def write_images(directory, images):
    for index, image in enumerate(images):
        cv2.imwrite(str(directory / f"{index}.bmp"), image)


@pytest.fixture(scope="module")
def compare_rows(tmp_path_factory):
    """The cells of the table that `transom compare` prints when one of two true crossings is counted."""
    directory = tmp_path_factory.mktemp("compare")
    (directory / "truth.csv").write_text("time,direction\n2.5,in\n4,out\n")
    write_images(directory, render_walkers(UPWARD_ROUTE))
    options = ["--config", write_config(directory), "--truth", directory / "truth.csv", "--only", "motion"]
    result = run_transom("compare", directory, *options)
    return [re.split(r"\s{2,}", line) for line in result.stdout.splitlines()[1:]]


def test_compare_runs_every_method_of_the_role(compare_rows):
    names = {row[0] for row in compare_rows}
    assert names == {"as configured", "motion: box-kalman", "motion: extended-kalman", "motion: particle"}


def test_compare_scores_against_ground_truth(compare_rows):
    assert {tuple(row[1:4]) for row in compare_rows} == {("0.500", "1", "0")}


def test_compare_sorts_equal_scores_by_time(compare_rows):
    frame_times_ms = [float(row[4]) for row in compare_rows]
    assert frame_times_ms == sorted(frame_times_ms)


def test_bench_prints_time_and_counts_for_each_scene():
    rows = {row[0]: row[1:] for row in map(str.split, run_transom("bench").stdout.splitlines()[3:6])}
    assert rows["empty"][-2:] == ["0", "0"]
    assert int(rows["steady"][-2]) == pytest.approx(int(rows["steady"][-1]), abs=1)
    assert float(rows["crowded"][0]) > 0
