"""Track stitching, and the agreement of lines and zones that it provides."""

import numpy as np
import pytest

from tests.appliance.analytics.harness import SHOULDER_WIDTH, make_rectangle_zone, run_tracks, select_events
from tests.support.commands import DOOR
from tests.support.scripted_detector import count_directions, interpolate_position
from transom.algorithms.tracking.stitching import TrackStitcher
from transom.algorithms.types import TimedPoint, Track
from transom.common.protocol.events import Crossing, ZoneEnter

LINE_Y = 0.5
"""The inside is above the line, at smaller y."""
WHOLE_IMAGE = {"view": make_rectangle_zone(0, 0, 1, 1)}


def make_return_routes(standing_s, gap_s, inside_shoulders=0.2):
    """Return the two tracks of a person who stops just inside the line, is lost, and walks back out."""
    stop_y = LINE_Y - inside_shoulders * SHOULDER_WIDTH
    lost_t = 2 + standing_s
    restart_y = LINE_Y + 0.2 * SHOULDER_WIDTH
    return [
        [(0, 0.5, 1), (2, 0.5, stop_y), (lost_t + 0.1, 0.5, stop_y)],
        [(lost_t + gap_s, 0.5, restart_y), (lost_t + gap_s + 2, 0.5, 1)],
    ]


def count_net_entries(events):
    return sum(1 if crossing.dir == "in" else -1 for crossing in select_events(Crossing, events))


def count_people(events):
    return len({entry.track for entry in select_events(ZoneEnter, events)})


@pytest.mark.parametrize("standing_s", [0, 3])
def test_person_who_stops_just_inside_is_lost_and_returns_is_not_counted(standing_s):
    events, status = run_tracks(make_return_routes(standing_s, gap_s=4), occupancy={"shop": {}})
    assert select_events(Crossing, events) == []
    assert status.occupancy["shop"].count == 0


@pytest.mark.parametrize("standing_s", [0, 0.5, 3])
@pytest.mark.parametrize("gap_s", [1, 4, 9])
@pytest.mark.parametrize("inside_shoulders", [0.2, 0.7])
def test_return_after_being_lost_at_the_line_is_one_person_with_no_net_count(
    standing_s, gap_s, inside_shoulders
):
    events, _ = run_tracks(make_return_routes(standing_s, gap_s, inside_shoulders), zones=WHOLE_IMAGE)
    assert count_net_entries(events) == 0
    assert count_people(events) == 1


@pytest.mark.parametrize("standing_s", [0.5, 3])
def test_return_after_four_seconds_has_no_net_count_with_the_real_tracker(standing_s):
    directions = count_directions(make_return_routes(standing_s, gap_s=4), noise=0.03)
    assert directions.count("in") == directions.count("out")


def test_person_who_stands_just_inside_and_never_reappears_is_counted_in():
    events, _ = run_tracks(make_return_routes(standing_s=3, gap_s=4)[:1])
    assert [crossing.dir for crossing in select_events(Crossing, events)] == ["in"]


@pytest.mark.parametrize("gap_s", [3.5, 8])
def test_next_person_to_enter_is_counted_after_a_walker_is_lost_just_inside(gap_s):
    first_route, _ = make_return_routes(standing_s=0, gap_s=gap_s)
    second_route = [(2 + gap_s, 0.5, LINE_Y + 0.5 * SHOULDER_WIDTH), (4 + gap_s, 0.5, 0)]
    events, _ = run_tracks([first_route, second_route])
    assert [crossing.dir for crossing in select_events(Crossing, events)] == ["in", "in"]


def test_next_person_to_enter_is_counted_after_a_standing_person_is_lost_just_inside():
    first_route, _ = make_return_routes(standing_s=3, gap_s=4)
    second_route = [(9, 0.5, LINE_Y + 0.7 * SHOULDER_WIDTH), (11, 0.5, 0)]
    assert count_directions([first_route, second_route], noise=0.03) == ["in", "in"]


def test_visit_line_counts_two_people_who_use_a_door_beside_it_in_opposite_directions():
    door_y = LINE_Y + 0.7 * SHOULDER_WIDTH
    routes = [[(0, 0.5, 0), (2, 0.5, door_y)], [(7, 0.5, door_y), (9, 0.5, 0)]]
    events, _ = run_tracks(routes, lines={"door": DOOR | {"count": "visits"}})
    assert sorted(crossing.dir for crossing in select_events(Crossing, events)) == ["in", "out"]


def test_crossing_after_a_long_gap_is_timed_at_the_end_of_the_gap():
    events, _ = run_tracks(make_return_routes(standing_s=3, gap_s=8, inside_shoulders=0.7))
    _, exit_crossing = select_events(Crossing, events)
    assert exit_crossing.t == pytest.approx(13, abs=1)


def make_fragmented_walk(rng):
    """Return the tracks of one person who stops several times near the line, and their net entries.

    At each stop the person stands for 2 s or more, is lost for up to 8 s, and reappears up to 0.6 shoulder
    widths away. The walk starts and ends at the top or the bottom of the image.
    """
    start_y, end_y = rng.choice([0.0, 1.0], 2).tolist()
    routes = []
    route = [(0.0, 0.5, start_y)]
    for _ in range(rng.integers(1, 5)):
        x = rng.uniform(0.3, 0.7)
        y = LINE_Y + rng.uniform(-1, 1) * SHOULDER_WIDTH
        stop_t = route[-1][0] + 2
        lost_t = stop_t + rng.uniform(2, 4)
        routes.append([*route, (stop_t, x, y), (lost_t, x, y)])
        route = [(lost_t + rng.uniform(0.2, 8), x, y + rng.uniform(-0.6, 0.6) * SHOULDER_WIDTH)]
    routes.append([*route, (route[-1][0] + 2, 0.5, end_y)])
    return routes, int(start_y - end_y)


@pytest.mark.parametrize("seed", range(40))
def test_net_count_equals_the_net_displacement_across_the_line(seed):
    routes, expected_net_entries = make_fragmented_walk(np.random.default_rng(seed))
    events, _ = run_tracks(routes, fps=5, jitter=0.1, seed=seed, zones=WHOLE_IMAGE)
    assert count_net_entries(events) == expected_net_entries
    assert count_people(events) == 1


@pytest.mark.parametrize("seed", range(20))
def test_visit_line_reports_exactly_the_net_displacement(seed):
    routes, expected_net_entries = make_fragmented_walk(np.random.default_rng(seed))
    events, _ = run_tracks(routes, fps=5, jitter=0.1, seed=seed, lines={"door": DOOR | {"count": "visits"}})
    expected = {1: ["in"], 0: [], -1: ["out"]}[expected_net_entries]
    assert [crossing.dir for crossing in select_events(Crossing, events)] == expected


@pytest.mark.parametrize("seed", range(20))
def test_every_person_arrives_once_and_departs_once_for_arbitrary_tracks(seed):
    rng = np.random.default_rng(seed)
    routes = []
    for start_t in rng.uniform(0, 20, 30).tolist():
        routes.append([(start_t, *rng.random(2)), (start_t + rng.uniform(0.3, 3), *rng.random(2))])
    stitcher = TrackStitcher(aspect=1)
    last_tracks = {}
    all_updates = []
    for t in np.arange(0, 25, 0.2).tolist():
        for track_id, route in enumerate(routes):
            position = interpolate_position(route, t)
            if position is not None and rng.random() < 0.6:
                last_tracks[track_id] = Track(track_id, t, *position, 0.1, TimedPoint(*route[0]))
        all_updates.append(stitcher.update(t, [track for track in last_tracks.values() if t - track.t < 1.3]))
    all_updates.append(stitcher.finish())
    arrived = [person for updates in all_updates for person in updates.arrived]
    departed = [person for updates in all_updates for person in updates.departed]
    assert len(arrived) == len(set(arrived)) == len(departed) > 0
    assert set(arrived) == set(departed)


def test_track_that_started_earlier_does_not_continue_a_coasting_person():
    stitcher = TrackStitcher(aspect=1)
    standing_tracks = [Track(1, t, 0.5, 0.5, 0.1, TimedPoint(0, 0.5, 0.5)) for t in range(10)]
    for track in standing_tracks:
        stitcher.update(track.t, [track])
    stitcher.update(9.2, [standing_tracks[-1], Track(2, 9.2, 0.65, 0.5, 0.1, TimedPoint(8.8, 0.58, 0.5))])
    assert {person.track_id: person.id for person in stitcher.list_people()} == {1: 1, 2: 2}


def test_coasting_track_that_is_detected_again_resumes_from_its_last_position():
    stitcher = TrackStitcher(aspect=1)
    origin = TimedPoint(0, 0.5, 0.8)
    coasting_track = Track(1, 1, 0.5, 0.55, 0.1, origin)
    neighbour = Track(2, 1.4, 0.56, 0.55, 0.1, TimedPoint(1.2, 0.56, 0.55))
    stitcher.update(1, [coasting_track])
    stitcher.update(1.4, [coasting_track, neighbour])
    (person,) = stitcher.update(1.6, [Track(1, 1.6, 0.5, 0.4, 0.1, origin), neighbour]).arrived
    assert person.trajectory == [(1, 0.5, 0.55), (1.6, 0.5, 0.4)]


def test_at_most_256_people_are_remembered_as_lost():
    stitcher = TrackStitcher(aspect=1)
    stitcher.update(0, [Track(index, 0, 0.5, 0.5, 0.1, TimedPoint(0, 0.5, 0.5)) for index in range(300)])
    updates = stitcher.update(0.1, [])
    assert (len(stitcher.list_people()), len(updates.departed)) == (256, 44)
