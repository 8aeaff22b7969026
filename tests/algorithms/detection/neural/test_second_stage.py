"""Which detections the second stage examines, and how its verdicts follow them."""

import numpy as np
import pytest

from transom.algorithms.calibration import ScoreCalibration
from transom.algorithms.detection.neural.second_stage import SecondStage
from transom.algorithms.geometry.view import View
from transom.algorithms.types import Detections, Frame

SHOULDER_WIDTH = 0.1
VIEW = View((100, 100), SHOULDER_WIDTH)
IMAGE = np.zeros((100, 100, 3), np.uint8)
SPEED = 0.3
"""Of every detection, down the image, in image widths per second."""
LINE_DISTANCES = (np.abs(VIEW.compute_cell_centres()[:, 1] - 0.5) / SHOULDER_WIDTH).reshape(VIEW.grid_shape)


class ScriptedVerifier:
    """Rejects whatever is in the left half of the image, and accepts the rest."""

    def __init__(self):
        self.examined_rows = []

    def compute_log_odds(self, image, centre_px, shoulders_px):
        self.examined_rows.append(round(centre_px[1]))
        return -4.0 if centre_px[0] < 50 else 2.0


@pytest.fixture
def verifier():
    return ScriptedVerifier()


@pytest.fixture
def stage(verifier):
    return SecondStage(verifier, VIEW, ScoreCalibration(slope=0.5, offset=0))


def run_pass(stage, t, points, score=0.5, max_count=99):
    """Return the corrected scores of detections at `points`."""
    points = np.array(points, float).reshape(-1, 2)
    boxes = np.hstack([points - SHOULDER_WIDTH / 2, points + SHOULDER_WIDTH / 2])
    velocities = np.tile([0, SPEED], (len(points), 1))
    stage.set_detections(t, Detections(points, boxes, np.full(len(points), score), velocities))
    stage.examine_candidates(Frame(t, IMAGE), min(stage.select_candidates(LINE_DISTANCES), max_count))
    return stage.get_corrected_detections().scores.tolist()


def test_verdict_is_added_to_log_odds_near_line_only(stage):
    scores = run_pass(stage, 0, [(0.2, 0.5), (0.8, 0.5), (0.2, 0.05)])
    assert scores == pytest.approx([0.119, 0.731, 0.5], abs=0.001)


def test_short_budget_examines_nearest_to_line_first(stage, verifier):
    run_pass(stage, 0, [(0.6, 0.32), (0.7, 0.5), (0.9, 0.58)], max_count=2)
    assert verifier.examined_rows == [50, 58]


def test_certain_person_is_examined_once(stage, verifier):
    for t in (0, 0.2, 0.4, 0.6):
        run_pass(stage, t, [(0.8, 0.4 + SPEED * t)], score=0.8)
    assert verifier.examined_rows == [40]


def test_rejection_follows_object_away_from_line_and_over_a_missed_pass(stage):
    run_pass(stage, 0, [(0.2, 0.68)])
    run_pass(stage, 0.2, [])
    assert run_pass(stage, 0.4, [(0.2, 0.8)]) == pytest.approx([0.119], abs=0.001)


def test_rejection_does_not_pass_to_the_next_object(stage):
    run_pass(stage, 0, [(0.2, 0.5)])
    assert run_pass(stage, 0.2, [(0.2, 0.56), (0.2, 0.47)], max_count=0) == pytest.approx(
        [0.119, 0.5], abs=0.001
    )


@pytest.mark.parametrize(("pause_s", "is_lowered"), [(1, True), (60, False)])
def test_many_rejections_lower_other_scores_for_a_while(stage, pause_s, is_lowered):
    for t in range(20):
        run_pass(stage, t, [(x, y) for x in (0.1, 0.25, 0.4) for y in (0.35, 0.5, 0.65)])
    (score,) = run_pass(stage, 19 + pause_s, [(0.8, 0.5)])
    assert (score < 0.7) == is_lowered


def test_acceptance_does_not_raise_a_second_peak_on_one_person(stage):
    assert run_pass(stage, 0, [(0.8, 0.5), (0.86, 0.5)]) == pytest.approx([0.731, 0.5], abs=0.001)
