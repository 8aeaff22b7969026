"""The associators that delay a decision until they have seen later frames."""

import numpy as np
import pytest

from tests.support.scripted_detector import count_directions, make_detections, run_routes, select_crossings
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import AssociationContext, LaterFrame
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.costs import compute_pair_costs

pytestmark = pytest.mark.parametrize("name", ["mht", "pmht"])

SETUP = Setup(View((100, 100), 0.1), 4)
FRAME_INTERVAL_S = 0.2


def choose_detection(name, points, later_points):
    """Return the index in `points` that is assigned to a track that started at (0.5, 0.5)."""
    slots = np.array([0])
    motion = choose_method("motion", "kalman").build(SETUP)
    motion.initiate_tracks(slots, make_detections([(0.5, 0.5)]))
    motion.predict(slots, FRAME_INTERVAL_S)
    detections = make_detections(points)
    later_frames = [LaterFrame(FRAME_INTERVAL_S, make_detections([point])) for point in later_points]
    context = AssociationContext(motion, slots, detections, later_frames)
    associator = choose_method("association", name).build(SETUP)
    return associator.associate(compute_pair_costs(motion, slots, detections), 6.0, context)[0].argmax()


def test_associator_rejects_nearer_false_detection_given_later_frames(name):
    points = [(0.46, 0.5), (0.56, 0.5)]
    later_points = [(0.62, 0.5), (0.68, 0.5), (0.74, 0.5)]
    assert choose_detection("optimal", points, later_points) == 0
    assert choose_detection(name, points, later_points) == 1


def test_crossings_match_optimal_association_in_unambiguous_scene(name):
    routes = [[(0, 0.3, 0.9), (2, 0.3, 0.1)], [(1, 0.7, 0.1), (3, 0.7, 0.9)]]
    baseline = select_crossings(run_routes(routes, tracker={"association": "optimal"})[0])
    crossings = select_crossings(run_routes(routes, tracker={"association": name})[0])
    assert [(crossing.dir, crossing.track) for crossing in baseline] == [("in", 1), ("out", 2)]
    assert [(crossing.dir, crossing.track) for crossing in crossings] == [("in", 1), ("out", 2)]
    assert [crossing.t for crossing in crossings] == pytest.approx(
        [crossing.t for crossing in baseline], abs=0.01
    )


def test_finish_counts_crossing_in_pending_frames(name):
    route = [(0, 0.5, 0.9), (1, 0.5, 0.45)]
    assert count_directions([route], after_s=0.01, tracker={"association": name}) == ["in"]
