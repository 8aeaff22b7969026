import pytest

from transom.benchmarks.accuracy.robustness import VARIATIONS, score_variations
from transom.common.protocol.events import Crossing
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    CrossingLabel,
    ErrorCounts,
    LabelledClip,
    label_scene,
)
from transom.tools.simulator import scripted


def count_errors(labels, crossings):
    """Score (t, direction, x) `crossings` on a horizontal line through the middle of the image."""
    clip = LabelledClip("a.mp4", "ordinary", (400, 300), ((0, 0.5), (1, 0.5)), (0.5, 0), 0.05, labels)
    return clip.count_errors([Crossing(t, "door", direction, 1, x, 0.5) for t, direction, x in crossings])


@pytest.mark.parametrize("crossing", [(7, "in", 0.5), (5, "out", 0.5), (5, "in", 0.7)])
def test_crossing_is_both_missed_and_false_when_time_direction_or_position_differs(crossing):
    assert count_errors([CrossingLabel(5, "in", 0.5)], [crossing]) == ErrorCounts(
        labelled=1, missed=1, false=1
    )


def test_matching_maximises_the_number_of_matched_labels():
    labels = [CrossingLabel(5, "in", 0.5), CrossingLabel(3, "in", 0.5)]
    assert count_errors(labels, [(4.4, "in", 0.5), (6, "in", 0.5)]) == ErrorCounts(
        labelled=2, missed=0, false=0
    )


@pytest.mark.parametrize(
    ("crossing_count", "missed_count", "false_count"), [(0, 1, 0), (1, 0, 0), (2, 0, 0), (3, 0, 1)]
)
def test_optional_label_matches_only_after_required_label(crossing_count, missed_count, false_count):
    labels = [CrossingLabel(5, "in", 0.5, optional=True), CrossingLabel(5, "in", 0.5)]
    errors = count_errors(labels, [(5, "in", 0.5)] * crossing_count)
    assert errors == ErrorCounts(labelled=1, missed=missed_count, false=false_count)


@pytest.mark.slow
def test_simple_scene_is_counted_exactly_under_every_variation():
    routes = [[(0.3, 0.3, 1.2), (3.3, 0.3, -0.2)], [(0.6, 0.7, -0.2), (3.6, 0.7, 1.2)]]
    scene = scripted(routes, 11, duration_s=4)
    results = score_variations(
        label_scene(scene, "simulated"), scene.read_captures(EVALUATION_FPS), VARIATIONS
    )
    errors = {name: result.errors for name, result in results.items()}
    assert errors == dict.fromkeys(VARIATIONS, ErrorCounts(labelled=2, missed=0, false=0))
    delays_s = [delay_s for result in results.values() for delay_s in result.delays_s]
    assert len(delays_s) == 2 * len(VARIATIONS)
    assert all(0 < delay_s < 1 for delay_s in delays_s)
