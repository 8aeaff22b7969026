"""The behaviour that every motion filter and associator must have in the frame pipeline."""

import gc
import tracemalloc

import numpy as np
import pytest

from tests.support.scripted_detector import (
    count_directions,
    generate_traffic,
    make_detections,
    run_routes,
    select_crossings,
)
from transom.algorithms.geometry.view import View
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.registry import Setup, choose_method
from transom.algorithms.tracking.factory import create_tracker

pytestmark = pytest.mark.slow

ALL_PAIRS = [
    {"motion": motion, "association": association}
    for motion in METHOD_MODULES["motion"]
    for association in METHOD_MODULES["association"]
]
PAIRS_WITH_ONE_DEFAULT = [
    pair for pair in ALL_PAIRS if pair["motion"] == "kalman" or pair["association"] == "optimal"
]


def format_pair(pair):
    return "+".join(pair.values())


@pytest.mark.parametrize("methods", ALL_PAIRS, ids=format_pair)
def test_every_combination_counts_two_way_traffic(methods):
    routes, true_directions = generate_traffic(seed=3, person_count=6)
    assert sorted(count_directions(routes, noise=0.1, tracker=methods)) == sorted(true_directions)


@pytest.mark.parametrize("methods", PAIRS_WITH_ONE_DEFAULT, ids=format_pair)
def test_same_input_gives_the_same_events(methods):
    routes, _ = generate_traffic(seed=4, person_count=3)
    first_events, _ = run_routes(routes, noise=0.1, after_s=0, tracker=methods)
    second_events, _ = run_routes(routes, noise=0.1, after_s=0, tracker=methods)
    assert select_crossings(first_events)
    assert first_events == second_events


@pytest.mark.parametrize("methods", PAIRS_WITH_ONE_DEFAULT, ids=format_pair)
@pytest.mark.parametrize("fps", [5, 30])
def test_crossing_during_a_detection_gap_is_counted(methods, fps):
    route = [(0, 0.5, 1), (3, 0.5, 0)]
    assert count_directions([route], fps=fps, is_hidden=lambda t: 1 < t < 2, tracker=methods) == ["in"]


@pytest.mark.parametrize("methods", PAIRS_WITH_ONE_DEFAULT, ids=format_pair)
def test_memory_is_bounded_while_the_track_table_overflows(methods):
    setup = Setup(View((100, 100), 0.1), max_tracks=16)
    rng = np.random.default_rng(0)
    motion = choose_method("motion", methods["motion"]).build(setup)
    associator = choose_method("association", methods["association"]).build(setup)
    tracker = create_tracker(setup, motion, associator)
    allocated_bytes = []
    for frame_index in range(40):
        if frame_index == 20:
            tracemalloc.start()
        tracker.predict(frame_index / 10)
        tracks = tracker.update(make_detections(rng.random((40, 2))), setup.view.create_full_cell_mask())
        if frame_index in (29, 39):
            gc.collect()  # Also empties the interpreter's free lists, which count as allocated.
        current_bytes, peak_bytes = tracemalloc.get_traced_memory()
        allocated_bytes.append(current_bytes)
    tracemalloc.stop()
    assert 0 < len(tracks) <= 16
    assert tracker.overflow_count > 0
    assert allocated_bytes[-1] - allocated_bytes[29] < 50_000
    assert peak_bytes < 2_000_000
