"""The birth and exit hypotheses of `mht`."""

from itertools import islice

import numpy as np
import pytest

from tests.support.scripted_detector import make_detections
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import AssociationContext, LaterFrame
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.association.hypotheses import (
    Branch,
    EventCosts,
    Hypothesis,
    TrackHypothesis,
    generate_children,
)
from transom.algorithms.tracking.association.murty import UNASSIGNED
from transom.algorithms.tracking.costs import compute_pair_costs

SETUP = Setup(View((100, 100), 0.1), 4)
FRAME_INTERVAL_S = 0.1
MISS_COST = 5.3
EVENT_COSTS = EventCosts(miss=1.5, birth=2.0, exit=4.0)


def is_assigned_to_track(name, points_by_frame, **options):
    """Return whether the first frame's detection continues a track that stands at (0.5, 0.5)."""
    slots = np.array([0])
    motion = choose_method("motion", "kalman").build(SETUP)
    motion.initiate_tracks(slots, make_detections([(0.5, 0.5)]))
    for _ in range(10):
        motion.correct(slots, make_detections([(0.5, 0.5)]), np.ones((1, 1)))
        motion.predict(slots, FRAME_INTERVAL_S)
    detections, *later_detections = [make_detections(points) for points in points_by_frame]
    later_frames = [LaterFrame(FRAME_INTERVAL_S, frame) for frame in later_detections]
    context = AssociationContext(motion, slots, detections, later_frames)
    associator = choose_method("association", name, **options).build(SETUP)
    return bool(associator.associate(compute_pair_costs(motion, slots, detections), MISS_COST, context).any())


def test_mht_revises_birth_that_optimal_assigns_to_missed_track():
    points_by_frame = [[(0.58, 0.5)]] + [[(0.5, 0.5), (0.58 + 0.02 * step, 0.5)] for step in (1, 2, 3)]
    assert is_assigned_to_track("optimal", points_by_frame)
    assert not is_assigned_to_track("mht", points_by_frame)


def test_mht_continues_track_when_no_second_person_appears():
    assert is_assigned_to_track("mht", [[(0.58 + 0.02 * step, 0.5)] for step in range(4)])


def test_exit_cost_decides_between_sudden_turn_and_exit_with_birth():
    points_by_frame = [[(0.59 + 0.06 * step, 0.5)] for step in range(4)]
    assert not is_assigned_to_track("mht", points_by_frame, exit_cost=0, birth_cost=0)
    assert is_assigned_to_track("mht", points_by_frame, exit_cost=20, birth_cost=0)


@pytest.mark.parametrize("seed", range(20))
def test_deferred_costs_equal_cheapest_explicit_explanation(seed):
    """One track is detected in a random subset of the frames. Only its final misses can be an exit."""
    is_detected = np.random.default_rng(seed).random(8) < 0.3
    pair_cost = -50.0
    hypothesis = Hypothesis(0.0, (), (TrackHypothesis(Branch(0, UNASSIGNED), 0.0, EVENT_COSTS.exit),))
    for has_detection in is_detected:
        pair_costs = np.full((1, int(has_detection)), pair_cost)
        (hypothesis,) = islice(generate_children(hypothesis, [0], pair_costs, EVENT_COSTS), 1)
    living_frame_count = max(np.flatnonzero(is_detected) + 1, default=0)
    final_miss_cost = EVENT_COSTS.miss * (len(is_detected) - living_frame_count)
    expected_cost = pair_cost * is_detected.sum() + EVENT_COSTS.miss * living_frame_count
    assert hypothesis.cost == pytest.approx(expected_cost + min(final_miss_cost, EVENT_COSTS.exit))
