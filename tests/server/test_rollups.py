"""Hourly and daily counts: calendars, observed time and occupancy."""

import random
import time
from datetime import date, timedelta

import pytest

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, parse_utc
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.calendar import Calendar
from transom.server.aggregation.sites import SiteSettings


def fetch_days(store):
    return store.database.fetch_all("SELECT day, entered FROM visits_by_day ORDER BY day")


def fetch_hours(store):
    return store.database.fetch_all(
        "SELECT local_time, entered, observed_s FROM visits_by_hour ORDER BY time"
    )


@pytest.mark.parametrize(("day", "hour_count"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_daylight_saving_change_loses_or_repeats_no_hour(store, day, hour_count):
    device = FakeDevice(boot_time_s=parse_utc(f"{day} 00:00") - DAY_S, timezone="Europe/Berlin")
    store_and_roll_up(
        store, *(device.send_crossing(hour * HOUR_S) for hour in range(72)), device.send_state()
    )
    assert dict(fetch_days(store))[day] == hour_count
    assert len({local_time for local_time, _, _ in fetch_hours(store)}) == 72


@pytest.mark.parametrize("day_starts", [0, 1, 2, 3, 23])
@pytest.mark.parametrize(
    "timezone",
    ["Europe/Berlin", "America/Santiago", "America/Havana", "Asia/Kathmandu", "Australia/Lord_Howe"],
)
def test_business_days_are_contiguous(timezone, day_starts):
    calendar = Calendar(timezone, day_starts)
    for offset in range(365):
        day = date(2026, 1, 1) + timedelta(days=offset)
        start_s = calendar.get_day_start(day)
        assert calendar.get_business_day(start_s) == day
        assert calendar.get_business_day(start_s - HOUR_S) == day - timedelta(days=1)


def test_calendar_change_applies_to_stored_history(store):
    device = FakeDevice(boot_time_s=parse_utc("2026-06-10 20:00"), timezone="Europe/Berlin")
    store_and_roll_up(
        store, *(device.send_crossing(hour * HOUR_S) for hour in (0, 3, 5.99, 6)), device.send_state()
    )
    assert fetch_days(store) == [("2026-06-10", 1), ("2026-06-11", 3)]
    store_and_roll_up(store, day_starts=4)
    assert fetch_days(store) == [("2026-06-10", 3), ("2026-06-11", 1)]
    new_york = SiteSettings(timezone="America/New_York", day_starts="6 am")
    store_and_roll_up(store, day_starts=4, sites={"shop": new_york})
    assert fetch_days(store) == [("2026-06-10", 4)]


def test_hours_shift_when_half_hour_timezone_becomes_known(store):
    device = FakeDevice(timezone="Asia/Kolkata")
    store_and_roll_up(
        store, *(device.send_crossing(t) for t in (60, 1900, 1901)), device.send_counts(0, 3000)
    )
    assert fetch_hours(store) == [("2026-06-10 12:00+00:00", 3, 3000)]
    store_and_roll_up(store, device.send_state())
    assert fetch_hours(store) == [("2026-06-10 17:00+05:30", 1, 1500), ("2026-06-10 18:00+05:30", 2, 1500)]
    assert store.database.fetch_value("SELECT COUNT(*) FROM line_hours") == 2


def test_site_timezone_ignores_utc_and_unknown_zones(store):
    timezones = {"a": "UTC", "b": "../Mars", "c": "Asia/Tokyo"}
    store_and_roll_up(
        store, *(FakeDevice(name=name, timezone=zone).send_state() for name, zone in timezones.items())
    )
    assert store.database.fetch_column("SELECT timezone FROM sites") == ["Asia/Tokyo"]


@pytest.mark.parametrize("seed", range(4))
def test_unsynchronised_times_are_corrected_in_any_arrival_order(store, seed):
    device = FakeDevice()
    device.clock_error_s = 1234 - NOON_S
    raw_messages = [
        device.send_crossing(10),
        device.send_crossing(3700),
        device.send_counts(0, 3590),
        device.send_counts(3600, 100),
        device.send_clock_reading(3701),
        device.send_crossing(3800),
    ]
    random.Random(seed).shuffle(raw_messages)
    for raw_message in raw_messages:
        store_and_roll_up(store, raw_message)
    assert fetch_hours(store) == [("2026-06-10 12:00+00:00", 1, 3590), ("2026-06-10 13:00+00:00", 2, 100)]
    times = store.database.fetch_all("SELECT time, clock FROM crossings ORDER BY time")
    assert times == [(NOON_S + 10, "corrected"), (NOON_S + 3700, "corrected"), (NOON_S + 3800, "synced")]


def test_observed_time_sums_highest_revisions_over_boots(store):
    first_boot = FakeDevice()
    second_boot = FakeDevice(epoch="e2", boot="b2", boot_time_s=NOON_S + 1800)
    store_and_roll_up(
        store,
        first_boot.send_counts(0, 1000, revision=1),
        first_boot.send_counts(0, 900),
        first_boot.send_counts(0, 1000, line="side"),
    )
    store_and_roll_up(store, second_boot.send_counts(-1800, 1800))
    rows = store.database.fetch_all("SELECT line, observed_s FROM lines_by_hour ORDER BY line")
    assert rows == [("door", 2800), ("side", 2800)]


def test_empty_hour_differs_from_unobserved_hour(store):
    device = FakeDevice()
    store_and_roll_up(store, device.send_counts(0, 3600), device.send_counts(3600, 0))
    assert fetch_hours(store) == [("2026-06-10 12:00+00:00", 0, 3600), ("2026-06-10 13:00+00:00", 0, 0)]


def test_late_crossing_keeps_observed_time_of_long_interval(store):
    device = FakeDevice(boot_time_s=parse_utc("2026-06-10 00:00"))
    store_and_roll_up(store, device.send_counts(0, DAY_S, interval_s=DAY_S))
    store_and_roll_up(store, device.send_crossing(20 * HOUR_S))
    assert store.database.fetch_all("SELECT entered, observed_s FROM visits_by_day") == [(1, DAY_S)]


def test_occupancy_sums_only_doors_from_zero_each_day(store):
    front = FakeDevice()
    back = FakeDevice(name="back")
    store_and_roll_up(
        store,
        *(front.send_crossing(t) for t in range(5)),
        front.send_crossing(9, line="aisle"),
        *(back.send_crossing(t, "out") for t in (HOUR_S, HOUR_S + 1, DAY_S)),
        sites={"shop": SiteSettings(doors={"front": ("door",), "back": ("door",)})},
    )
    rows = store.database.fetch_all("SELECT inside, balance FROM occupancy_by_hour ORDER BY time")
    assert rows == [(5, 5), (3, 3), (0, -1)]


def test_occupancy_now_counts_only_the_current_business_day(store):
    now_s = time.time()
    device = FakeDevice(boot_time_s=now_s)
    store_and_roll_up(
        store,
        *(device.send_crossing(t) for t in (-DAY_S, -2 * HOUR_S, -9)),
        device.send_crossing(-5, "out"),
        FakeDevice("closed").send_state(),
        now_s=now_s,
        day_starts=(time.gmtime().tm_hour + 12) % 24,
    )
    rows = store.database.fetch_all("SELECT site, inside, entered FROM occupancy_now ORDER BY site")
    assert rows == [("closed", 0, 0), ("shop", 1, 2)]
