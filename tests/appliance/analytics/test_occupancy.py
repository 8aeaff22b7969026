"""The counts, resets, corrections and alerts of areas."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from tests.appliance.analytics.harness import select_events
from tests.support.commands import DOOR, build_settings
from transom.appliance.analytics.aggregator import AnalyticsAggregator
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.reset_clock import UtcMapping
from transom.appliance.analytics.state import AnalyticsState
from transom.common.errors import TransomError
from transom.common.protocol.events import Alert, Crossing, Occupancy, OccupancyReset
from transom.common.units import DAY_S, HOUR_S

BERLIN = ZoneInfo("Europe/Berlin")


def parse_berlin_time(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


class SimulatedDevice:
    """An aggregator with the area `shop`, on a device that boots at a local time in Berlin."""

    def __init__(self, boot_time="2026-06-01 12:00", stored=b"{}", is_synced=True, sections=(), **area):
        sections = {"device": {"timezone": "Europe/Berlin"}, "occupancy": {"shop": area}} | dict(sections)
        state = msgspec.json.decode(stored, type=AnalyticsState)
        self.t = 0.0
        self.aggregator = AnalyticsAggregator(
            build_settings(**sections),
            AlertRegistry(state.location_alerts),
            utc_mapping=UtcMapping(parse_berlin_time(boot_time), is_synced),
            area_states=state.areas,
        )
        self.events = self.aggregator.advance(self.t)

    @property
    def unix_time(self):
        return self.t + self.aggregator.get_utc_offset_s()

    def advance(self, duration_s):
        self.t += duration_s
        self.events += self.aggregator.advance(self.t)

    def set_clock(self, unix_time, is_synced=True):
        self.events += self.aggregator.set_utc_mapping(self.t, UtcMapping(unix_time - self.t, is_synced))

    def add_crossings(self, direction, count=1, line="door", age_s=0):
        crossing = Crossing(self.t - age_s, line, direction, 1, 0.5, 0.5)
        self.events += self.aggregator.add_events([crossing] * count)

    def correct_occupancy(self, **arguments):
        self.aggregator.request_occupancy_correction(arguments)
        self.advance(1)

    def store_state(self):
        areas = self.aggregator.copy_area_states()
        alerts = self.aggregator.alerts.list_location_alerts()
        return msgspec.json.encode(AnalyticsState(areas=areas, location_alerts=alerts))

    def get_occupancy(self, area="shop"):
        return self.aggregator.get_status().occupancy[area]

    def get_count_and_raw(self, area="shop"):
        occupancy = self.get_occupancy(area)
        return occupancy.count, occupancy.raw

    def list_alert_changes(self):
        return [(alert.name, alert.active) for alert in select_events(Alert, self.events)]

    def list_resets(self):
        return select_events(OccupancyReset, self.events)


def test_area_starts_empty():
    assert SimulatedDevice().get_count_and_raw() == (0, 0)


def test_area_counts_only_its_own_lines_with_their_signs():
    lines = dict.fromkeys(("door", "stairs", "other"), DOOR)
    areas = {"shop": {"lines": ["door"], "reversed": ["stairs"]}, "loft": {"lines": ["stairs"]}}
    device = SimulatedDevice(sections={"lines": lines, "occupancy": areas})
    device.add_crossings("in", 5)
    device.add_crossings("in", 2, "stairs")
    device.add_crossings("in", 9, "other")
    assert device.get_count_and_raw("shop") == (3, 3)
    assert device.get_count_and_raw("loft") == (2, 2)


def test_status_lists_an_active_capacity_alert():
    device = SimulatedDevice(capacity=2)
    device.add_crossings("in", 4)
    assert device.aggregator.get_status().alerts == {"shop": ["over_capacity"]}


def test_capacity_alert_is_raised_once_until_the_count_falls_to_the_capacity():
    device = SimulatedDevice(capacity=2)
    device.add_crossings("in", 4)
    device.add_crossings("out", 2)
    assert device.list_alert_changes() == [("over_capacity", True), ("over_capacity", False)]


def test_two_excess_exits_are_not_an_imbalance():
    device = SimulatedDevice()
    device.add_crossings("out", 2)
    assert device.list_alert_changes() == []


@pytest.fixture
def drifted_device():
    device = SimulatedDevice()
    for direction in ("out", "out", "out", "in", "out", "in"):
        device.add_crossings(direction)
    return device


def test_count_stays_non_negative_while_raw_drifts_below_zero(drifted_device):
    assert drifted_device.get_count_and_raw() == (1, -2)


def test_imbalance_alert_does_not_flap_around_its_threshold(drifted_device):
    assert drifted_device.list_alert_changes() == [("imbalance", True)]


@pytest.fixture
def device_after_unbalanced_day():
    device = SimulatedDevice()
    device.add_crossings("in", 100)
    device.add_crossings("out", 90)
    device.advance(16 * HOUR_S)
    return device


def test_reset_reports_the_totals_of_the_day(device_after_unbalanced_day):
    (reset,) = device_after_unbalanced_day.list_resets()
    assert (reset.leftover, reset.count, reset.entered, reset.left) == (10, 10, 100, 90)


def test_reset_empties_the_area(device_after_unbalanced_day):
    assert device_after_unbalanced_day.get_count_and_raw() == (0, 0)


def test_imbalance_alert_lasts_until_a_day_ends_balanced(device_after_unbalanced_day):
    device = device_after_unbalanced_day
    device.add_crossings("in", 100)
    device.add_crossings("out", 97)
    assert device.list_alert_changes() == [("imbalance", True)]
    device.advance(24 * HOUR_S)
    assert device.list_alert_changes() == [("imbalance", True), ("imbalance", False)]


@pytest.mark.parametrize("reset_at", ["00:00", "02:00", "02:30", "03:00", "04:00", "23:30"])
@pytest.mark.parametrize("boot_time", ["2026-03-27 12:00", "2026-10-23 12:00"])
def test_reset_occurs_once_per_day_across_daylight_saving_changes(boot_time, reset_at):
    device = SimulatedDevice(boot_time, reset_at=reset_at)
    for _ in range(4 * 24 * 6):
        device.advance(600)
    boot_unix_time = parse_berlin_time(boot_time)
    reset_times = [datetime.fromtimestamp(boot_unix_time + reset.t, BERLIN) for reset in device.list_resets()]
    assert len(reset_times) == len({reset_time.date() for reset_time in reset_times}) == 4
    for reset_time in reset_times:
        is_skipped_hour = f"{reset_time:%m-%d}" == "03-29" and reset_at.startswith("02")
        assert f"{reset_time:%H:%M}" == (reset_at.replace("02", "03") if is_skipped_hour else reset_at)


def test_count_persists_past_midnight_until_the_reset_time():
    device = SimulatedDevice("2026-06-01 22:00", reset_at="5 am")
    device.add_crossings("in", 7)
    device.advance(4 * HOUR_S)
    assert device.get_count_and_raw() == (7, 7)
    assert device.get_occupancy().next_reset == parse_berlin_time("2026-06-02 05:00")


@pytest.mark.parametrize(
    ("boot_time", "area", "expected_count", "expected_leftovers"),
    [
        ("2026-06-01 13:00", {}, 6, []),
        ("2026-06-01 13:00", {"reset_at": "12:30"}, 6, []),
        ("2026-06-09 13:00", {"reset_at": "never"}, 6, []),
        ("2026-06-09 13:00", {}, 0, [6]),
    ],
)
def test_restart_keeps_the_count_unless_a_reset_was_missed(
    boot_time, area, expected_count, expected_leftovers
):
    previous_run = SimulatedDevice()
    previous_run.add_crossings("in", 6)
    device = SimulatedDevice(boot_time, previous_run.store_state(), **area)
    assert device.get_count_and_raw() == (expected_count, expected_count)
    assert [reset.leftover for reset in device.list_resets()] == expected_leftovers


@pytest.mark.parametrize("stale_time", ["1970-01-01 01:00", "2026-06-01 18:00"])
def test_late_reset_keeps_the_entries_made_before_the_clock_was_set(stale_time):
    previous_run = SimulatedDevice()
    previous_run.add_crossings("in", 2)
    device = SimulatedDevice(stale_time, previous_run.store_state(), is_synced=False)
    device.add_crossings("in", 5)
    device.set_clock(parse_berlin_time("2026-06-02 09:00"))
    device.advance(60)
    assert [reset.leftover for reset in device.list_resets()] == [2]
    assert device.get_count_and_raw() == (5, 5)


def test_reset_is_not_repeated_when_the_clock_steps_back_across_it():
    device = SimulatedDevice("2026-06-01 03:59")
    device.advance(90)
    device.set_clock(device.unix_time - 60)
    device.advance(1)
    device.advance(60)
    assert len(device.list_resets()) == 1


@pytest.mark.parametrize(
    ("new_time", "expected_reset"),
    [("2024-01-01 12:00", "2024-01-02 04:00"), ("2026-06-11 12:00", "2026-06-12 04:00")],
)
def test_large_clock_step_that_lasts_an_hour_reschedules_without_a_reset(new_time, expected_reset):
    device = SimulatedDevice("2026-06-01 12:00")
    device.add_crossings("in", 5)
    device.set_clock(parse_berlin_time(new_time))
    device.advance(HOUR_S)
    assert device.get_occupancy().next_reset == parse_berlin_time(expected_reset)
    assert device.get_count_and_raw() == (5, 5)


@pytest.mark.parametrize("step_s", [10 * DAY_S, -10 * DAY_S, 17 * HOUR_S])
@pytest.mark.parametrize("duration_s", [60, 2 * HOUR_S])
def test_synchronized_clock_that_jumps_and_returns_does_not_reset(step_s, duration_s):
    device = SimulatedDevice("2026-06-01 12:00")
    device.add_crossings("in", 5)
    device.set_clock(device.unix_time + step_s)
    device.advance(1)
    device.advance(duration_s)
    device.set_clock(device.unix_time - step_s)
    device.advance(1)
    device.advance(HOUR_S)
    assert device.list_resets() == []
    assert device.get_count_and_raw() == (5, 5)
    assert device.get_occupancy().next_reset == parse_berlin_time("2026-06-02 04:00")


def test_reset_occurs_at_the_true_time_while_the_clock_is_briefly_wrong():
    device = SimulatedDevice("2026-06-01 03:50")
    device.set_clock(device.unix_time + 10 * DAY_S + 5 * HOUR_S)
    for _ in range(20):
        device.advance(60)
    assert [reset.t for reset in device.list_resets()] == [600]


@pytest.fixture
def corrected_device():
    device = SimulatedDevice()
    device.add_crossings("in", 3)
    device.correct_occupancy(count=10)
    return device


def test_correction_changes_count_but_not_raw(corrected_device):
    assert corrected_device.get_count_and_raw() == (10, 3)
    assert select_events(Occupancy, corrected_device.events)[-1].cause == "correction"


def test_crossing_from_before_a_correction_changes_only_raw(corrected_device):
    corrected_device.add_crossings("in", age_s=5)
    corrected_device.add_crossings("out")
    assert corrected_device.get_count_and_raw() == (9, 3)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"count": -1}, "whole number.*got -1"),
        ({"count": "3"}, "whole number.*got '3'"),
        ({"count": True}, "whole number.*got True"),
        ({}, "whole number.*got None"),
        ({"count": 1, "area": "shpo"}, "`shop`"),
    ],
)
def test_invalid_correction_is_rejected(arguments, expected_message):
    with pytest.raises(TransomError, match=expected_message):
        SimulatedDevice().correct_occupancy(**arguments)


def test_correction_without_an_area_is_rejected_if_there_are_several():
    device = SimulatedDevice(sections={"occupancy": {"shop": {}, "loft": {}}})
    with pytest.raises(TransomError, match="shop, loft"):
        device.correct_occupancy(count=1)


def test_restart_clears_only_the_alerts_whose_cause_is_gone():
    previous_run = SimulatedDevice(capacity=1)
    previous_run.add_crossings("in", 2)
    previous_run.aggregator.alerts.report_incident(0, "loitering", "till", "")
    device = SimulatedDevice(stored=previous_run.store_state(), capacity=1)
    assert device.list_alert_changes() == [("loitering", False)]
