from dataclasses import replace

import numpy as np
import pytest

from transom.algorithms.calibration import load_calibration
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import list_methods
from transom.algorithms.types import Detections

pytest.importorskip("sklearn", reason="needs the train extra")
from transom.training.calibration.counting import ClipCounter
from transom.training.calibration.detection import (
    DetectedClip,
    DetectedFrame,
    ScoreFit,
    convert_to_common_scale,
    fit_scores,
)
from transom.training.calibration.track_score import fit_score_model

pytestmark = pytest.mark.slow
VIEW = View((100, 100), 0.1)


def create_clip(person_score, object_score):
    """A person at x = 0.2 and an object at x = 0.8 move down the image, across the grid's three rows."""
    frames = []
    for index in range(16):
        y = 0.1 + 0.055 * index
        points = np.array([(0.2, y), (0.8, y)])
        detections = Detections(points, np.tile(points, 2), np.array([person_score, object_score]))
        frames.append(DetectedFrame(0.2 * index, detections, {0: (0.2, y)}))
    return DetectedClip(VIEW, frames)


def test_every_other_detector_has_a_calibration():
    names = {method.name for method in list_methods("detector")}
    assert set(load_calibration().detectors) == names - {"centre-net"}


@pytest.mark.parametrize(
    ("scores", "expected"), [((0.9, 0.1), (0, 0)), ((0.9, 0.9), (0, 3)), ((0.1, 0.9), (3, 3))]
)
def test_errors_are_counted_at_each_row_of_grid(scores, expected):
    assert ClipCounter(create_clip(*scores)).count_errors(load_calibration().tracker) == expected


def test_fit_removes_errors_of_an_object_that_scores_near_a_person():
    clip = create_clip(person_score=0.7, object_score=0.45)
    model = fit_score_model([clip])
    assert ClipCounter(clip).count_errors(model) == (0, 0)
    assert ClipCounter(clip).count_errors(replace(model, detection_rate=9)).false > 0


def test_calibration_puts_even_odds_between_people_and_objects():
    fit = fit_scores([create_clip(person_score=0.45, object_score=0.15)])
    calibration = convert_to_common_scale(fit, ScoreFit(weights=[2.0], intercept=0.0))
    assert calibration.apply(np.log(0.45 / 0.55)) > 0.5
    assert calibration.apply(np.log(0.15 / 0.85)) < -0.5
