"""The line rules: visits, staff zones, wrong way and tailgating."""

import pytest

from tests.appliance.analytics.harness import fragment_route, make_rectangle_zone, run_tracks, select_events
from tests.support.commands import DOOR
from tests.support.scripted_detector import count_directions
from transom.common.protocol.events import Alert, Crossing

VISIT_LINES = {"door": DOOR | {"count": "visits"}}
STAFF_ZONES = {"counter": make_rectangle_zone(0, 0, 0.3, 0.3, kind="staff")}


def make_vertical_route(*ys, x=0.5, start_t=0):
    """Return a route that reaches the next of `ys` every 2 s."""
    return [(start_t + 2 * index, x, y) for index, y in enumerate(ys)]


def count_track_directions(routes, **options):
    events, _ = run_tracks(routes, **options)
    return [crossing.dir for crossing in select_events(Crossing, events)]


@pytest.mark.parametrize(
    ("ys", "expected"), [((1, 0), ["in"]), ((1, 0.3, 1), []), ((0, 0.7, 0), []), ((1, 0.3, 0.7, 0), ["in"])]
)
def test_visit_line_reports_only_the_net_crossing(ys, expected):
    assert count_directions([make_vertical_route(*ys)], lines=VISIT_LINES, noise=0.05) == expected


@pytest.mark.parametrize(("lines", "expected"), [({"door": DOOR}, ["in", "out"]), (VISIT_LINES, [])])
def test_only_a_visit_line_cancels_a_return_across_id_switches(lines, expected):
    route = [(0, 0.5, 1), (2, 0.5, 0.3), (30, 0.5, 0.3), (32, 0.5, 1)]
    assert count_track_directions(fragment_route(route, seed=1, max_gap_s=1), lines=lines) == expected


def test_visit_line_does_not_affect_other_lines():
    events, _ = run_tracks([make_vertical_route(1, 0.3, 1)], lines=VISIT_LINES | {"all": DOOR})
    assert [crossing.line for crossing in select_events(Crossing, events)] == ["all", "all"]


def test_visit_line_reports_both_crossings_of_a_person_in_view_for_over_ten_minutes():
    route = [(0, 0.5, 1), (2, 0.5, 0.3), (609, 0.5, 0.3), (611, 0.5, 1)]
    assert count_track_directions([route], lines=VISIT_LINES, fps=2) == ["in", "out"]


@pytest.mark.parametrize(
    ("route", "expected"),
    [
        pytest.param(make_vertical_route(0.1, 0.8, 0.1, x=0.15), [], id="starts and ends in the zone"),
        pytest.param(make_vertical_route(0.1, 1, x=0.15), ["out"], id="only starts there"),
        pytest.param(make_vertical_route(1, 0.1, x=0.15), ["in"], id="only ends there"),
        pytest.param(make_vertical_route(0.1, 0.8, 0.1), ["out", "in"], id="never enters it"),
    ],
)
def test_staff_zone_excludes_only_people_who_start_and_end_in_it(route, expected):
    assert count_track_directions([route], zones=STAFF_ZONES) == expected


@pytest.fixture(scope="module")
def one_way_events():
    """Track 1 enters at t = 1. Track 2 exits, against the line's direction, at t = 6."""
    routes = [make_vertical_route(1, 0), make_vertical_route(0, 1, start_t=5)]
    events, _ = run_tracks(routes, lines={"door": DOOR | {"one_way": "in"}})
    return events


def test_wrong_way_crossing_is_counted(one_way_events):
    assert [crossing.dir for crossing in select_events(Crossing, one_way_events)] == ["in", "out"]


def test_wrong_way_alert_identifies_the_crossing(one_way_events):
    alert, _ = select_events(Alert, one_way_events)
    assert (alert.name, alert.place, alert.track, alert.t, alert.active) == ("wrong_way", "door", 2, 6, True)


def test_wrong_way_alert_ends_after_ten_seconds(one_way_events):
    _, alert = select_events(Alert, one_way_events)
    assert not alert.active
    assert alert.t == pytest.approx(16, abs=0.1)


@pytest.mark.parametrize(
    ("second_route", "expected_track_ids"),
    [
        pytest.param(make_vertical_route(1, 0, x=0.8, start_t=0.8), [2], id="within the limit"),
        pytest.param(make_vertical_route(1, 0, x=0.8, start_t=1.2), [], id="after the limit"),
        pytest.param(make_vertical_route(0, 1, x=0.8, start_t=0.5), [], id="exits"),
        pytest.param(
            [(0, 0.8, 0.6), (0.6, 0.8, 0.49), (3, 0.8, 0.49), (4, 0.8, 0)],
            [1],
            id="crosses first but is confirmed second",
        ),
    ],
)
def test_tailgating_alert_names_the_later_track(second_route, expected_track_ids):
    routes = [make_vertical_route(1, 0), second_route]
    events, _ = run_tracks(routes, lines={"door": DOOR | {"tailgating_s": 1}})
    assert [alert.track for alert in select_events(Alert, events) if alert.active] == expected_track_ids
