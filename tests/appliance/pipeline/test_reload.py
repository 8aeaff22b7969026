"""Reloading the settings of a counting session while people are in view."""

import math

import numpy as np
import pytest

from tests.appliance.analytics.harness import make_rectangle_zone, select_events
from tests.support.commands import DOOR, build_settings
from tests.support.scripted_detector import BLANK_IMAGE, IMAGE_SIZE, RouteDetector, generate_traffic
from transom.appliance.analytics.state import AnalyticsState
from transom.appliance.pipeline.scheduler import Scheduler
from transom.appliance.service.counting_session import CountingSession, SessionState
from transom.appliance.storage.epoch_state import ClockState, CountingProgress
from transom.common.protocol.events import (
    Alert,
    Crossing,
    LineCounts,
    TrackStart,
    ZoneCounts,
    ZoneEnter,
    ZoneExit,
)
from transom.hal.camera.base import Capture
from transom.hal.clock import BootClock

FPS = 10
UPWARD_ROUTE = [(0, 0.5, 1), (3, 0.5, 0)]
"""It crosses the door at t = 1.5, and leaves the dead band 0.15 s later."""
RELOAD_TIMES = [1.1, 1.3, 1.4, 1.5, 1.6, 1.7, 1.9]
STANDING_ROUTE = [(0, 0.5, 1), (1.5, 0.5, 0.4), (9, 0.5, 0.4), (10, 0.5, 0)]
TILL = make_rectangle_zone(0.3, 0.3, 0.7, 0.7)
CHANGES = {
    "timezone": {"device": {"timezone": "Europe/Berlin"}},
    "interval": {"counts": {"interval_s": 10}},
    "latency": {"budget": {"latency_ms": 80}},
    "frame rate": {"camera": {"fps": 10}},
    "zone": {"zones": {"till": TILL}},
    "analytics": {"analytics": {"groups": True, "heat_map": True}},
    "line rule": {"lines": {"door": DOOR | {"count": "visits"}}},
    "second line": {"lines": {"side": {"points": [[0.98, 0], [0.98, 1]], "inside": [1, 0.5]}, "door": DOOR}},
    "tracker": {"tracker": {"association": "nearest"}},
    "scene": {"scene": {"shoulder_width": 0.125}},
}


def make_door(y):
    return {"points": [[0, y], [1, y]], "inside": [0.5, 0.1]}


def run_with_reload(routes, reload_t, before, after):
    """Run a session whose sections change from `before` to `after`. Return its events and the session."""
    settings = build_settings(**before)
    detector = RouteDetector(routes, settings.scene.create_view(IMAGE_SIZE), noise=0.03)
    empty_state = SessionState(None, CountingProgress(), AnalyticsState(), {})
    clock_state = ClockState("boot", 0.0, True)
    session = CountingSession(settings, Scheduler(BootClock()), clock_state, empty_state, detector)
    events = session.start(0)
    for frame_index in range(math.ceil((max(route[-1][0] for route in routes) + 1) * FPS)):
        t = frame_index / FPS
        events += session.process_frame(Capture(t, BLANK_IMAGE, 0.0))
        if frame_index == round(reload_t * FPS):
            events += session.reload(t, build_settings(**after), Scheduler(BootClock()))
    return events + session.finish(t), session


def list_crossings(events):
    return [(crossing.line, crossing.dir) for crossing in select_events(Crossing, events)]


def select_latest_revisions(event_type, events):
    revisions = sorted(select_events(event_type, events), key=lambda counts: counts.revision)
    return list({counts.start: counts for counts in revisions}.values())


@pytest.mark.parametrize("change", CHANGES)
def test_person_at_the_line_is_counted_once(change):
    for reload_t in RELOAD_TIMES:
        events, _ = run_with_reload([UPWARD_ROUTE], reload_t, {}, CHANGES[change])
        assert list_crossings(events) == [("door", "in")], reload_t


@pytest.mark.parametrize("change", CHANGES)
def test_traffic_is_counted_exactly_across_a_reload_at_a_random_time(change):
    seed = list(CHANGES).index(change)
    routes, true_directions = generate_traffic(seed, person_count=8)
    sections = {"occupancy": {"shop": {}}}
    reload_t = np.random.default_rng(seed).uniform(2, 6)
    events, session = run_with_reload(routes, reload_t, sections, sections | CHANGES[change])
    assert sorted(direction for _, direction in list_crossings(events)) == sorted(true_directions)
    occupancy = session.get_status().occupancy["shop"]
    assert (occupancy.entered, occupancy.left) == (true_directions.count("in"), true_directions.count("out"))


def test_interval_counts_continue_across_a_reload():
    routes, true_directions = generate_traffic(seed=1, person_count=8)
    events, _ = run_with_reload(routes, 4, {}, CHANGES["timezone"])
    (counts,) = select_latest_revisions(LineCounts, events)
    assert (counts.entered, counts.left) == (true_directions.count("in"), true_directions.count("out"))


@pytest.mark.parametrize("reload_t", RELOAD_TIMES)
def test_person_at_a_renamed_line_is_counted_once(reload_t):
    events, _ = run_with_reload([UPWARD_ROUTE], reload_t, {}, {"lines": {"gate": DOOR}})
    assert [direction for _, direction in list_crossings(events)] == ["in"]


@pytest.mark.parametrize("new_y", [0.3, 0.55])
def test_pending_crossing_is_counted_once_when_its_line_moves(new_y):
    events, _ = run_with_reload([UPWARD_ROUTE], 1.6, {}, {"lines": {"door": make_door(new_y)}})
    assert list_crossings(events) == [("door", "in")]


def test_rebuilt_tracker_does_not_reuse_track_ids():
    events, _ = run_with_reload([UPWARD_ROUTE], 1, {}, CHANGES["tracker"])
    assert [start.track for start in select_events(TrackStart, events)] == [1, 2]


@pytest.mark.parametrize(
    ("change", "is_kept"), [({"lines": {"gate": DOOR}}, True), (CHANGES["scene"], False)]
)
def test_configured_detector_is_rebuilt_only_if_its_inputs_change(change, is_kept):
    empty_state = SessionState(None, CountingProgress(), AnalyticsState(), {})
    session = CountingSession(
        build_settings(), Scheduler(BootClock()), ClockState("boot", 0.0, True), empty_state
    )
    session.process_frame(Capture(0, BLANK_IMAGE, 0.0))
    detector = session.pipeline.vision.detector
    session.reload(0, build_settings(**change), Scheduler(BootClock()))
    assert (session.pipeline.vision.detector is detector) == is_kept


def test_rotating_the_camera_ends_all_tracks():
    events, _ = run_with_reload([STANDING_ROUTE], 5, {}, {"camera": {"rotate": 180}})
    assert len(select_events(TrackStart, events)) == 2


def test_visit_line_cancels_a_return_across_a_reload():
    sections = CHANGES["line rule"]
    route = [(0, 0.5, 1), (2, 0.5, 0.3), (4, 0.5, 1)]
    events, _ = run_with_reload([route], 2, sections, sections | CHANGES["zone"])
    assert list_crossings(events) == []


def test_deferred_crossing_is_reported_when_its_line_is_removed():
    events, _ = run_with_reload([STANDING_ROUTE], 5, CHANGES["line rule"], {"lines": {"gate": DOOR}})
    assert list_crossings(events) == [("door", "in")]


@pytest.fixture(scope="module")
def events_with_added_zone():
    """A person is in `till` from t = 0.75 to 9.25. At t = 5, `all` is added before it."""
    after = {"zones": {"all": make_rectangle_zone(0, 0, 1, 1), "till": TILL}}
    events, _ = run_with_reload([STANDING_ROUTE], 5, CHANGES["zone"], after)
    return events


def test_visit_to_an_unchanged_zone_continues(events_with_added_zone):
    dwell_times_s = [
        event.dwell_s for event in select_events(ZoneExit, events_with_added_zone) if event.zone == "till"
    ]
    assert dwell_times_s == [pytest.approx(8.5, abs=0.3)]


def test_presence_in_an_unchanged_zone_continues(events_with_added_zone):
    till_counts = [
        event for event in select_events(ZoneCounts, events_with_added_zone) if event.zone == "till"
    ]
    (counts,) = select_latest_revisions(ZoneCounts, till_counts)
    assert counts.person_s == pytest.approx(8.5, abs=0.3)


def test_visit_to_an_added_zone_starts_at_the_reload(events_with_added_zone):
    entry_times = [
        event.t for event in select_events(ZoneEnter, events_with_added_zone) if event.zone == "all"
    ]
    assert entry_times == [pytest.approx(5, abs=0.2)]


def test_visit_to_a_removed_zone_ends_at_the_reload():
    events, _ = run_with_reload([STANDING_ROUTE], 5, CHANGES["zone"], {})
    assert [event.t for event in select_events(ZoneExit, events)] == [pytest.approx(5, abs=0.1)]


@pytest.mark.parametrize("after", [{}, {"occupancy": {"shop": {"capacity": 5}}}], ids=["removed", "enlarged"])
def test_capacity_alert_ends_when_a_reload_removes_its_cause(after):
    routes = [[(0, x, 1), (3, x, 0), (6, x, 0)] for x in (0.3, 0.7)]
    events, _ = run_with_reload(routes, 5, {"occupancy": {"shop": {"capacity": 1}}}, after)
    assert [(alert.name, alert.active) for alert in select_events(Alert, events)] == [
        ("over_capacity", True),
        ("over_capacity", False),
    ]
