"""Storing batches: duplicates, gaps, totals, rejected messages and retention."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, replace_fields
from transom.common.protocol.events import Alert
from transom.common.protocol.messages import Dropped, EarlierEpoch
from transom.common.units import DAY_S
from transom.server.aggregation.retention import expire_tracks
from transom.server.aggregation.sites import CollectorConfig
from transom.server.db.base import DatabaseError
from transom.server.db.queries.events import read_stored_events
from transom.server.ingest import dead_letters
from transom.server.ingest.decoder import MalformedMessageError, RawMessage, decode_message
from transom.server.ingest.sequence_tracker import subtract_ranges


def fetch_completeness(store):
    return store.database.fetch_all(
        "SELECT announced, stored, missing, dropped FROM completeness ORDER BY epoch"
    )


def fetch_seqs(store):
    return store.database.fetch_column("SELECT seq FROM events ORDER BY seq")


def expand_ranges(ranges):
    return [seq for first, last in ranges for seq in range(first, last + 1)]


def test_messages_are_stored_once_with_exact_gaps_in_any_order(store):
    device = FakeDevice()
    for t in range(300):
        device.send_crossing(t)
    arrival_order = random.Random(1).choices(range(1, 301), k=500)
    store.store_batch([device.send_state()], NOON_S)
    for end in range(25, 501, 25):
        store.store_batch([device.messages_by_seq[seq] for seq in arrival_order[end - 25 : end]], NOON_S)
        received = set(arrival_order[:end])
        assert fetch_seqs(store) == sorted(received)
        assert fetch_completeness(store) == [(300, len(received), 300 - len(received), 0)]
        gaps = store.database.fetch_all("SELECT first_seq, last_seq FROM gaps")
        assert sorted(expand_ranges(gaps)) == sorted(set(range(1, max(received))) - received)
    assert store.database.fetch_all("SELECT * FROM conflicts") == []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sets(st.integers(0, 40)), st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12))))
@pytest.mark.slow
def test_subtract_ranges_equals_set_operations(gap_edges, starts_and_lengths):
    edges = sorted(gap_edges)
    gaps = [(first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=False)]
    ranges = sorted((first, first + length) for first, length in starts_and_lengths)
    difference, intersection = subtract_ranges(gaps, ranges)
    assert expand_ranges(difference) == sorted(set(expand_ranges(gaps)) - set(expand_ranges(ranges)))
    assert expand_ranges(intersection) == sorted(set(expand_ranges(gaps)) & set(expand_ranges(ranges)))


@pytest.fixture
def device_with_dropped_messages(store):
    """Of 9 messages, 1 to 4 and 6 are declared as dropped, and 1, 5 and 9 have arrived."""
    device = FakeDevice()
    for t in range(4):
        device.send_crossing(t)
        device.send_track_start(t)
    device.send_event(Dropped(9, "e1", [(1, 4), (6, 6)], 5, {"door": {"in": 2, "out": 0}}))
    arrived = [device.messages_by_seq[seq] for seq in (1, 5, 9)]
    store.store_batch([*arrived, device.send_state(first_seq=5)], NOON_S)
    return device


@pytest.mark.usefixtures("device_with_dropped_messages")
def test_dropped_messages_are_not_missing(store):
    assert fetch_completeness(store) == [(9, 3, 2, 4)]


def test_dropped_message_is_stored_if_it_arrives_later(store, device_with_dropped_messages):
    store.store_batch([device_with_dropped_messages.messages_by_seq[seq] for seq in (7, 8, 3)], NOON_S)
    assert fetch_completeness(store) == [(9, 6, 0, 3)]
    assert store.database.fetch_all("SELECT entered, exited FROM totals") == [(4, 0)]


def test_totals_sum_epochs_and_ignore_stale_state(store):
    first_epoch = FakeDevice(epoch="e1")
    second_epoch = FakeDevice(epoch="e2")
    first_epoch.send_crossing(0)
    stale_state = first_epoch.send_state()
    first_epoch.send_crossing(1)
    second_epoch.send_crossing(2, "out")
    store.store_batch([first_epoch.send_state(), second_epoch.send_state()], NOON_S)
    store.store_batch([stale_state], NOON_S)
    assert store.database.fetch_all("SELECT line, entered, exited FROM totals") == [("door", 2, 1)]


def test_health_announces_messages_of_earlier_epoch(store):
    earlier_epoch = EarlierEpoch("e1", 1, 7, {"door": {"in": 3, "out": 1}})
    store.store_batch([FakeDevice(epoch="e2").send_health(earlier_epochs=[earlier_epoch])], NOON_S)
    assert store.database.fetch_all("SELECT entered, exited FROM totals") == [(3, 1)]
    assert fetch_completeness(store) == [(7, 0, 7, 0), (0, 0, 0, 0)]


def test_malformed_messages_are_rejected_without_affecting_the_batch(store):
    device = FakeDevice()
    valid = device.send_crossing(1)
    payloads = [b"{", b"[]", b"null", b"\xff\0", b"[" * 100_000, b" " * 300_000, b'{"v":1,"t":1e999}']
    invalid_fields = [
        {"seq": 0}, {"seq": 2**70}, {"seq": "1"}, {"v": 2}, {"dir": "up"}, {"ts": 1e14}, {"t": float("nan")},
        {"line": "a\0b"}, {"line": "\ud800"}, {"line": "x" * 5000}, {"track": 2**63}, {"type": None},
        {"extra": [[[[[[[[1]]]]]]]]}, {"extra": {"a": [-1e16]}}, {"extra": 10**15 + 1},
    ]  # fmt: skip
    malformed = [
        *(device.send_payload("events", payload) for payload in payloads),
        *(replace_fields(valid, **fields) for fields in invalid_fields),
        replace_fields(FakeDevice().send_counts(0, 60), interval_s=10**9),
        device.send_payload("status", b"asleep"),
        device.send_payload("health", b"{}"),
    ]
    without_site = RawMessage(f"transom//{'x' * 9000}/events", valid.payload)
    store_and_roll_up(store, *malformed, without_site, valid, device.send_payload("state", b""))
    assert fetch_seqs(store) == [1]
    assert store.database.fetch_all("SELECT set_aside, conflicts FROM device_health") == [(len(malformed), 0)]
    assert store.database.fetch_value("SELECT COUNT(*) FROM set_aside") == len(malformed) + 1


def test_oversized_payload_is_stored_truncated_with_its_reason(store):
    store.store_batch([FakeDevice().send_payload("events", b" " * 300_000)], NOON_S)
    expected = ("the payload is larger than 256 KiB", 300_000, " " * 4096)
    assert store.database.fetch_all("SELECT reason, size, payload FROM set_aside") == [expected]


def test_rejection_names_the_field_with_its_value_and_limit():
    with pytest.raises(MalformedMessageError, match="interval_s must be between 0 and 86400, got -1"):
        decode_message(replace_fields(FakeDevice().send_counts(0, 60), interval_s=-1))


def test_dead_letters_keep_the_latest_but_count_all(store, monkeypatch):
    monkeypatch.setattr(dead_letters, "MAX_STORED_MESSAGES", 3)
    for index in range(5):
        store.store_batch([FakeDevice().send_payload("events", b"%d" % index)], NOON_S)
    assert store.database.fetch_column("SELECT payload FROM set_aside ORDER BY id") == ["2", "3", "4"]
    assert store.database.fetch_column("SELECT messages FROM set_aside_counts") == [5]


def test_unknown_event_type_is_stored(store):
    store_and_roll_up(store, replace_fields(FakeDevice().send_crossing(1), type="wave", line=["a"]))
    assert store.database.fetch_all("SELECT type, time FROM events") == [("wave", NOON_S + 1)]


def test_names_with_sql_syntax_stay_text(store):
    name = "O'Brien?; DROP TABLE messages; -- %s $1 \\ 店"
    store_and_roll_up(store, FakeDevice(name, name, epoch=name, boot=name).send_crossing(1, line=name))
    assert store.database.fetch_all("SELECT site, device, line FROM lines_by_hour") == [(name, name, name)]


def test_failed_batch_is_rolled_back_and_can_be_retried(store):
    device = FakeDevice()
    batch = [device.send_crossing(1), device.send_state()]
    store.database.execute("ALTER TABLE latest RENAME TO renamed")
    with pytest.raises(DatabaseError):
        store.store_batch(batch, NOON_S)
    assert fetch_seqs(store) == []
    store.database.execute("ALTER TABLE renamed RENAME TO latest")
    store.store_batch(batch, NOON_S)
    assert fetch_completeness(store) == [(1, 1, 0, 0)]


@pytest.mark.parametrize(("keep_days", "expected_seqs"), [(None, [2]), (math.inf, [1, 2])])
def test_new_database_keeps_track_detail_for_30_days_by_default(store, keep_days, expected_seqs):
    device = FakeDevice()
    now_s = NOON_S + 31 * DAY_S
    store.store_batch([device.send_track_start(0), device.send_track_start(2 * DAY_S)], NOON_S + 2 * DAY_S)
    list(expire_tracks(store.database, CollectorConfig(keep_tracks_days=keep_days), now_s))
    assert fetch_seqs(store) == expected_seqs


def test_expired_track_detail_is_neither_missing_nor_stored_again(store):
    device = FakeDevice()
    old_messages = [device.send_track_start(0), device.send_crossing(1)]
    now_s = NOON_S + 8 * DAY_S
    store.store_batch([*old_messages, device.send_track_start(5 * DAY_S)], NOON_S + 5 * DAY_S)
    list(expire_tracks(store.database, CollectorConfig(keep_tracks_days=7), now_s))
    store.store_batch(old_messages, now_s)
    assert fetch_seqs(store) == [2, 3]
    assert store.database.fetch_all("SELECT missing, conflicts FROM device_health") == [(0, 0)]


@pytest.mark.parametrize(("age_days", "expected_count"), [(29, 2), (31, 1)])
def test_conflicting_and_rejected_track_detail_expires(store, age_days, expected_count):
    original = FakeDevice()
    store.store_batch([original.send_track_start(1), original.send_crossing(2)], NOON_S)
    restored = FakeDevice()
    conflicts = [restored.send_track_start(3), restored.send_crossing(4)]
    store.store_batch([*conflicts, *(raw._replace(payload=raw.payload[:-1]) for raw in conflicts)], NOON_S)
    list(expire_tracks(store.database, CollectorConfig(), NOON_S + age_days * DAY_S))
    for sql in ("SELECT rival FROM conflicts", "SELECT payload FROM set_aside"):
        payloads = store.database.fetch_column(sql)
        assert (len(payloads), sum("crossing" in payload for payload in payloads)) == (expected_count, 1)


def test_track_detail_that_just_arrived_does_not_expire_whatever_its_time(store):
    store.store_batch([FakeDevice(boot_time_s=0).send_track_start(1)], NOON_S)
    list(expire_tracks(store.database, CollectorConfig(), NOON_S + 60))
    assert fetch_seqs(store) == [1]


def test_recent_track_detail_from_unsynchronised_clock_does_not_expire(store):
    device = FakeDevice()
    device.clock_error_s = -NOON_S
    store.store_batch([device.send_track_start(1)], NOON_S)
    list(expire_tracks(store.database, CollectorConfig(keep_tracks_days=7), NOON_S + 2 * DAY_S))
    assert fetch_seqs(store) == [1]


def test_device_health_shows_last_status_and_time_of_last_health(store):
    device = FakeDevice()
    health = device.send_health(30, camera="covered", problems={"camera_covered": "The lens is covered."})
    store.store_batch([device.send_payload("status", b"online"), health], NOON_S + 31)
    store.store_batch(
        [device.send_payload("status", b"offline"), health._replace(is_retained=True)], NOON_S + 900
    )
    rows = store.database.fetch_all("SELECT status, time, camera, problems, fps FROM device_health")
    assert rows == [("offline", NOON_S + 30, "covered", "The lens is covered.", 15)]


def test_alerts_view_shows_the_event_fields(store):
    store.store_batch([FakeDevice().send_event(Alert(20, "camera_covered", True, "Covered."))], NOON_S + 31)
    rows = store.database.fetch_all("SELECT time, name, active, detail FROM alerts")
    assert rows == [(NOON_S + 20, "camera_covered", 1, "Covered.")]


def test_read_stored_events_returns_one_site_in_utc_order(store):
    front = FakeDevice()
    back = FakeDevice(name="back", boot_time_s=NOON_S - 100)
    other_site = FakeDevice("other")
    batch = [front.send_track_start(5), front.send_crossing(6), back.send_track_start(102)]
    store.store_batch([*batch, other_site.send_track_start(1)], NOON_S)
    events = read_stored_events(store.database, "shop", ["track_start"])
    actual = [(stored.device, stored.time - NOON_S, stored.event.t) for stored in events]
    assert actual == [("back", 2, 102), ("front", 5, 5)]
