import math
from functools import partial

import pytest

from tests.appliance.service.harness import (
    FPS,
    ServiceHarness,
    list_alerts,
    select_final_counts,
    sum_interval_crossings,
    sum_observed_s,
)
from tests.support.commands import DOOR
from tests.support.outbox_helpers import record_messages, select_type
from transom.benchmarks.waiting import wait_until

pytestmark = pytest.mark.slow


def test_added_line_counts_from_reload_in_same_epoch(tmp_path):
    harness = ServiceHarness(tmp_path)
    messages = harness.run(0, 30, {15: lambda: harness.reload(lines={"door": DOOR, "gate": DOOR})})
    state = harness.service.dispatcher.get_state()
    state_totals = {line: sum(totals.values()) for line, totals in state["lines"].items()}
    interval_totals = {
        counts["line"]: counts["in"] + counts["out"] for counts in select_final_counts(messages)
    }
    assert state_totals == interval_totals == {"door": 10, "gate": 5}
    assert len({message["epoch"] for message in messages}) == 1


def list_door_crossings(messages):
    return [crossing["dir"] for crossing in select_type(messages, "crossing") if crossing["line"] == "door"]


@pytest.mark.parametrize(
    "change",
    [
        {"device": {"site": "shop", "id": "front", "timezone": "Europe/Berlin"}},
        {"counts": {"interval_s": 10}},
        {"lines": {"door": DOOR, "gate": DOOR}},
        {"lines": {"door": DOOR | {"one_way": "in"}}},
        {"zones": {"till": {"points": [[0, 0], [1, 0], [1, 0.4]]}}},
        {"occupancy": {"shop": {}}},
        {"budget": {"memory_mb": 16_384, "latency_ms": 80}},
        {"tracker": {"association": "nearest"}},
        {"scene": {"shoulder_width": 0.125}},
        {"camera": {"fps": 10}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_reload_loses_no_person_at_the_line(tmp_path, change):
    (tmp_path / "control").mkdir()
    control_messages = ServiceHarness(tmp_path / "control").run(0, 36)
    harness = ServiceHarness(tmp_path)
    actions = {}
    for index, crossing in enumerate(select_type(control_messages, "crossing")):
        # One frame before, in or after the frame interval of the crossing, to and from the changed settings.
        frame_index = math.floor(crossing["t"] * FPS) + index % 3 - 1
        actions[frame_index / FPS] = partial(harness.reload, **({} if index % 2 else change))
    messages = harness.run(0, 36, actions)
    assert len(actions) == 12
    assert "settings_refused" not in dict(list_alerts(messages))
    assert list_door_crossings(messages) == list_door_crossings(control_messages)


@pytest.mark.parametrize(
    ("change", "expected_detail"),
    [
        ({"text": "scene: {shoulder_width: 0.1}\nlnies: {}"}, "site.yaml:2"),
        ({"state_dir": "elsewhere"}, "needs a restart"),
        ({"budget": {"memory_mb": 16}}, "budget.memory_mb"),
    ],
)
def test_invalid_settings_raise_alert_without_disturbing_counts(tmp_path, change, expected_detail):
    harness = ServiceHarness(tmp_path)
    messages = harness.run(0, 30, {10: lambda: harness.reload(**change), 20: harness.reload})
    assert list_alerts(messages) == [("settings_refused", True), ("settings_refused", False)]
    assert expected_detail in select_type(messages, "alert")[0]["detail"]
    assert sum_interval_crossings(messages) == len(select_type(messages, "track_start")) == 10
    assert sum_observed_s(messages) == 30


@pytest.mark.broker
def test_broker_added_by_reload_receives_all_stored_messages(broker, tmp_path):
    harness = ServiceHarness(tmp_path)
    with record_messages(broker.url) as recorder:
        messages = harness.run(0, 12, {10: lambda: harness.reload(mqtt={"url": broker.url})})
        wait_until(lambda: b"stopped" in recorder.get_payloads("status"))
    assert recorder.decode_payloads("events") + recorder.decode_payloads("counts") == messages
