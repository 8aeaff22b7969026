"""The number of people that `BlobAnalyser` finds in a blob."""

from typing import NamedTuple

import cv2
import numpy as np
import pytest

from transom.algorithms.detection.background.blobs import MAX_SAMPLE_COUNT, BlobAnalyser
from transom.algorithms.geometry.view import View

MASK_SIDE = 240
SHOULDER_WIDTH_PIXELS = 24
VIEW = View((MASK_SIDE, MASK_SIDE), SHOULDER_WIDTH_PIXELS / MASK_SIDE)
BIRTH_SCORE = 0.5


class Ellipse(NamedTuple):
    """In shoulder widths, with the position relative to the mask's centre."""

    width: float
    height: float
    x: float = 0
    y: float = 0


def draw_mask(*ellipses):
    mask = np.zeros((MASK_SIDE, MASK_SIDE), np.uint8)
    for width, height, x, y in SHOULDER_WIDTH_PIXELS * np.array(ellipses, float):
        cv2.ellipse(mask, ((MASK_SIDE / 2 + x, MASK_SIDE / 2 + y), (width, height), 0), 1, cv2.FILLED)
    return mask


def find_people(mask):
    return BlobAnalyser(VIEW).find_people(mask)


PAIR_MASK = draw_mask(Ellipse(1.3, 1.1, x=-0.6), Ellipse(1.3, 1.1, x=0.6))


@pytest.mark.parametrize("axis", [0, 1])
def test_find_people_splits_two_people_abreast(axis):
    detections = find_people(PAIR_MASK.T.copy() if axis else PAIR_MASK)
    assert sorted(detections.points[:, axis]) == pytest.approx([0.44, 0.56], abs=0.01)


@pytest.mark.parametrize("axis", [0, 1])
def test_find_people_does_not_split_round_blob_with_area_of_pair(axis):
    mask = draw_mask(Ellipse(1.75, 1.6))
    assert cv2.countNonZero(PAIR_MASK) == pytest.approx(cv2.countNonZero(mask), rel=0.05)
    assert len(find_people(mask.T.copy() if axis else mask)) == 1


@pytest.mark.parametrize(("x", "expected_count"), [(3.6, 1), (0, 2)], ids=["image_edge", "image_centre"])
def test_find_people_splits_elongated_blob_unless_perspective_explains_it(x, expected_count):
    assert len(find_people(draw_mask(Ellipse(2.6, 1.45, x=x)))) == expected_count


@pytest.mark.parametrize(
    ("ellipses", "expected_count"),
    [([Ellipse(1.25, 3.9)], 1), ([Ellipse(1, 2.7, x=-0.45), Ellipse(1, 2.7, x=0.45)], 2)],
    ids=["tall_person", "pair"],
)
def test_find_people_uses_learned_shape_in_side_view(ellipses, expected_count):
    analyser = BlobAnalyser(VIEW)
    person_mask = draw_mask(Ellipse(1.1, 3.2))
    for _ in range(MAX_SAMPLE_COUNT):
        analyser.find_people(person_mask)
    assert len(analyser.find_people(draw_mask(*ellipses))) == expected_count


def test_child_sized_blob_scores_above_birth_score():
    (score,) = find_people(draw_mask(Ellipse(0.7, 0.7))).scores
    assert score > BIRTH_SCORE


def test_small_blob_scores_below_birth_score():
    (score,) = find_people(draw_mask(Ellipse(0.45, 0.45))).scores
    assert score < BIRTH_SCORE


@pytest.mark.parametrize(("distance", "expected_count"), [(1.3, 1), (3, 2)], ids=["adjacent", "distant"])
def test_find_people_drops_fragment_only_next_to_larger_blob(distance, expected_count):
    mask = draw_mask(Ellipse(1.4, 1.4), Ellipse(0.7, 0.7, y=distance))
    assert len(find_people(mask)) == expected_count
