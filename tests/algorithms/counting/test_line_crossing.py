"""The crossing rule, including tracks whose IDs change."""

import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import (
    IMAGE_SIZE,
    count_directions,
    interpolate_position,
    select_crossings,
)
from transom.algorithms.counting.line_crossing import LineCrossing, create_line, find_crossings
from transom.algorithms.types import TimedPoint, Track
from transom.appliance.pipeline.counting_stage import CountingStage

SHOULDER_WIDTH = 0.12
COAST_DURATION_S = 1.3


def count_with_id_switches(route, seed, has_coasting):
    """Count a jittery track whose ID changes every few seconds, after a gap of up to a second.

    With `has_coasting`, the previous track stays listed for a while beside the new one.
    """
    rng = np.random.default_rng(seed)
    settings = build_settings()
    stage = CountingStage(settings, settings.scene.create_view(IMAGE_SIZE))
    current_track = None
    previous_track = None
    next_switch_t = 1.0
    hidden_until_t = 0.0
    track_count = 0
    events = []
    for t in np.arange(0, route[-1][0], 1 / 15).tolist():
        x, y = (interpolate_position(route, t) + rng.uniform(-0.25, 0.25, 2) * SHOULDER_WIDTH).tolist()
        if t >= next_switch_t:
            previous_track = current_track
            current_track = None
            hidden_until_t = t + rng.uniform(0, 1)
            next_switch_t = t + rng.uniform(2, 5)
        if current_track is not None:
            current_track = Track(current_track.id, t, x, y, SHOULDER_WIDTH, current_track.origin)
        elif t >= hidden_until_t:
            track_count += 1
            current_track = Track(track_count, t, x, y, SHOULDER_WIDTH, TimedPoint(t, x, y))
        tracks = [] if current_track is None else [current_track]
        if has_coasting and previous_track is not None and t - previous_track.t < COAST_DURATION_S:
            tracks.insert(0, previous_track)
        events += stage.update(t, tracks)
    return [crossing.dir for crossing in select_crossings(events + stage.finish())]


@pytest.mark.slow
@pytest.mark.parametrize("has_coasting", [False, True])
@pytest.mark.parametrize(("end_y", "expected"), [(0.1, ["in"]), (0.9, [])])
def test_minute_on_the_line_counts_only_the_net_crossing(end_y, expected, has_coasting):
    route = [(0, 0.5, 0.9), (2, 0.5, 0.5), (62, 0.5, 0.5), (65, 0.5, end_y)]
    for seed in range(20):
        assert count_with_id_switches(route, seed, has_coasting) == expected, seed


def test_stationary_false_positive_on_the_line_is_not_counted():
    assert count_with_id_switches([(0, 0.5, 0.5), (30, 0.5, 0.5)], seed=1, has_coasting=False) == []


def make_routes_with_gap(gap_s, start_y, end_y, duration_s):
    """Return a route that enters and is lost in mid-image, and a second route that starts `gap_s` later."""
    start_t = 1.5 + gap_s
    return [[(0, 0.5, 0.9), (1.5, 0.5, 0.38)], [(start_t, 0.5, start_y), (start_t + duration_s, 0.5, end_y)]]


@pytest.mark.parametrize("fps", [5, 15])
@pytest.mark.parametrize("gap_s", [0.6, 1.0, 1.6, 2.4])
@pytest.mark.parametrize("start_y", [0.56, 0.65, 0.8])
def test_next_person_to_enter_is_not_stitched_to_a_lost_track(start_y, gap_s, fps):
    routes = make_routes_with_gap(gap_s, start_y, end_y=0.05, duration_s=2)
    assert count_directions(routes, fps=fps, noise=0.05) == ["in", "in"]


@pytest.mark.parametrize("fps", [5, 15])
def test_person_who_turns_back_while_lost_is_counted_out(fps):
    routes = make_routes_with_gap(1.6, start_y=0.6, end_y=1.0, duration_s=1.2)
    assert count_directions(routes, fps=fps, noise=0.05) == ["in", "out"]


def test_find_crossings_interpolates_in_the_units_of_its_input():
    line = create_line("gate", [(10, 20), (14, 20)], inside=(12, 25))
    samples = [TimedPoint(0, 11, 18), TimedPoint(4, 13, 22)]
    crossings = find_crossings([line], samples, shoulder_width=0.45, track_id=7)
    assert crossings == [LineCrossing(t=2, line_name="gate", direction="in", track_id=7, point=(12, 20))]


@pytest.mark.parametrize("seed", range(30))
def test_find_crossings_alternates_directions_on_a_random_walk(seed):
    rng = np.random.default_rng(seed)
    ys = [-3, *rng.normal(0, 0.5, 100).tolist(), 3]
    samples = [TimedPoint(t, rng.normal(), y) for t, y in enumerate(ys)]
    line = create_line("gate", [(-100, 0), (100, 0)], inside=(0, 1))
    directions = [crossing.direction for crossing in find_crossings([line], samples, 1.0, track_id=1)]
    assert directions == ["in", "out"] * (len(directions) // 2) + ["in"]
