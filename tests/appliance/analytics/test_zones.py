"""Zone visits, queues, flows and the zones' interval counts."""

import cv2
import numpy as np
import pytest

from tests.appliance.analytics.harness import fragment_route, make_rectangle_zone, run_tracks, select_events
from tests.support.commands import DOOR, SHARED, build_settings, require_or_skip
from tests.support.scripted_detector import run_routes
from transom.algorithms.geometry.regions import PolygonIndex
from transom.appliance.analytics.status import AnalyticsStatus, ZoneStatus
from transom.benchmarks.accuracy import analytics_caviar
from transom.common.errors import TransomError
from transom.common.protocol.events import Alert, Flow, ZoneCounts, ZoneEnter, ZoneExit

TILL = make_rectangle_zone(0.3, 0.3, 0.7, 0.7)
WHOLE_IMAGE = make_rectangle_zone(0, 0, 1, 1)


def make_visit_route(start_t, standing_s, x=0.5, y=0.5):
    """Return a route with a stop. At y = 0.5 it is in TILL from `start_t` + 1 for `standing_s` + 1."""
    return [
        (start_t, x, 1.1),
        (start_t + 1.5, x, y),
        (start_t + 1.5 + standing_s, x, y),
        (start_t + 3 + standing_s, x, -0.1),
    ]


def measure_dwell_times(routes, zone=TILL, **options):
    """Return the dwell time of each visit, after checking that every entry has an exit."""
    events, _ = run_tracks(routes, zones={"till": zone}, **options)
    exits = select_events(ZoneExit, events)
    assert [event.track for event in select_events(ZoneEnter, events)] == [event.track for event in exits]
    return [event.dwell_s for event in exits]


@pytest.mark.parametrize("fps", [5, 15, 30])
def test_visit_events_give_the_time_and_position_of_the_boundary_crossings(fps):
    events, _ = run_routes([make_visit_route(0, 4)], fps=fps, noise=0.05, zones={"till": TILL})
    (entry,) = select_events(ZoneEnter, events)
    (exit_event,) = select_events(ZoneExit, events)
    assert (entry.t, exit_event.t, exit_event.dwell_s) == pytest.approx((1, 6, 5), abs=0.3)
    assert (entry.y, exit_event.y) == pytest.approx((0.7, 0.3), abs=0.1)
    assert (entry.count, exit_event.count) == (1, 0)


@pytest.mark.parametrize("seed", range(4))
def test_minute_on_the_boundary_is_one_visit_despite_jitter_and_id_switches(seed):
    fragments = fragment_route(make_visit_route(0, 60, y=0.7), seed, max_gap_s=1)
    assert len(fragments) > 5
    assert measure_dwell_times(fragments, jitter=0.25, seed=seed) == [pytest.approx(61, abs=1.5)]


@pytest.mark.parametrize("seed", range(4))
def test_visit_continues_when_a_standing_person_is_missed_for_seconds(seed):
    route = make_visit_route(0, 60)
    *fragments, last_fragment = fragment_route(route[:3], seed, max_gap_s=8)
    routes = [*fragments, [*last_fragment, *route[2:]]]
    assert measure_dwell_times(routes) == [pytest.approx(61, abs=0.2)]


def test_visit_continues_on_a_duplicate_track_that_outlives_the_first():
    first_route = [(0, 0.5, 0.9), (2, 0.5, 0.5), (10, 0.5, 0.5)]
    duplicate_route = [(9, 0.565, 0.5), (20, 0.565, 0.5)]
    events, _ = run_routes([first_route, duplicate_route], zones={"till": TILL})
    assert [event.dwell_s for event in select_events(ZoneExit, events)] == [pytest.approx(19, abs=0.3)]


@pytest.mark.parametrize(("standing_s", "expected_visit_count"), [(2, 2), (8, 1)])
def test_visit_continues_at_the_image_edge_only_after_standing_there_long(standing_s, expected_visit_count):
    lost_t = 1 + standing_s
    routes = [
        [(0, 0.5, 0.5), (1, 0.5, 0.99), (lost_t, 0.5, 0.99)],
        [(lost_t + 6, 0.5, 0.99), (lost_t + 7, 0.5, 0.5)],
    ]
    assert len(measure_dwell_times(routes, WHOLE_IMAGE)) == expected_visit_count


def test_track_that_enters_where_another_left_the_image_is_a_new_visit():
    routes = [[(0, 0.5, 0.5), (1, 0.5, 0.99)], [(1.2, 0.5, 0.99), (2.2, 0.5, 0.5)]]
    assert len(measure_dwell_times(routes, WHOLE_IMAGE)) == 2


def test_track_that_starts_behind_a_lost_person_is_a_new_visit():
    routes = [[(0, 0.5, 1), (3, 0.5, 0.4)], [(4, 0.5, 0.65), (7, 0.5, 0)]]
    events, _ = run_routes(routes, zones={"till": TILL})
    assert [entry.track for entry in select_events(ZoneEnter, events)] == [1, 2]


def test_return_from_beyond_the_dead_band_is_a_second_visit():
    route = [(0, 0.5, 0.9), (2, 0.5, 0.5), (4, 0.5, 0.8), (6, 0.5, 0.5), (8, 0.5, 0.9)]
    assert len(measure_dwell_times([route])) == 2


def test_cutting_a_corner_is_not_a_visit():
    assert measure_dwell_times([[(0, 0, 0.65), (2, 0.65, 0)]]) == []


def test_dwell_time_excludes_standing_in_the_dead_band():
    route = [(0, 0.5, 0.5), (5, 0.5, 0.5), (5.5, 0.5, 0.72), (40, 0.5, 0.72)]
    assert measure_dwell_times([route]) == [pytest.approx(5.45, abs=0.1)]


SLOW_WALK_THROUGH = [(10, 0.65, 1), (16, 0.65, 0)]


def test_plain_zone_counts_a_person_who_walks_through():
    assert len(measure_dwell_times([SLOW_WALK_THROUGH])) == 1


def test_queue_counts_only_people_who_stand():
    routes = [make_visit_route(0, 20, x=0.4), SLOW_WALK_THROUGH]
    assert measure_dwell_times(routes, TILL | {"kind": "queue"}, jitter=0.1) == [pytest.approx(21, abs=0.3)]


@pytest.fixture(scope="module")
def limited_zone_result():
    """Track 1 is in the zone from t = 1 to 22, and track 2 from t = 3 to 7."""
    routes = [make_visit_route(0, 20, x=0.35), make_visit_route(2, 3, x=0.65)]
    return run_tracks(routes, zones={"till": TILL | {"capacity": 1, "loitering_s": 10}})


def test_zone_alerts_are_cleared_when_their_cause_ends(limited_zone_result):
    events, _ = limited_zone_result
    expected = [("over_capacity", True), ("over_capacity", False), ("loitering", True), ("loitering", False)]
    assert [(alert.name, alert.active) for alert in select_events(Alert, events)] == expected


def test_loitering_alert_identifies_the_visit(limited_zone_result):
    events, _ = limited_zone_result
    (alert,) = (alert for alert in select_events(Alert, events) if alert.name == "loitering" and alert.active)
    assert (alert.t, alert.track, alert.place) == (pytest.approx(11, abs=0.2), 1, "till")


def test_status_has_the_dwell_time_of_the_last_visit(limited_zone_result):
    _, status = limited_zone_result
    assert status == AnalyticsStatus(zones={"till": ZoneStatus(count=0, dwell_s=pytest.approx(21, abs=0.2))})


@pytest.fixture(scope="module")
def flow_result():
    zones = {
        "a": make_rectangle_zone(0, 0, 0.3, 1),
        "b": make_rectangle_zone(0.3, 0, 0.5, 1),
        "c": make_rectangle_zone(0.8, 0, 1, 1),
    }
    return run_tracks([[(0, 0, 0.2), (10, 1, 0.2)]], zones=zones, analytics={"flows": True})


def test_flows_link_consecutive_zones(flow_result):
    events, _ = flow_result
    flows = [(flow.from_zone, flow.to_zone, round(flow.transit_s)) for flow in select_events(Flow, events)]
    assert flows == [("a", "b", 0), ("b", "c", 3)]


def test_status_counts_each_flow(flow_result):
    _, status = flow_result
    assert status.flows == {"a": {"b": 1}, "b": {"c": 1}}


@pytest.fixture(scope="module", params=[1, 10, 3600], ids=lambda interval_s: f"{interval_s} s")
def queue_result(request):
    """Return the (start, end) of nine queue visits, their entries, and each interval's latest revision."""
    interval_s = request.param
    rng = np.random.default_rng(interval_s)
    routes = [
        make_visit_route(20 * index + rng.uniform(0, 3), rng.uniform(2, 12), x)
        for index in range(4)
        for x in (0.32, 0.68)
    ]
    routes.append(make_visit_route(85, 5)[:3])  # This track ends while standing, so its exit is late.
    events, _ = run_tracks(
        routes, zones={"till": TILL | {"kind": "queue"}}, counts={"interval_s": interval_s}
    )
    visits = [(event.t - event.dwell_s, event.t) for event in select_events(ZoneExit, events)]
    assert len(visits) == len(routes)
    revisions = sorted(select_events(ZoneCounts, events), key=lambda counts: counts.revision)
    latest_counts = list({counts.start: counts for counts in revisions}.values())
    return visits, select_events(ZoneEnter, events), latest_counts


def is_in_interval(t, counts):
    return counts.start <= t < counts.start + counts.interval_s


def test_interval_entries_and_exits_match_the_events(queue_result):
    visits, entries, latest_counts = queue_result
    for counts in latest_counts:
        assert counts.entered == sum(is_in_interval(entry.t, counts) for entry in entries)
        assert counts.left == sum(is_in_interval(end_t, counts) for _, end_t in visits)


def test_interval_presence_is_the_overlap_with_the_visits(queue_result):
    visits, _, latest_counts = queue_result
    for counts in latest_counts:
        interval_end_t = counts.start + counts.interval_s
        overlaps_s = [
            max(min(end_t, interval_end_t) - max(start_t, counts.start), 0) for start_t, end_t in visits
        ]
        assert counts.person_s == pytest.approx(sum(overlaps_s), abs=0.11)


def test_interval_peak_is_the_largest_number_present(queue_result):
    _, _, latest_counts = queue_result
    for counts in latest_counts:
        assert bool(counts.peak) == bool(counts.person_s or counts.entered or counts.left)
    assert max(counts.peak for counts in latest_counts) == 2


def test_interval_dwell_statistics_match_numpy(queue_result):
    visits, _, latest_counts = queue_result
    for counts in latest_counts:
        dwell_times_s = [end_t - start_t for start_t, end_t in visits if is_in_interval(end_t, counts)]
        actual = [counts.dwell_mean_s, counts.dwell_p50_s, counts.dwell_p90_s, counts.dwell_max_s]
        if dwell_times_s:
            percentiles_s = np.percentile(dwell_times_s, [50, 90, 100], method="inverted_cdf")
            assert actual == pytest.approx([np.mean(dwell_times_s), *percentiles_s], rel=0.02, abs=0.06)
        else:
            assert actual == [None] * 4


def test_polygon_index_matches_testing_every_polygon():
    rng = np.random.default_rng(0)
    polygons = [rng.random((vertex_count, 2)).astype(np.float32) for vertex_count in (3, 4, 5, 9)]
    polygon_index = PolygonIndex(polygons)
    for point in rng.random((3000, 2)).tolist():
        expected = {
            index
            for index, polygon in enumerate(polygons)
            if cv2.pointPolygonTest(polygon, point, False) >= 0
        }
        assert polygon_index.find_containing(point) == expected


@pytest.mark.parametrize(("section", "location"), [("lines", DOOR), ("zones", TILL)])
def test_settings_allow_at_most_99_lines_or_zones(section, location):
    build_settings(**{section: {f"p{index}": location for index in range(99)}})
    with pytest.raises(TransomError, match=f"{section}.*99"):
        build_settings(**{section: {f"p{index}": location for index in range(100)}})


def test_analytics_stage_is_disabled_if_only_occupancy_is_configured():
    _, pipeline = run_routes([make_visit_route(0, 1)], occupancy={"shop": {}})
    assert not pipeline.counting.analytics.is_enabled


@pytest.mark.slow
@pytest.mark.footage
def test_caviar_dwell_times_match_a_direct_calculation():
    archive = SHARED / "benchmarks/mot/CAVIAR-lobby-truth-only/truth_xml.zip"
    require_or_skip(archive.exists(), "the benchmarks in ../shared")
    by_definition, by_count = analytics_caviar.compare_dwell_times(archive)
    assert (by_definition.correct_count, by_definition.extra_count) == (len(by_definition.true_s), 0)
    assert by_definition.correct_count > 300
    assert sum(by_count.measured_s) == pytest.approx(sum(by_count.true_s), rel=0.01)
