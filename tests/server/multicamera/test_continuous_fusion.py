import json
import time
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from tests.server.collector_process import CollectorProcess, connect_device
from tests.server.database_helpers import fetch_visits_by_site, store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice
from tests.support.floor_plans import (
    ENTRANCE_PLAN,
    IMAGE_SIZE,
    build_camera_config,
    build_route,
    create_reference_camera,
    simulate_track_events,
)
from transom.benchmarks.waiting import wait_until
from transom.common.errors import SettingsError
from transom.common.protocol.events import Crossing
from transom.server.aggregation.rollups import update_rollups
from transom.server.aggregation.sites import CollectorConfig
from transom.server.multicamera import window_fusion
from transom.server.multicamera.plan import decode_plan
from transom.server.multicamera.service import load_plans, update_fusion
from transom.tools.cli import main

pytestmark = pytest.mark.slow

PLAN = decode_plan(ENTRANCE_PLAN)
LATER_S = NOON_S + 86400
# Both cameras see x from -0.6 to 0.6. The last person crosses at the boundary of two windows.
ROUTES = [
    build_route(10, 0),
    build_route(15, -2),
    build_route(20, 0.2, -1),
    build_route(25, 2),
    build_route(30, -0.3),
    build_route(30.2, 0.3),
    build_route(120, 0.1),
]
SUMMED_TOTALS = (10, 2)
TRUE_TOTALS = (6, 1)


def simulate_crossings(camera, routes):
    """Return the crossings of a line that spans the camera's view."""
    reference_camera = create_reference_camera(ENTRANCE_PLAN["cameras"][camera])
    crossings = []
    for index, ((start_t, x_m, start_y_m), (end_t, _, _)) in enumerate(routes, 1):
        x, y = reference_camera.project(np.array([[x_m, 0, 1.3]]))[0] / IMAGE_SIZE
        if 0 < x < 1:
            direction = "in" if start_y_m < 0 else "out"
            crossings.append(Crossing((start_t + end_t) / 2, "door", direction, index, float(x), float(y)))
    return crossings


def create_messages(camera, routes=ROUTES, boot_time_s=NOON_S, has_tracks=True):
    device = FakeDevice(name=camera, epoch=camera, boot_time_s=boot_time_s)
    events = simulate_crossings(camera, routes)
    if has_tracks:
        events += simulate_track_events(ENTRANCE_PLAN["cameras"][camera], routes)
    return [*map(device.send_event, events), device.send_counts(0, 900, interval_s=900)]


def fuse_and_sum(store, *batch, plan=PLAN):
    store_and_roll_up(store, *batch)
    update_fusion([plan], store.database, LATER_S)
    list(update_rollups(store.database, CollectorConfig()))
    return store.database.fetch_all("SELECT SUM(entered), SUM(exited) FROM visits_by_day")[0]


def write_plan(directory, plan=ENTRANCE_PLAN):
    path = directory / "plan.yaml"
    path.write_text(json.dumps(plan))
    return path


def test_history_is_fused_when_the_plan_is_first_used(store):
    store_and_roll_up(store, *create_messages("left"), *create_messages("right", boot_time_s=NOON_S - 0.8))
    database = store.database
    assert database.fetch_all("SELECT entered, exited FROM visits_by_day") == [SUMMED_TOTALS]
    assert fuse_and_sum(store) == TRUE_TOTALS
    assert database.fetch_value("SELECT SUM(step) FROM door_crossings") == 5
    assert database.fetch_value("SELECT COUNT(*) FROM crossings") == 12
    assert database.fetch_value("SELECT COUNT(*) FROM duplicate_crossings") == 5


def test_late_backlog_of_one_camera_is_fused(store):
    assert fuse_and_sum(store, *create_messages("right")) == (5, 1)
    assert fuse_and_sum(store, *create_messages("left")) == TRUE_TOTALS


@pytest.mark.parametrize("seed", range(4))
def test_random_walkers_are_counted_once_in_any_order_of_arrival(sqlite_store, seed):
    rng = Random(seed)
    directions = rng.choices([1, -1], k=20)
    routes = [
        build_route(100 + 2 * index + rng.random(), rng.uniform(-1.5, 1.5), direction)
        for index, direction in enumerate(directions)
    ]
    *left, left_counts = create_messages("left", routes)
    *right, right_counts = create_messages("right", routes, NOON_S + rng.uniform(-1.5, 1.5))
    batch = left + right
    rng.shuffle(batch)
    fuse_and_sum(sqlite_store, *batch[:50])
    totals = fuse_and_sum(sqlite_store, *batch[50:], left_counts, right_counts)
    assert totals == (directions.count(1), directions.count(-1))


def test_crossings_without_tracks_are_matched_by_time_and_position(sqlite_store):
    batch = create_messages("left", has_tracks=False) + create_messages("right", has_tracks=False)
    assert fuse_and_sum(sqlite_store, *batch) == TRUE_TOTALS


def test_tracks_separate_two_people_whom_one_camera_each_counted(sqlite_store):
    routes = [build_route(10, -0.3), build_route(10.5, 0.3)]
    left = create_messages("left", routes)
    right = create_messages("right", routes)
    batch = [left[0], right[1]]
    assert fuse_and_sum(sqlite_store, *batch) == (1, 0)
    assert fuse_and_sum(sqlite_store, *left[2:], *right[2:]) == (2, 0)
    sqlite_store.database.execute("DELETE FROM messages WHERE type LIKE 'track%'")
    sqlite_store.database.execute("DELETE FROM fused_sites")
    assert fuse_and_sum(sqlite_store) == (2, 0)


def test_inner_line_is_still_recognised_behind_duplicate_crossings(sqlite_store):
    device = FakeDevice(name="right", epoch="right")
    batch = create_messages("left", has_tracks=False)
    for crossing in simulate_crossings("right", ROUTES):
        delay_s = 1.0 if crossing.dir == "in" else -1.0
        batch.append(device.send_event(crossing))
        batch.append(device.send_event(replace(crossing, line="inner", t=crossing.t + delay_s, y=0.95)))
    assert fuse_and_sum(sqlite_store, *batch) == TRUE_TOTALS


def test_only_the_changed_window_is_fused_again(sqlite_store, monkeypatch):
    fuse_and_sum(sqlite_store, *create_messages("left"), *create_messages("right"))
    fuse_and_sum(sqlite_store)  # Empties the queue, to which the changed flags have added hours.
    fused_starts_s = []
    monkeypatch.setattr(
        window_fusion.WindowFusion, "fuse_window", lambda _, start_s: fused_starts_s.append(start_s)
    )
    fuse_and_sum(sqlite_store, FakeDevice(name="left", epoch="new", boot="b2").send_crossing(1260))
    assert fused_starts_s == [NOON_S + 1200]


def test_store_flag_applies_a_corrected_plan(sqlite_store, tmp_path):
    cameras = ENTRANCE_PLAN["cameras"] | {"right": build_camera_config(13, 0, 180)}
    wrong_plan = decode_plan(ENTRANCE_PLAN | {"cameras": cameras})
    batch = create_messages("left") + create_messages("right")
    assert fuse_and_sum(sqlite_store, *batch, plan=wrong_plan) == SUMMED_TOTALS
    assert (
        main(["site", "--plan", str(write_plan(tmp_path)), "--db", str(tmp_path / "counts.db"), "--store"])
        == 0
    )
    assert fuse_and_sum(sqlite_store) == TRUE_TOTALS


def test_two_plans_for_one_site_are_refused(tmp_path):
    with pytest.raises(SettingsError, match="another --plan is for the site `shop`"):
        load_plans([write_plan(tmp_path)] * 2)


@pytest.mark.broker
def test_collector_fuses_live_messages(broker, tmp_path):
    target = str(tmp_path / "counts.db")
    boot_time_s = time.time() - 125
    arguments = ["--mqtt", broker.url, "--db", target, "--plan", write_plan(tmp_path)]
    with (
        CollectorProcess(tmp_path / "collector.log", *arguments),
        connect_device(broker, FakeDevice(), serves_resends=False) as publish,
    ):
        publish(*create_messages("right", boot_time_s=boot_time_s))
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 5})
        publish(*create_messages("left", boot_time_s=boot_time_s))
        wait_until(lambda: fetch_visits_by_site(target) == {"shop": 6})
