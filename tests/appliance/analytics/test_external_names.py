"""The JSON names of the stored analytics state and of the `state` message, as first released."""

import msgspec

from transom.appliance.analytics.intervals import Interval, LineAccumulator
from transom.appliance.analytics.state import AnalyticsState, AreaState, load_analytics_state
from transom.appliance.analytics.status import (
    AnalyticsStatus,
    GroupStatus,
    OccupancyStatus,
    SpeedStatus,
    ZoneStatus,
)
from transom.appliance.analytics.zone_statistics import ZoneAccumulator

STORED_STATE = {
    "v": 1,
    "days": {
        "shop": {
            "count": 2,
            "entered": 3,
            "left": 1,
            "ends_at": 1780372800,
            "schedule": "04:00 UTC",
            "leftover": "the day at shop ended with 9 in and 2 out",
        }
    },
    "alerts": [["over_capacity", "shop"]],
    "announced": {"homeassistant/device/door/config": {"door_in": "sensor"}},
}
STORED_INTERVAL = {
    "t": 60.0,
    "observed_s": 9.5,
    "lines": {"door": {"entered": 3, "left": 2, "revision": 1}},
    "zones": {
        "till": {
            "entered": 4,
            "left": 2,
            "peak": 3,
            "person_s": 12.0,
            "dwell_s": 7.0,
            "longest_s": 4.0,
            "bins": {"55": 1, "70": 1},
            "revision": 5,
        }
    },
}
EXPECTED_STATE = AnalyticsState(
    areas={
        "shop": AreaState(
            count=2,
            entered=3,
            left=1,
            next_reset=1780372800,
            schedule_name="04:00 UTC",
            imbalance_detail="the day at shop ended with 9 in and 2 out",
        )
    },
    location_alerts=[("over_capacity", "shop")],
    announced_entities={"homeassistant/device/door/config": {"door_in": "sensor"}},
)
EXPECTED_INTERVAL = Interval(
    start_t=60.0,
    observed_s=9.5,
    lines={"door": LineAccumulator(entered=3, left=2, next_revision=1)},
    zones={
        "till": ZoneAccumulator(
            entered=4,
            left=2,
            peak=3,
            person_s=12.0,
            total_dwell_s=7.0,
            max_dwell_s=4.0,
            dwell_histogram={"55": 1, "70": 1},
            next_revision=5,
        )
    },
)


def convert_to_json(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def test_released_analytics_state_loads_every_field():
    assert load_analytics_state(STORED_STATE) == EXPECTED_STATE


def test_analytics_state_is_stored_under_the_released_names():
    assert convert_to_json(EXPECTED_STATE) == STORED_STATE


def test_invalid_analytics_state_loads_as_empty_with_a_warning(caplog):
    assert load_analytics_state({"v": 2, "days": STORED_STATE["days"]}) == AnalyticsState()
    assert "starts from zero" in caplog.text


def test_released_interval_loads_every_field():
    assert msgspec.convert(STORED_INTERVAL, Interval) == EXPECTED_INTERVAL


def test_interval_is_stored_under_the_released_names():
    assert convert_to_json(EXPECTED_INTERVAL) == STORED_INTERVAL


def test_status_is_encoded_under_the_released_names():
    status = AnalyticsStatus(
        zones={"till": ZoneStatus(count=1, dwell_s=None)},
        occupancy={"shop": OccupancyStatus(count=4, raw=2, entered=3, left=1, capacity=None, next_reset=7)},
        alerts={"shop": ["imbalance"]},
        flows={},
        groups=GroupStatus(group_count=2, person_count=5),
        speed=SpeedStatus(person_count=6, mean_m_s=1.2),
    )
    assert convert_to_json(status) == {
        "zones": {"till": {"count": 1, "dwell_s": None}},
        "occupancy": {"shop": {"count": 4, "raw": 2, "in": 3, "out": 1, "capacity": None, "next_reset": 7}},
        "alerts": {"shop": ["imbalance"]},
        "flows": {},
        "groups": {"count": 2, "people": 5},
        "speed": {"people": 6, "mean_m_s": 1.2},
    }


def test_status_omits_unused_features():
    assert convert_to_json(AnalyticsStatus()) == {}
