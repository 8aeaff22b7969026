"""Tracking and counting together, through the frame pipeline."""

import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import (
    BLANK_IMAGE,
    IMAGE_SIZE,
    RouteDetector,
    count_directions,
    generate_traffic,
    run_routes,
    select_crossings,
)
from transom.appliance.pipeline.factory import create_pipeline
from transom.common.protocol.events import Crossing, LineCounts, Occupancy
from transom.hal.camera.base import Capture

UPWARD_ROUTE = [(0, 0.4, 1), (2.5, 0.4, 0)]
SHORT_LINES = {"door": {"points": [[0.3, 0.5], [0.7, 0.5]], "inside": [0.5, 0.2]}}


def test_crossing_has_the_time_and_position_of_the_intersection():
    events, _ = run_routes([[(1, 0.2, 1), (3, 0.6, 0)]])
    (crossing,) = select_crossings(events)
    assert (crossing.line, crossing.dir, crossing.y) == ("door", "in", 0.5)
    assert crossing.t == pytest.approx(2, abs=0.05)
    assert crossing.x == pytest.approx(0.4, abs=0.01)


def test_pipeline_returns_occupancy_directly_after_its_crossing():
    events, _ = run_routes([UPWARD_ROUTE], occupancy={"shop": {}})
    (index,) = (index for index, event in enumerate(events) if isinstance(event, Crossing))
    occupancy = events[index + 1]
    assert isinstance(occupancy, Occupancy)
    assert (occupancy.cause, occupancy.count) == ("crossing", 1)


def test_finish_returns_the_counts_of_the_open_interval():
    events, _ = run_routes([UPWARD_ROUTE], after_s=2.5)
    counts = events[-1]
    assert isinstance(counts, LineCounts)
    assert (counts.entered, counts.left, counts.observed_s) == (1, 0, 4.9)


def test_one_track_that_goes_in_out_in_has_three_crossings():
    events, _ = run_routes([[(0, 0.5, 0.9), (2, 0.5, 0.3), (4, 0.5, 0.7), (6, 0.5, 0.1)]])
    crossings = [(crossing.track, crossing.dir) for crossing in select_crossings(events)]
    assert crossings == [(1, "in"), (1, "out"), (1, "in")]


@pytest.mark.parametrize(("x", "expected"), [(0.1, []), (0.28, []), (0.32, ["in"]), (0.72, [])])
def test_line_counts_nothing_beyond_its_endpoints(x, expected):
    assert count_directions([[(0, x, 1), (2.5, x, 0)]], lines=SHORT_LINES) == expected


def test_route_around_an_endpoint_and_back_across_the_line_counts_once():
    route = [(0, 0.15, 0.9), (2, 0.15, 0.2), (3.5, 0.5, 0.2), (5.5, 0.5, 0.9)]
    assert count_directions([route], lines=SHORT_LINES) == ["out"]


@pytest.mark.parametrize("x", [0.3, 0.5, 0.7])
def test_polyline_counts_once_on_each_segment_and_at_the_vertex(x):
    lines = {"door": {"points": [[0.1, 0.3], [0.5, 0.6], [0.9, 0.3]], "inside": [0.5, 0.2]}}
    assert count_directions([[(0, x, 1), (2.5, x, 0)]], lines=lines) == ["in"]


def test_return_from_within_the_dead_band_is_not_counted():
    assert count_directions([[(0, 0.5, 0.9), (2, 0.5, 0.48), (3, 0.5, 0.48), (5, 0.5, 0.9)]]) == []


def test_person_who_leaves_the_image_within_the_dead_band_is_counted():
    lines = {"door": {"points": [[0, 0.03], [1, 0.03]], "inside": [0.5, 0.0]}}
    assert count_directions([[(0, 0.5, 1), (4, 0.5, 0)]], lines=lines) == ["in"]


@pytest.mark.parametrize(
    ("second_route", "expected"),
    [
        pytest.param([(0, 0.52, 1), (2.5, 0.52, 0)], ["in", "in"], id="side by side"),
        pytest.param([(0.35, 0.4, 1), (2.85, 0.4, 0)], ["in", "in"], id="close behind"),
        pytest.param([(0, 0.5, 0), (2.5, 0.5, 1)], ["in", "out"], id="opposite directions"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_two_adjacent_people_are_each_counted_once(second_route, expected, seed):
    assert sorted(count_directions([UPWARD_ROUTE, second_route], noise=0.1, seed=seed)) == expected


@pytest.mark.parametrize("gap_start_t", [0.4, 0.75, 1.2])
def test_one_second_without_detections_is_bridged_by_one_track(gap_start_t):
    events, pipeline = run_routes([UPWARD_ROUTE], noise=0.05, is_hidden=lambda t: 0 < t - gap_start_t < 1)
    assert [crossing.dir for crossing in select_crossings(events)] == ["in"]
    assert pipeline.tracker.next_id == 2


@pytest.mark.parametrize("fps", [5, 7, 10, 15, 25, 30])
def test_counts_are_exact_at_any_frame_rate(fps):
    routes, true_directions = generate_traffic(seed=fps, person_count=20)
    assert sorted(count_directions(routes, fps=fps, noise=0.1)) == sorted(true_directions)


def count_transformed_scene(quarter_turns, is_mirrored):
    def transform(x, y):
        for _ in range(quarter_turns):
            x, y = y, 1 - x
        return [1 - x if is_mirrored else x, y]

    points = [transform(0.05, 0.4), transform(0.55, 0.6), transform(0.95, 0.45)]
    routes, _ = generate_traffic(seed=1, person_count=8)
    routes = [[(t, *transform(x, y)) for t, x, y in route] for route in routes]
    events, _ = run_routes(routes, lines={"door": {"points": points, "inside": transform(0.5, 0.1)}})
    return select_crossings(events)


@pytest.fixture(scope="module")
def untransformed_crossings():
    return count_transformed_scene(quarter_turns=0, is_mirrored=False)


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_crossings_are_invariant_under_rotation_and_mirroring(
    untransformed_crossings, quarter_turns, is_mirrored
):
    crossings = count_transformed_scene(quarter_turns, is_mirrored)
    assert len(crossings) == 8
    assert [crossing.dir for crossing in crossings] == [crossing.dir for crossing in untransformed_crossings]
    expected_times = [crossing.t for crossing in untransformed_crossings]
    assert [crossing.t for crossing in crossings] == pytest.approx(expected_times, abs=0.002)


def test_people_beyond_max_tracks_are_reported_as_overflows():
    routes = [[(0, x, 1), (2.5, x, 0)] for x in (0.1, 0.3, 0.5, 0.7, 0.9)]
    events, pipeline = run_routes(routes, budget={"max_tracks": 3})
    assert len(select_crossings(events)) == 3
    assert pipeline.tracker.overflow_count > 0


def test_people_in_an_ignore_region_are_not_counted():
    scene = {"shoulder_width": 0.12, "ignore": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]}
    assert count_directions([UPWARD_ROUTE, [(0, 0.8, 0), (2.5, 0.8, 1)]], scene=scene) == ["out"]


@pytest.mark.parametrize("gap_s", [1.0, 1.9, 2.5])
def test_crossing_during_dropped_frames_is_counted(gap_s):
    settings = build_settings()
    detector = RouteDetector([[(0, 0.4, 1), (6, 0.4, 0)]], settings.scene.create_view(IMAGE_SIZE), noise=0.05)
    pipeline = create_pipeline(settings, IMAGE_SIZE, detector=detector)
    events = []
    for t in np.arange(0, 8, 1 / 15).tolist():
        if abs(t - 3) > gap_s / 2:
            events += pipeline.process_frame(Capture(t, BLANK_IMAGE, 0.0))
    assert [crossing.dir for crossing in select_crossings(events)] == ["in"]
