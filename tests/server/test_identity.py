"""Restored, cloned and renamed devices, and replays."""

import copy
import json
import random

import pytest

from tests.server.database_helpers import BACKLOG_ARRIVAL_S, store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, replace_fields
from transom.common.protocol.messages import Dropped, DroppedOther, OtherEpoch, Resend
from transom.common.units import DAY_S, HOUR_S
from transom.server.db.site_filter import ALL_SITES
from transom.server.ingest.resend_scheduler import ResendScheduler

THREE_IN = {"door": {"in": 3, "out": 0}}


def get_resend_requests(store):
    """Return the requests that a new scheduler makes once they are due."""
    scheduler = ResendScheduler(ALL_SITES)
    assert list(scheduler.get_due_requests(store.database, 0)) == []
    return list(scheduler.get_due_requests(store.database, 60))


def serve_resends(store, device):
    """Answer the collector's requests until the device has nothing to send."""
    for _ in range(50):
        replies = [
            raw for request in get_resend_requests(store) for raw in device.serve_resend(request.command)
        ]
        if not replies:
            return
        store_and_roll_up(store, *replies)
    pytest.fail("the collector keeps requesting messages that it has received")


def fetch_visits(store):
    return store.database.fetch_value("SELECT SUM(entered) FROM visits_by_day")


def fetch_totals(store):
    return store.database.fetch_all("SELECT device, entered FROM totals ORDER BY device")


def send_crossings(device, start_t, count):
    return [device.send_crossing(start_t + index) for index in range(count)]


@pytest.mark.parametrize("is_one_batch", [True, False])
def test_each_distinct_message_with_one_seq_is_counted_once(store, is_one_batch):
    first = FakeDevice().send_crossing(1, "in")
    second = replace_fields(first, dir="out")
    raw_messages = [first, replace_fields(first), second, replace_fields(first, track=9), second]
    for batch in [raw_messages] if is_one_batch else [[raw] for raw in raw_messages]:
        store_and_roll_up(store, *batch)
    crossings = store.database.fetch_all("SELECT epoch, seq, dir FROM crossings ORDER BY epoch")
    assert crossings == [("e1", 1, "in"), ("e1~2", 1, "out"), ("e1~3", 1, "in")]
    assert store.database.fetch_all("SELECT entered, exited FROM totals") == [(2, 1)]
    assert store.database.fetch_all("SELECT DISTINCT announced, stored, missing FROM completeness") == [
        (1, 1, 0)
    ]


def test_reused_seq_is_recorded_as_a_conflict(store, caplog):
    first = FakeDevice().send_crossing(1, "in")
    for _ in range(2):
        store_and_roll_up(store, first, replace_fields(first, dir="out"))
    [(stored, conflicting)] = store.database.fetch_all("SELECT stored, rival FROM conflicts")
    assert (json.loads(stored)["dir"], json.loads(conflicting)["dir"]) == ("in", "out")
    assert store.database.fetch_column("SELECT conflicts FROM device_health") == [1]
    assert caplog.text.count("different content") == 1


@pytest.mark.parametrize("loss_probability", [0, 0.5, 1])
@pytest.mark.parametrize("count_after_restore", [5, 40])
def test_released_device_loses_no_count_when_restored(store, count_after_restore, loss_probability):
    device = FakeDevice()
    store_and_roll_up(store, *send_crossings(device, 0, 10))
    restored = copy.deepcopy(device)
    store_and_roll_up(store, *send_crossings(device, 100, 20), device.send_state())
    rng = random.Random(count_after_restore)
    for raw_message in send_crossings(restored, 200, count_after_restore):
        if rng.random() >= loss_probability:
            store_and_roll_up(store, raw_message)
    store_and_roll_up(store, restored.send_state())
    serve_resends(store, restored)
    assert fetch_visits(store) == 30 + count_after_restore
    assert fetch_totals(store) == [("front", 30 + count_after_restore)]


def test_clones_that_share_an_epoch_use_one_branch(store):
    original = FakeDevice()
    clone = FakeDevice(boot="b2")
    for t in range(5):
        store_and_roll_up(store, original.send_crossing(t), clone.send_crossing(t))
    assert fetch_visits(store) == 10
    assert store.database.fetch_column("SELECT epoch FROM completeness ORDER BY epoch") == ["e1", "e1~2"]


def test_totals_include_crossings_that_no_state_reported(store):
    store_and_roll_up(store, *send_crossings(FakeDevice(), 0, 3))
    assert fetch_totals(store) == [("front", 3)]


@pytest.mark.parametrize("is_declaration_first", [True, False])
@pytest.mark.parametrize("delivered_count", [1, 3])
def test_dropped_from_released_clone_is_credited_to_the_owner(store, is_declaration_first, delivered_count):
    crossings = send_crossings(FakeDevice(name="front", epoch="e1"), 0, 3)[:delivered_count]
    declaration = [FakeDevice(name="back", epoch="e2").send_event(Dropped(9, "e1", [(1, 3)], 4, THREE_IN))]
    for batch in (declaration, crossings) if is_declaration_first else (crossings, declaration):
        store_and_roll_up(store, *batch)
    assert fetch_totals(store) == [("front", 3)]
    rows = store.database.fetch_all(
        "SELECT device, announced, stored, dropped FROM completeness WHERE epoch = 'e1'"
    )
    assert rows == [("front", 3, delivered_count, 3 - delivered_count)]


def test_released_clone_is_not_asked_for_the_owners_messages(store):
    crossings = send_crossings(FakeDevice(name="front", epoch="e1"), 0, 3)
    declaration = FakeDevice(name="back", epoch="e2").send_event(Dropped(9, "e1", [(3, 3)], 1, {}))
    store_and_roll_up(store, *crossings, declaration)
    assert get_resend_requests(store) == []
    assert store.database.fetch_column("SELECT missing FROM device_health") == [0, 0]


def test_unknown_epoch_of_former_name_is_requested_under_that_name(store):
    former = FakeDevice(name="old", epoch="e1")
    send_crossings(former, 0, 3)
    claim = OtherEpoch("e1", 1, 3, site="shop", device="old", lines=THREE_IN)
    store_and_roll_up(store, FakeDevice(name="new", epoch="e2").send_health(other_epochs=[claim]))
    assert store.database.fetch_column("SELECT device FROM device_health") == ["new"]
    assert get_resend_requests(store) == [("transom/shop/old/command", Resend("e1", [(3, 3)]))]
    serve_resends(store, former)
    assert fetch_totals(store) == [("old", 3)]
    assert fetch_visits(store) == 3


def test_unanswered_probe_expires(store):
    device = FakeDevice()
    claim = OtherEpoch("unknown", 1, 3, site="shop", device="old", lines={})
    store_and_roll_up(store, device.send_health(other_epochs=[claim]))
    store_and_roll_up(store, device.send_crossing(0), now_s=BACKLOG_ARRIVAL_S + 8 * DAY_S)
    assert get_resend_requests(store) == []


@pytest.mark.parametrize("is_evicted", [True, False])
def test_claim_about_known_epoch_announces_its_messages(store, is_evicted):
    store_and_roll_up(store, FakeDevice(site="mall", name="old", epoch="e1").send_crossing(0))
    renamed = FakeDevice(name="new", epoch="e2")
    if is_evicted:
        store_and_roll_up(store, renamed.send_event(DroppedOther(9, "mall", "old", "e1", 4, THREE_IN)))
    else:
        store_and_roll_up(
            store, renamed.send_health(other_epochs=[OtherEpoch("e1", 1, 3, "mall", "old", THREE_IN)])
        )
    assert fetch_totals(store) == [("old", 3)]
    assert store.database.fetch_all("SELECT stored, missing FROM completeness WHERE epoch = 'e1'") == [(1, 2)]


@pytest.mark.parametrize("name", ["#", "a/b", "+", "", "a\nb"])
def test_claim_with_name_that_is_invalid_in_a_topic_is_ignored(store, name):
    store_and_roll_up(
        store, FakeDevice().send_health(other_epochs=[OtherEpoch("e9", 1, 3, "shop", name, {})])
    )
    assert get_resend_requests(store) == []
    assert store.database.fetch_column("SELECT camera FROM device_health") == ["ok"]


def test_replay_under_the_name_of_a_real_device_is_rejected(store):
    replay = FakeDevice(epoch="replay-1", boot="b2")
    device = FakeDevice()
    store_and_roll_up(store, device.send_payload("status", b"online"), *send_crossings(device, 0, 9))
    store_and_roll_up(store, *send_crossings(replay, 0, 3), replay.send_state())
    assert fetch_visits(store) == 9
    assert fetch_totals(store) == [("front", 9)]
    assert store.database.fetch_column("SELECT set_aside FROM device_health") == [4]


def test_stored_replay_is_withdrawn_when_a_real_device_takes_its_name(store):
    replay = FakeDevice(epoch="replay-1", boot="b2", boot_time_s=NOON_S - DAY_S, timezone="Asia/Tokyo")
    store_and_roll_up(store, *send_crossings(replay, 0, 3), replay.send_state())
    assert fetch_visits(store) == 3
    device = FakeDevice(timezone="Europe/Berlin")
    store_and_roll_up(store, device.send_payload("status", b"online"))
    store_and_roll_up(store, *send_crossings(device, 0, 9), device.send_state(), device.send_health())
    assert store.database.fetch_all("SELECT day, entered FROM visits_by_day") == [("2026-06-10", 9)]
    assert fetch_totals(store) == [("front", 9)]
    assert store.database.fetch_all("SELECT set_aside, missing FROM device_health") == [(3, 0)]
    assert store.database.fetch_column("SELECT timezone FROM sites") == ["Europe/Berlin"]


def test_replay_is_counted_under_the_name_of_a_released_replay(store):
    released_replay = FakeDevice(name="test", epoch="abcdefgh")
    replay = FakeDevice(name="test", epoch="replay-1", boot="b2")
    store_and_roll_up(store, *send_crossings(released_replay, 0, 2), released_replay.send_state())
    store_and_roll_up(store, *send_crossings(replay, 0, 3), replay.send_state())
    assert fetch_visits(store) == 5


def test_replay_under_its_own_name_is_counted_but_not_expected_later(store):
    replay = FakeDevice(name="test", epoch="replay-1")
    store_and_roll_up(store, *replay.send_hours([0]), *FakeDevice().send_hours([0, 1]))
    rows = store.database.fetch_all("SELECT time, entered, observed_s FROM visits_by_hour ORDER BY time")
    assert rows == [(NOON_S, 2, HOUR_S), (NOON_S + HOUR_S, 1, HOUR_S)]
