import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.support.outbox_helpers import (
    CLOCK_STATE,
    IDENTITY,
    get_lease_path,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    select_type,
)
from transom.appliance.storage.epoch_state import CountingProgress
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME, Outbox
from transom.benchmarks.reliability.faulty_disk import FaultyDisk, discard_unsynced_writes
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing, LineCounts


def test_restart_continues_epoch_and_sequence_numbers(path, first_epoch):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(2))
        identities = [(message["epoch"], message["seq"]) for message in read_all_messages(outbox)]
    assert identities == [(first_epoch, seq) for seq in range(1, 11)]


@pytest.mark.usefixtures("first_epoch")
def test_restart_continues_totals(path):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(2))
        assert outbox.current_epoch.line_totals == {"door": {"in": 5, "out": 0}}


@pytest.mark.usefixtures("first_epoch")
@pytest.mark.parametrize(
    ("change", "next_track", "records"),
    [({}, 3, {"key": 1}), ({"machine": "board-2"}, 3, {"key": 1}), ({"device": "back"}, 1, {})],
)
def test_restart_restores_progress_and_records_only_under_same_name(path, change, next_track, records):
    with open_outbox(path, replace(IDENTITY, **change)) as outbox:
        assert (outbox.current_epoch.progress.next_track, outbox.records) == (next_track, records)


@pytest.mark.parametrize("change", [{"machine": "board-2"}, {"device": "back"}])
def test_changed_identity_starts_new_epoch(path, first_epoch, change):
    with open_outbox(path, replace(IDENTITY, **change)) as outbox:
        assert outbox.current_epoch.epoch != first_epoch
        assert outbox.current_epoch.line_totals == {}
        assert len(read_all_messages(outbox)) == 6


def test_readable_messages_survive_power_failure(path):
    with FaultyDisk(path.parent, can_lose_power=True) as disk, open_outbox(path) as outbox:
        outbox.append(make_visitor_events(3))
        expected = read_all_messages(outbox)
        disk.is_full = lambda: True
    discard_unsynced_writes(path.parent)
    with open_outbox(path) as outbox:
        assert read_all_messages(outbox) == expected


def test_crossing_is_at_most_200_bytes_after_ten_years(path):
    crossing = Crossing(31_535_999.999, "front-door", "out", 36_500_000, 0.123, 0.456)
    with open_outbox(path) as outbox:
        outbox.current_epoch = replace(outbox.current_epoch, first_seq=150_000_001, last_seq=150_000_000)
        outbox.append([(crossing, replace(CLOCK_STATE, boot="0123abcd", synced=False))])
        [message] = outbox.read_messages(outbox.current_epoch.epoch, (1, 2**40), 1)
    assert len(message.body) <= 200


def test_full_disk_keeps_failed_batch_in_its_epoch_and_starts_new_one(path, first_epoch):
    with FaultyDisk(path.parent) as disk, open_outbox(path) as outbox:
        disk.is_full = lambda: True
        outbox.append(make_visitor_events(2))
        outbox.retry_disk(0, CLOCK_STATE)
        outbox.append(make_visitor_events(1))
        second_epoch = outbox.current_epoch.epoch
        identities = [(message["epoch"], message["seq"]) for message in read_all_messages(outbox)]
        assert "full" in outbox.disk_error
    assert identities == [(first_epoch, seq) for seq in range(1, 11)] + [(second_epoch, 1), (second_epoch, 2)]


@pytest.mark.parametrize(("acknowledged_seq", "expected_count"), [(0, 6), (8, 4), (10, 2)])
def test_unsent_in_memory_excludes_saved_and_acknowledged(
    path, first_epoch, acknowledged_seq, expected_count
):
    with FaultyDisk(path.parent) as disk, open_outbox(path) as outbox:
        disk.is_full = lambda: True
        outbox.append(make_visitor_events(2))
        outbox.append(make_visitor_events(1))
        outbox.acknowledge(first_epoch, acknowledged_seq)
        assert outbox.count_unsent_in_memory() == expected_count


@pytest.mark.usefixtures("first_epoch")
def test_ended_epoch_does_not_keep_progress(path):
    get_lease_path(path).unlink()
    with open_outbox(path) as outbox:
        outbox.append([])
        assert [state.progress.next_track for state in outbox.epochs] == [1, 3]


@pytest.mark.usefixtures("first_epoch")
def test_retry_disk_moves_messages_from_memory_to_disk(path):
    with FaultyDisk(path.parent) as disk, open_outbox(path) as outbox:
        disk.is_full = lambda: True
        outbox.append(make_visitor_events(2))
        outbox.append(make_visitor_events(1))
        disk.is_full = lambda: False
        outbox.retry_disk(0, CLOCK_STATE)
        assert outbox.disk_error is None
        expected = (outbox.current_epoch.epoch, read_all_messages(outbox), {"key": 1})
    with open_outbox(path) as outbox:
        assert (outbox.current_epoch.epoch, read_all_messages(outbox), outbox.records) == expected


def test_unsent_counts_are_sent_when_disk_is_mounted_late(tmp_path):
    mount_point = tmp_path / "state"
    unmounted = tmp_path / "unmounted"
    unmounted.mkdir()
    counts = LineCounts(0, "door", 0, 60, 3, 0, 20.0, 0)
    with open_outbox(unmounted / OUTBOX_FILE_NAME) as outbox:
        outbox.append([], CountingProgress(unsent_counts=[(counts, CLOCK_STATE)]))
    with open_outbox(mount_point / OUTBOX_FILE_NAME) as outbox:
        unmounted.rename(mount_point)
        outbox.retry_disk(0, CLOCK_STATE)
        assert [message["in"] for message in read_all_messages(outbox)] == [3]


@pytest.mark.usefixtures("first_epoch")
def test_store_of_newer_release_is_rejected_unchanged(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    content = path.read_bytes()
    with pytest.raises(TransomError, match="newer Transom"):
        Outbox(path, IDENTITY)
    assert path.read_bytes() == content


def test_format_1_store_opens_with_all_messages_and_totals(path):
    """Every release must pass this with the fixture files unchanged."""
    fixture_path = Path(__file__).with_name("format-1.db")
    shutil.copy(fixture_path, path)
    expected = [json.loads(line) for line in fixture_path.with_suffix(".jsonl").read_text().splitlines()]
    with open_outbox(path) as outbox:
        stored_epoch = outbox.epochs[0]
        assert (read_all_messages(outbox), outbox.backlog) == (expected, len(expected))
        assert stored_epoch.epoch == expected[-1]["epoch"]
        assert sum(stored_epoch.line_totals["door"].values()) == len(select_type(expected, "crossing")) > 0
        assert outbox.current_epoch.progress.next_track == 1 + len(select_type(expected, "track_start"))
