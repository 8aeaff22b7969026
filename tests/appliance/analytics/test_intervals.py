"""Interval counts of lines and zones."""

import msgspec
import numpy as np
import pytest

from tests.appliance.analytics.harness import make_rectangle_zone, select_events
from tests.support.commands import build_settings
from transom.appliance.analytics.intervals import Interval, IntervalCounter
from transom.common.protocol.events import Crossing, LineCounts, ZoneCounts, ZoneExit

RETAINED_INTERVAL_COUNT = 240


def make_crossing(t, direction="in"):
    return Crossing(t, "door", direction, 1, 0.5, 0.5)


def select_latest_revisions(events):
    counts = sorted(select_events(LineCounts, events), key=lambda event: event.revision)
    return list({event.t: event for event in counts}.values())


def test_crossing_older_than_all_retained_intervals_is_counted_after_a_long_stop():
    crossing_count = 2 * RETAINED_INTERVAL_COUNT
    start_t = 2 * RETAINED_INTERVAL_COUNT
    counter = IntervalCounter(["door"], {}, 1, previous_intervals=[Interval(0.0)])
    events = []
    for t in range(start_t, start_t + crossing_count):
        events += counter.record_frame(t)
        events += counter.add_event(make_crossing(t))
    events += counter.add_event(make_crossing(start_t + 1))
    events += counter.finish(t)
    assert sum(counts.entered for counts in select_latest_revisions(events)) == crossing_count + 1


@pytest.mark.parametrize("seed", range(10))
def test_latest_revisions_sum_to_the_crossings_when_confirmations_are_late(seed):
    rng = np.random.default_rng(seed)
    counter = IntervalCounter(["door"], {}, 10, utc_offset_s=rng.uniform(0, 1000))
    events = []
    directions = []
    for t in np.arange(0, 100, 0.5).tolist():
        events += counter.record_frame(t)
        if rng.random() < 0.3:
            directions.append(str(rng.choice(["in", "out"])))
            events += counter.add_event(make_crossing(max(t - rng.exponential(5), 0), directions[-1]))
    latest = select_latest_revisions(events + counter.finish(t))
    assert sum(counts.entered for counts in latest) == directions.count("in")
    assert sum(counts.left for counts in latest) == directions.count("out")


@pytest.mark.parametrize(("visibility", "expected_s"), [("clear", 10), ("doubtful", 10), ("blind", 6)])
def test_observed_time_excludes_only_blind_frames(visibility, expected_s):
    counter = IntervalCounter(["door"], {}, 60)
    for t in np.arange(0, 10.1, 0.5).tolist():
        counter.record_frame(t, visibility if 2 < t <= 6 else "clear")
    (counts,) = counter.finish(10)
    assert counts.observed_s == expected_s


def test_zone_interval_continues_after_a_restart():
    zones = build_settings(zones={"till": make_rectangle_zone(0.3, 0.3, 0.7, 0.7)}).zones
    first_run = IntervalCounter([], zones, 60)
    first_run.add_event(ZoneExit(5, "till", 1, 0.5, 0.5, 0, 4.0))
    stored = msgspec.json.encode(first_run.create_checkpoint(6).open_intervals)
    restored = msgspec.json.decode(stored, type=list[Interval])
    second_run = IntervalCounter([], zones, 60, previous_intervals=restored)
    events = second_run.add_event(ZoneExit(15, "till", 2, 0.5, 0.5, 0, 8.0)) + second_run.finish(20)
    (counts,) = select_events(ZoneCounts, events)
    assert (counts.left, counts.dwell_mean_s, counts.dwell_p50_s, counts.revision) == (2, 6, 4, 1)
