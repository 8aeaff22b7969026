"""`transom.MultiObjectTracker`."""

import numpy as np
import pytest

from tests.support.seeds import for_each_seed
from transom import MultiObjectTracker
from transom.algorithms.method_table import METHOD_MODULES

FRAME_COUNT = 25
BOXES = np.array([[-30, 100, 20, 220], [300, 90, 350, 215], [3000, 1500, 3080, 1700]], float)
STEPS = np.array([[2, 0, 2, 0], [-3, 1, -3, 1], [4, 0, 4, 0]])
SCORES = np.full(len(BOXES), 0.9)


def track_boxes(tracker, scores=SCORES, scale=1):
    return [tracker.update(scale * (BOXES + index * STEPS), scores) for index in range(FRAME_COUNT)]


@for_each_seed
@pytest.mark.parametrize("association", METHOD_MODULES["association"])
def test_each_id_stays_with_one_object_when_rows_are_shuffled(association, seed):
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(len(BOXES)) for _ in range(FRAME_COUNT)]
    inputs = [(BOXES + index * STEPS)[order] for index, order in enumerate(orders)]
    tracker = MultiObjectTracker(fps=30, association=association)
    results = [tracker.update(boxes, SCORES) for boxes in inputs] + tracker.finish()
    decided = [tracks for tracks in results if tracks.frame_index >= 0]
    assert [tracks.frame_index for tracks in decided] == list(range(FRAME_COUNT))
    assert len(decided[-1]) == len(BOXES)
    pairs = set()
    for tracks in decided:
        assert tracks.boxes == pytest.approx(inputs[tracks.frame_index][tracks.detection_indices], abs=5)
        pairs.update(zip(tracks.ids, orders[tracks.frame_index][tracks.detection_indices], strict=True))
    assert len(pairs) == len(BOXES)


@pytest.mark.parametrize("scale", [1e-4, 100])
def test_tracks_do_not_depend_on_unit_of_coordinates(scale):
    expected = track_boxes(MultiObjectTracker())[-1]
    assert track_boxes(MultiObjectTracker(), scale=scale)[-1].boxes == pytest.approx(scale * expected.boxes)


@pytest.mark.parametrize("empty_boxes", [[], np.empty((0, 4), np.float32)])
def test_ids_continue_after_empty_frame(empty_boxes):
    tracker = MultiObjectTracker()
    tracker.update(empty_boxes, [])
    expected_ids = track_boxes(tracker)[-1].ids.tolist()
    tracks = tracker.update(empty_boxes, [])
    assert (tracks.ids.shape, tracks.boxes.shape, tracks.detection_indices.shape) == ((0,), (0, 4), (0,))
    assert tracker.update(BOXES + (FRAME_COUNT + 1) * STEPS, SCORES).ids.tolist() == expected_ids


def test_low_scores_give_warning_until_threshold_is_lowered():
    low_scores = np.full(len(BOXES), 0.1)
    with pytest.warns(RuntimeWarning, match="highest score is 0.1 "):
        assert len(track_boxes(MultiObjectTracker(fps=15), low_scores)[-1]) == 0
    assert len(track_boxes(MultiObjectTracker(fps=15, score_threshold=0.01), low_scores)[-1]) == len(BOXES)


@pytest.mark.parametrize(
    ("boxes", "scores", "error_type", "expected_message"),
    [
        (None, [], TypeError, "boxes must contain"),
        (BOXES, None, TypeError, "scores must contain"),
        (BOXES[0], [0.9], ValueError, r"shape \(n, 4\)"),
        (BOXES[:, :3], SCORES, ValueError, r"shape \(n, 4\)"),
        (BOXES, SCORES[:2], ValueError, "one for each box"),
        (BOXES, 100 * SCORES, ValueError, "between 0 and 1, got 90"),
        (BOXES, np.nan * SCORES, ValueError, "scores must be finite"),
        (np.inf * BOXES, SCORES, ValueError, "boxes must be finite"),
        (1e300 * BOXES, SCORES, ValueError, "boxes must be within"),
        ([[300, 90, 50, 125]], [0.9], ValueError, "right > left"),
        (np.tile(BOXES, (200, 1)), np.tile(SCORES, 200), ValueError, "increase max_tracks"),
    ],
)
def test_invalid_detections_are_rejected_without_advancing_time(boxes, scores, error_type, expected_message):
    tracker = MultiObjectTracker()
    with pytest.raises(error_type, match=expected_message):
        tracker.update(boxes, scores)
    assert tracker.update(BOXES, SCORES).frame_index == 0
