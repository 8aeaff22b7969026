"""The views of zones, queues, areas, flows, groups, speeds and alerts."""

import random

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, replace_fields
from transom.common.protocol.events import (
    Alert,
    Flow,
    Group,
    Occupancy,
    OccupancyReset,
    Speed,
    ZoneCounts,
    ZoneEnter,
    ZoneExit,
)


def build_zone_counts(t, person_s, revision=0, zone="till", is_queue=True, interval_s=1800):
    return ZoneCounts(
        t=t,
        zone=zone,
        queue=is_queue,
        start=0,
        interval_s=interval_s,
        entered=0,
        left=0,
        peak=3,
        person_s=person_s,
        dwell_mean_s=None,
        dwell_p50_s=None,
        dwell_p90_s=None,
        dwell_max_s=None,
        observed_s=interval_s,
        revision=revision,
    )


@pytest.mark.parametrize("seed", range(3))
def test_queue_statistics_do_not_depend_on_arrival_order(store, seed):
    events = [
        *(ZoneEnter(track, "till", track, 0, 0, count=1) for track in range(1, 12)),
        *(
            ZoneExit(200 + track, "till", track, 0, 0, count=0, dwell_s=10.0 * track)
            for track in range(1, 11)
        ),
        build_zone_counts(0, person_s=1),
        build_zone_counts(0, person_s=5400, revision=1),
        build_zone_counts(1800, person_s=1800),
    ]
    raw_messages = list(map(FakeDevice().send_event, events))
    random.Random(seed).shuffle(raw_messages)
    store_and_roll_up(store, *raw_messages[:12])
    store_and_roll_up(store, *raw_messages[8:])
    columns = "joined, exited, longest, mean_length, wait_mean_s, wait_p50_s, wait_p90_s, wait_max_s"
    assert store.database.fetch_all(f"SELECT {columns} FROM queues_by_hour") == [
        (11, 10, 3, 2, 55, 50, 90, 100)
    ]
    assert store.database.fetch_all("SELECT COUNT(*), MAX(dwell_s) FROM stays") == [(10, 100)]


def test_empty_zone_has_no_mean_dwell(store):
    store_and_roll_up(store, FakeDevice().send_event(build_zone_counts(0, 0, zone="shelf", is_queue=False)))
    assert store.database.fetch_all("SELECT entered, mean_present, dwell_mean_s FROM zones_by_hour") == [
        (0, 0, None)
    ]


@pytest.mark.parametrize(
    ("events", "sql", "expected_rows"),
    [
        (
            [
                Occupancy(20, "hall", "crossing", 0, -1, 7, 8, 40, None),
                Occupancy(10, "hall", "crossing", 7, 7, 7, 0, 40, None),
            ],
            "SELECT area, highest, inside, raw, capacity FROM areas_by_hour",
            [("hall", 7, 0, -1, 40)],
        ),
        (
            [OccupancyReset(4000, "hall", leftover=-1, count=0, entered=7, left=8)],
            "SELECT area, time, leftover, entered FROM area_resets",
            [("hall", NOON_S + 4000, -1, 7)],
        ),
        (
            [Flow(5, "shelf", "till", 1, transit_s) for transit_s in (2, 4)],
            "SELECT from_zone, to_zone, people, transit_mean_s FROM flows_by_hour",
            [("shelf", "till", 2, 3)],
        ),
        (
            [Group(5, size, []) for size in (2, 2, 3)],
            "SELECT size, seen FROM groups_by_hour ORDER BY size",
            [(2, 2), (3, 1)],
        ),
        (
            [Speed(5, 1, distance_m=3, speed_m_s=speed_m_s) for speed_m_s in (1, 2)],
            "SELECT people, distance_m, speed_mean_m_s FROM speed_by_hour",
            [(2, 6, 1.5)],
        ),
        (
            [Alert(5, "loitering", is_active, "Someone stays.", "till") for is_active in (True, False, True)],
            "SELECT name, place, raised, day FROM alerts_by_hour",
            [("loitering", "till", 2, "2026-06-10")],
        ),
    ],
    ids=["areas", "resets", "flows", "groups", "speeds", "alerts"],
)
def test_view_aggregates_its_events(store, events, sql, expected_rows):
    store_and_roll_up(store, *map(FakeDevice().send_event, events))
    assert store.database.fetch_all(sql) == expected_rows


def test_zero_length_interval_does_not_block_rollups(store):
    device = FakeDevice()
    zone_counts = device.send_event(build_zone_counts(5, 0, interval_s=0))
    store_and_roll_up(store, device.send_counts(5, 0, interval_s=0), zone_counts)
    store_and_roll_up(store, device.send_counts(0, 60, interval_s=60), device.send_crossing(6))
    assert store.database.fetch_all("SELECT entered, observed_s FROM visits_by_hour") == [(1, 60)]


def test_live_views_read_the_last_state(store):
    state = replace_fields(
        FakeDevice(name="a").send_state(),
        zones={"till's. 1": {"count": 2, "dwell_s": None}},
        occupancy={"hall": {"count": 4, "raw": 3, "capacity": None}},
    )
    store_and_roll_up(store, state, FakeDevice(name="b").send_state())
    assert store.database.fetch_all("SELECT device, zone, present FROM zones_now") == [("a", "till's. 1", 2)]
    assert store.database.fetch_all("SELECT area, inside, raw, capacity FROM areas_now") == [
        ("hall", 4, 3, None)
    ]


@pytest.mark.parametrize("zones", [[1], {"till": {"count": "many"}}])
def test_state_with_invalid_zones_is_rejected(store, zones):
    store_and_roll_up(store, replace_fields(FakeDevice().send_state(), zones=zones))
    assert store.database.fetch_all("SELECT * FROM zones_now") == []
    assert store.database.fetch_column("SELECT device FROM set_aside") == ["front"]
