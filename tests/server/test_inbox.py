"""Batches that are acknowledged before they are stored."""

import random

import pytest

from tests.server.fake_device import NOON_S, FakeDevice
from transom.server.ingest.inbox import Inbox

WINDOW = 10


def count_rows(store, table):
    return store.database.fetch_value(f"SELECT COUNT(*) FROM {table}")


@pytest.mark.parametrize(("delay_s", "is_window_full"), [(1, True), (0, False), (-3600, True)])
def test_deferred_batches_are_stored_after_timeout_or_when_broker_has_no_more(store, delay_s, is_window_full):
    device = FakeDevice()
    batches = [[device.send_crossing(0) for _ in range(WINDOW)] for _ in range(3)]
    inbox = Inbox(store)
    for batch in batches[:2]:
        inbox.add_batch(batch, NOON_S, is_window_full=True)
    assert (count_rows(store, "inbox"), count_rows(store, "messages")) == (2, 0)
    inbox.add_batch(batches[2], NOON_S + delay_s, is_window_full=is_window_full)
    assert (count_rows(store, "inbox"), count_rows(store, "messages")) == (0, 3 * WINDOW)


def test_no_acknowledged_message_is_lost_or_repeated_when_collector_crashes(store):
    rng = random.Random(0)
    device = FakeDevice()
    inbox = Inbox(store)
    for index in range(20):
        batch = [device.send_crossing(index) for _ in range(WINDOW)]
        batch.append(device.send_payload("events", b"\xff\0"))
        inbox.add_batch(batch, NOON_S + index / 10, is_window_full=rng.random() < 0.9)
        if rng.random() < 0.3:
            inbox = Inbox(store)
            inbox.recover_batches()
    Inbox(store).recover_batches()
    assert [count_rows(store, table) for table in ("crossings", "set_aside", "inbox")] == [200, 20, 0]


def test_recovery_does_not_overwrite_newer_status(store):
    device = FakeDevice()
    Inbox(store).add_batch([device.send_payload("status", b"offline")] * WINDOW, NOON_S, is_window_full=True)
    store.store_batch([device.send_payload("status", b"online")], NOON_S + 1)
    Inbox(store).recover_batches()
    assert store.database.fetch_column("SELECT status FROM device_health") == ["online"]
