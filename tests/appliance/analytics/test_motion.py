"""Groups, speed and heat maps."""

import msgspec
import numpy as np
import pytest

from tests.appliance.analytics.harness import run_tracks, select_events
from transom.common.protocol.events import Group, HeatMap, Speed

IMAGE_CORNERS = [(0, 0), (1, 0), (1, 1), (0, 1)]
# The floor in view is 8 m wide. Chests are at half the camera's height, where the image spans 4 m.
METRIC_SCENE = {
    "height_m": 2.6,
    "floor": [{"picture": [x, y], "metres": [8 * x, 8 * y]} for x, y in IMAGE_CORNERS],
}


def make_upward_route(x, start_t=0.0, duration_s=3.0):
    return [(start_t, x, 1), (start_t + duration_s, x, 0)]


@pytest.mark.parametrize("fps", [5, 15])
@pytest.mark.parametrize(
    ("routes", "expected_groups"),
    [
        pytest.param([make_upward_route(0.4), make_upward_route(0.56)], [[1, 2]], id="side by side"),
        pytest.param(
            [*(make_upward_route(x) for x in (0.2, 0.4, 0.6)), make_upward_route(0.3, start_t=0.7)],
            [[1, 2, 3, 4]],
            id="transitively near",
        ),
        pytest.param(
            [make_upward_route(x) for x in (0.1, 0.25, 0.75, 0.9)], [[1, 2], [3, 4]], id="two pairs"
        ),
        pytest.param([make_upward_route(0.4), make_upward_route(0.4, start_t=1.5)], [], id="far behind"),
        pytest.param(
            [make_upward_route(0.4, duration_s=4), make_upward_route(0.55, start_t=1, duration_s=2)],
            [],
            id="overtaking",
        ),
        pytest.param([make_upward_route(0.4), [(0, 0.55, 0), (3, 0.55, 1)]], [], id="opposite directions"),
        pytest.param([[(0, x, 0.5), (9, x, 0.5)] for x in (0.4, 0.55)], [], id="standing"),
    ],
)
def test_groups_contain_only_people_who_walk_together(routes, expected_groups, fps):
    events, _ = run_tracks(routes, fps=fps, jitter=0.1, analytics={"groups": True})
    assert sorted(group.tracks for group in select_events(Group, events)) == expected_groups


def test_continuous_stream_of_people_is_not_a_group():
    routes = [make_upward_route(0.5, start_t=0.5 * index) for index in range(30)]
    events, _ = run_tracks(routes, analytics={"groups": True})
    assert select_events(Group, events) == []


@pytest.fixture(scope="module", params=[5, 30], ids=lambda fps: f"{fps} fps")
def speed_result(request):
    """Track 1 walks at 1.6 m/s. Track 2 walks at 1 m/s with a 20 s stop. Track 3 only stands."""
    routes = [
        make_upward_route(0.2, duration_s=2.5),
        [(0, 0.5, 1), (2, 0.5, 0.5), (22, 0.5, 0.5), (24, 0.5, 0)],
        [(0, 0.8, 0.5), (20, 0.8, 0.5)],
    ]
    return run_tracks(routes, fps=request.param, jitter=0.05, scene=METRIC_SCENE, analytics={"speed": True})


def test_speed_is_in_metres_per_second_without_standing_time(speed_result):
    events, _ = speed_result
    speeds_m_s = {speed.track: speed.speed_m_s for speed in select_events(Speed, events)}
    assert speeds_m_s == pytest.approx({1: 1.6, 2: 1}, rel=0.04)


def test_status_has_the_mean_speed_of_the_people_who_walked(speed_result):
    _, status = speed_result
    assert status.speed.person_count == 2
    assert status.speed.mean_m_s == pytest.approx(1.3, rel=0.04)


@pytest.fixture(scope="module")
def heat_maps():
    """The hour changes at t = 10. One person stands until t = 30, and two walk up in the second hour."""
    standing = [(0, 0.8, 0.1), (30, 0.8, 0.1)]
    routes = [standing, make_upward_route(0.2, start_t=12), make_upward_route(0.2, start_t=16)]
    events, _ = run_tracks(routes, jitter=0.02, utc_offset_s=3590, analytics={"heat_map": True})
    return select_events(HeatMap, events)


def test_heat_maps_are_split_at_the_clock_hour(heat_maps):
    first, second = heat_maps
    assert (first.t, first.duration_s, second.t) == pytest.approx((0, 10, 10), abs=0.3)


def test_heat_map_has_no_distance_for_a_standing_person(heat_maps):
    first, _ = heat_maps
    assert not any(first.up + first.down + first.left + first.right)


def test_heat_map_has_the_presence_of_each_cell(heat_maps):
    _, heat_map = heat_maps
    presence_s = np.reshape(heat_map.presence_s, (heat_map.rows, heat_map.columns))
    assert presence_s[1, 12] == pytest.approx(20, abs=0.5)
    assert presence_s[:, 3].sum() == pytest.approx(6, abs=0.5)
    assert presence_s.sum() == pytest.approx(26, abs=0.5)


def test_heat_map_has_the_distance_walked_in_each_direction(heat_maps):
    _, heat_map = heat_maps
    distance_up = np.reshape(heat_map.up, (heat_map.rows, heat_map.columns))
    assert distance_up[:, 3].sum() == distance_up.sum() == pytest.approx(2 / 0.12, abs=3)
    assert not any(heat_map.down)


def test_busiest_heat_map_is_under_6500_bytes(heat_maps):
    _, heat_map = heat_maps
    cell_count = heat_map.rows * heat_map.columns
    distances = {direction: [999] * cell_count for direction in ("up", "down", "left", "right")}
    busiest = msgspec.structs.replace(heat_map, presence_s=[3599.9] * cell_count, **distances)
    assert len(msgspec.json.encode(busiest)) < 6500
