from collections import Counter
from random import Random

import pytest

from tests.support.floor_plans import DOOR, ENTRANCE_PLAN, build_camera_config, build_route, simulate_site
from transom.algorithms.multicamera.transition_model import TransitionModel
from transom.common.protocol.events import TrackPath
from transom.server.multicamera.journeys import analyse_site


def analyse_routes(routes, plan_config=ENTRANCE_PLAN, **clock_offsets_s):
    return analyse_site(*simulate_site(plan_config, routes, **clock_offsets_s))


def list_directions(crossings):
    return [crossing.direction for crossing in crossings]


def create_random_routes(seed):
    rng = Random(seed)
    starts = [
        (10 + 2.5 * index + rng.random(), rng.uniform(-1.5, 1.5), rng.choice([-1, 1])) for index in range(20)
    ]
    return [build_route(t, x, direction, rng.uniform(0.9, 1.6)) for t, x, direction in starts]


@pytest.mark.parametrize("x", [-2.5, -0.6, 0, 0.55, 2])
def test_single_person_is_counted_once_at_true_time_and_position(x):
    analysis = analyse_routes([build_route(10, x)])
    [crossing] = analysis.crossings
    assert (crossing.direction, crossing.t, crossing.point[0]) == pytest.approx(("in", 10, x), abs=0.1)
    assert len(analysis.journeys) == 1


@pytest.mark.parametrize("camera_spacing_m", [2.0, 2.6, 3.0])
@pytest.mark.parametrize("midpoint_x", [-0.5, -0.25, 0, 0.3])
def test_two_people_side_by_side_are_not_merged(camera_spacing_m, midpoint_x):
    cameras = {
        "left": build_camera_config(-camera_spacing_m / 2, 0),
        "right": build_camera_config(camera_spacing_m / 2, 0),
    }
    routes = [build_route(10, midpoint_x - 0.3), build_route(10, midpoint_x + 0.3)]
    analysis = analyse_routes(routes, ENTRANCE_PLAN | {"cameras": cameras})
    assert list_directions(analysis.crossings) == ["in", "in"]


def test_person_is_counted_once_when_changing_camera_on_the_line():
    analysis = analyse_routes([[(5, -3, -1), (10, 3, 1)]])
    assert list_directions(analysis.crossings) == ["in"]
    assert [journey.camera_names for journey in analysis.journeys] == [("left", "right")]


@pytest.mark.parametrize("skew_s", [0.3, -0.9, 1.8])
@pytest.mark.parametrize("seed", range(3))
def test_crossing_times_use_mean_clock_when_clocks_differ(seed, skew_s):
    routes = create_random_routes(seed)
    analysis = analyse_routes(routes, right=skew_s)
    expected_times = [(start[0] + end[0]) / 2 + skew_s / 2 for start, end in routes]
    assert [crossing.t for crossing in analysis.crossings] == pytest.approx(expected_times, abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_journeys_are_unchanged_when_events_are_shuffled_and_duplicated(seed):
    plan, events = simulate_site(ENTRANCE_PLAN, create_random_routes(seed), right=0.5)
    rng = Random(seed)
    shuffled_events = events + rng.sample(events, 30)
    rng.shuffle(shuffled_events)
    assert analyse_site(plan, shuffled_events).journeys == analyse_site(plan, events).journeys


def test_track_is_not_split_when_clock_steps():
    plan, events = simulate_site(ENTRANCE_PLAN, [build_route(10, -2)], left=1.8e9)
    events[0] = events[0]._replace(time=0)
    [crossing] = analyse_site(plan, events).crossings
    assert crossing.t - 1.8e9 == pytest.approx(10, abs=0.1)


def test_path_points_are_discarded_when_out_of_range():
    plan, events = simulate_site(ENTRANCE_PLAN, [build_route(10, -2)])
    invalid_path = TrackPath(9.0, events[0].event.track, [(-1e15, 0.5, 0.5), (9.5, 1e300, 0.5)])
    invalid_event = events[0]._replace(time=9.0, event=invalid_path)
    assert analyse_site(plan, [*events, invalid_event]).journeys == analyse_site(plan, events).journeys


def test_analysis_has_no_journeys_without_events():
    assert analyse_routes([]).journeys == []


def test_visit_durations_are_measured_across_gaps_between_cameras():
    plan_config = {
        "site": "shop",
        "cameras": {
            "front": build_camera_config(0, 0),
            "aisle": build_camera_config(0, 9),
            "back": build_camera_config(0, 18),
        },
        "lines": {"front": DOOR, "back": {"points": [[-2, 18], [2, 18]], "inside": [0, 10]}},
    }
    rng = Random(1)
    walks = [(10 + 3 * index, rng.uniform(-1.3, 1.3), rng.uniform(1, 1.6)) for index in range(20)]
    routes = [[(t, x, -3), (t + 24 / speed_m_s, x, 21)] for t, x, speed_m_s in walks]
    journeys = analyse_routes(routes, plan_config).journeys
    assert {journey.camera_names for journey in journeys} == {("front", "aisle", "back")}
    expected_durations_s = [18 / speed_m_s for _, _, speed_m_s in walks]
    assert [journey.visit_duration_s for journey in journeys] == pytest.approx(expected_durations_s, abs=0.2)


def test_each_in_crossing_starts_a_new_journey():
    routes = [build_route(10, 0), build_route(14, 0), build_route(30, 0, -1), build_route(33, 0)]
    first_crossings = [journey.crossings[0] for journey in analyse_routes(routes).journeys]
    assert list_directions(first_crossings).count("in") == 3


def test_entering_person_is_not_linked_to_person_who_just_left_the_view():
    journeys = analyse_routes([build_route(10, -2, -1), build_route(12.5, -2.1)]).journeys
    assert [list_directions(journey.crossings) for journey in journeys] == [["out"], ["in"]]


@pytest.mark.parametrize("gap_s", [0.3, 0.8, 1.2])
def test_person_is_counted_once_when_track_fragments_on_the_line(gap_s):
    half_gap_m = 1.3 * gap_s / 2
    first_fragment = [(8, -2, -2.6), (10 - gap_s / 2, -2, -half_gap_m)]
    second_fragment = [(10 + gap_s / 2, -2, half_gap_m), (12, -2, 2.6)]
    assert list_directions(analyse_routes([first_fragment, second_fragment]).crossings) == ["in"]


@pytest.mark.parametrize("has_full_view", [True, False])
def test_truncated_view_at_image_border_is_counted_once(has_full_view):
    plan, full_view_events = simulate_site(ENTRANCE_PLAN, [build_route(10, -1.2)])
    _, displaced_events = simulate_site(ENTRANCE_PLAN, [build_route(10, -0.4)])
    events = [event for event in displaced_events if event.device == "right"]
    if has_full_view:
        events += full_view_events
    assert list_directions(analyse_site(plan, events).crossings) == ["in"]


def test_track_is_split_when_it_coasts_at_the_border_and_returns():
    analysis = analyse_routes([[(8, -2, -2), (10.6, -2, 1.3), (12, -1.5, 1.3), (14.6, -1.5, -2)]])
    assert list_directions(analysis.crossings) == ["in", "out"]
    assert len(analysis.tracks) == 2


def test_hand_over_learns_route_around_a_corner():
    rng = Random(0)
    walks = [(10 + 2 * index + rng.random(), rng.uniform(1, 1.6), rng.uniform(-1, 1)) for index in range(40)]
    routes = [
        [
            (t, offset_m, -3),
            (t + 9 / speed_m_s, offset_m, 6 - offset_m),
            (t + 18 / speed_m_s, 9, 6 - offset_m),
        ]
        for t, speed_m_s, offset_m in walks
    ]
    cameras = {"first": build_camera_config(0, 0), "second": build_camera_config(6, 6, 90)}
    journeys = analyse_routes(routes, {"site": "shop", "cameras": cameras}).journeys
    assert [journey.camera_names for journey in journeys] == [("first", "second")] * 40
    distances_m = [
        journey.duration_s * speed_m_s for journey, (_, speed_m_s, _) in zip(journeys, walks, strict=True)
    ]
    assert distances_m == pytest.approx([14.8] * 40, abs=1.5)


def create_row_plan(camera_count, spacing_m):
    cameras = {f"row-{index}": build_camera_config(spacing_m * index, 0) for index in range(camera_count)}
    return {"site": "shop", "cameras": cameras}


def create_row_routes(camera_count, spacing_m, person_count):
    """Return routes in both directions under each camera of a row, within the same two minutes."""
    rng = Random(0)
    return [
        build_route(
            rng.uniform(10, 130), spacing_m * (index % camera_count) + rng.uniform(-1, 1), rng.choice([-1, 1])
        )
        for index in range(person_count)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("camera_count", [4, 32])
def test_hand_over_has_bounded_routes_per_exit_zone(monkeypatch, camera_count):
    route_counts = []

    def create_model(exits, entries, exit_indices, entry_indices, max_gap_s):
        routes = set(zip(exits.zone_indices[exit_indices], entries.zone_indices[entry_indices], strict=True))
        route_counts.append(max(Counter(exit_zone for exit_zone, _ in routes).values()))
        return TransitionModel(exits, entries, exit_indices, entry_indices, max_gap_s)

    monkeypatch.setattr("transom.algorithms.multicamera.hand_over.TransitionModel", create_model)
    analyse_routes(create_row_routes(camera_count, 5, 128), create_row_plan(camera_count, 5))
    assert route_counts[-1] == min(2 * camera_count, 16)


@pytest.mark.slow
def test_hand_over_learns_route_to_farthest_of_many_cameras():
    plan_config = create_row_plan(12, 5)
    plan_config["cameras"] |= {"start": build_camera_config(30, 6), "end": build_camera_config(70, 36, 90)}
    rng = Random(0)
    routes = create_row_routes(12, 5, 120)
    for index in range(30):
        t = 10 + 4 * index + rng.random()
        speed_m_s = rng.uniform(1, 1.6)
        offset_m = rng.uniform(-1, 1)
        corner = (t + (32 - offset_m) / speed_m_s, 30 + offset_m, 36 - offset_m)
        routes.append(
            [(t, 30 + offset_m, 4), corner, (t + (75 - 2 * offset_m) / speed_m_s, 73, 36 - offset_m)]
        )
    journeys = analyse_routes(routes, plan_config).journeys
    assert sum(journey.camera_names[-2:] == ("start", "end") for journey in journeys) >= 27
