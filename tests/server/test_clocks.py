"""Device clocks that are wrong although they claim to be synchronised, and clocks that are never set."""

import random

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice
from transom.common.units import DAY_S, HOUR_S

CLOCK_ERRORS_S = [10 * DAY_S, -10 * DAY_S, HOUR_S, -HOUR_S]


def deliver_at(store, t, *raw_messages):
    """Store messages that arrive `t` seconds after the true boot time."""
    store_and_roll_up(store, *raw_messages, now_s=NOON_S + t)


def fetch_crossing_times(store):
    """Return the stored times as seconds after the true boot time."""
    return [time - NOON_S for time in store.database.fetch_column("SELECT time FROM crossings ORDER BY seq")]


def send_jump_and_return(device, error_s):
    return [
        device.send_clock_reading(0),
        device.send_crossing(10),
        device.step_clock(20, error_s),
        device.send_crossing(30),
        device.step_clock(40, -error_s),
        device.send_crossing(50),
    ]


@pytest.mark.parametrize("error_s", CLOCK_ERRORS_S)
def test_jump_does_not_move_live_crossings(store, error_s):
    for index, raw_message in enumerate(send_jump_and_return(FakeDevice(), error_s)):
        deliver_at(store, 10 * index + 1, raw_message)
        assert store.database.fetch_column("SELECT DISTINCT hour FROM line_hours") in ([], [NOON_S])
    assert fetch_crossing_times(store) == [10, 30, 50]
    assert store.database.fetch_column("SELECT clock FROM crossings ORDER BY time") == [
        "synced",
        "corrected",
        "synced",
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("error_s", [10 * DAY_S, -10 * DAY_S])
def test_jump_and_return_in_a_late_backlog_is_corrected_in_any_order(store, error_s, seed):
    raw_messages = send_jump_and_return(FakeDevice(), error_s)
    random.Random(seed).shuffle(raw_messages)
    for raw_message in raw_messages:
        deliver_at(store, 30 * DAY_S, raw_message)
    assert fetch_crossing_times(store) == [10, 30, 50]
    assert store.database.fetch_column("SELECT DISTINCT day FROM site_hours") == ["2026-06-10"]


@pytest.mark.parametrize("error_s", CLOCK_ERRORS_S)
def test_jump_while_offline_is_corrected_by_the_first_health_message(store, error_s):
    device = FakeDevice()
    backlog = [
        device.send_clock_reading(0),
        device.send_crossing(10),
        device.step_clock(20, error_s),
        device.send_crossing(30),
    ]
    deliver_at(store, 30 * DAY_S, device.send_health(30 * DAY_S), *backlog)
    assert fetch_crossing_times(store) == [10, 30]


@pytest.mark.parametrize("error_s", CLOCK_ERRORS_S)
def test_wrong_first_reading_is_corrected_when_the_clock_is_set_right(store, error_s):
    device = FakeDevice(boot_time_s=NOON_S + error_s)
    deliver_at(store, 11, device.send_clock_reading(0), device.send_crossing(10))
    deliver_at(store, 20, device.step_clock(20, -error_s))
    assert fetch_crossing_times(store) == [10]


@pytest.mark.parametrize("is_synced", [True, False])
@pytest.mark.parametrize("error_s", CLOCK_ERRORS_S)
def test_clock_that_stays_wrong_is_corrected_by_steady_health_messages(store, error_s, is_synced):
    device = FakeDevice(boot_time_s=NOON_S + error_s if is_synced else NOON_S)
    device.clock_error_s = 0 if is_synced else error_s
    deliver_at(store, 10, device.send_crossing(10))
    for t in (30, 60, 90):
        deliver_at(store, t, device.send_health(t))
    assert fetch_crossing_times(store) == [10]
    assert store.database.fetch_column("SELECT clock FROM crossings") == ["corrected"]
    assert store.database.fetch_column("SELECT time FROM device_health") == [NOON_S + 90]


def test_delay_that_equals_the_clock_error_does_not_confirm_the_clock(store):
    device = FakeDevice(boot_time_s=NOON_S + HOUR_S)
    deliver_at(store, 10, device.send_crossing(10))
    deliver_at(store, HOUR_S + 20, device.send_crossing(20), device.send_health(20))
    assert fetch_crossing_times(store) == [10, 20]


@pytest.mark.parametrize("clock_error_s", [0, 10 * DAY_S])
def test_future_time_in_a_backlog_is_bounded_by_arrival_but_unsure(store, clock_error_s):
    device = FakeDevice(boot_time_s=NOON_S + 10 * DAY_S - clock_error_s)
    device.clock_error_s = clock_error_s
    deliver_at(store, 300, device.send_crossing(10))
    assert store.database.fetch_all("SELECT time, clock FROM crossings") == [(NOON_S + 300, "unsure")]


def test_queued_messages_keep_their_times(store):
    device = FakeDevice()
    queue = [
        device.send_clock_reading(0),
        device.send_crossing(10),
        *(device.send_health(t) for t in range(0, 300, 30)),
    ]
    for index, raw_message in enumerate(queue):
        deliver_at(store, 3 * DAY_S + index, raw_message)
    assert store.database.fetch_all("SELECT time, clock FROM crossings") == [(NOON_S + 10, "synced")]


@pytest.mark.parametrize("collector_error_s", [DAY_S, -DAY_S])
def test_wrong_collector_clock_does_not_move_a_confirmed_boot(store, collector_error_s):
    device = FakeDevice()
    deliver_at(store, 0, device.send_clock_reading(0))
    for t in (30, 60, 90, 120):
        deliver_at(store, t + collector_error_s, device.send_health(t), device.send_crossing(t))
    assert fetch_crossing_times(store) == [30, 60, 90, 120]


@pytest.mark.parametrize("collector_error_s", [DAY_S, -DAY_S])
def test_times_are_restored_when_the_collector_clock_is_set_right(store, collector_error_s):
    device = FakeDevice()
    for t in (30, 60, 90):
        deliver_at(store, t + collector_error_s, device.send_health(t), device.send_crossing(t))
    for t in (120, 150, 180):
        deliver_at(store, t, device.send_health(t))
    assert fetch_crossing_times(store) == [30, 60, 90]
    assert store.database.fetch_column("SELECT DISTINCT clock FROM crossings") == ["synced"]


def test_step_after_a_suspend_is_accepted(store):
    device = FakeDevice()
    deliver_at(store, 10, device.send_clock_reading(0), device.send_crossing(10))
    deliver_at(store, DAY_S + 30, device.step_clock(20, DAY_S), device.send_crossing(30))
    assert fetch_crossing_times(store) == [10, DAY_S + 30]


def test_sender_faster_than_real_time_keeps_its_times(store):
    replay = FakeDevice(epoch="replay-1")
    deliver_at(store, 0, replay.send_clock_reading(0))
    deliver_at(store, 60, replay.send_crossing(2 * HOUR_S))
    assert fetch_crossing_times(store) == [2 * HOUR_S]
