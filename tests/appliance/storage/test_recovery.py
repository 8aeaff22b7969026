import random

import pytest

from tests.support.outbox_helpers import (
    CLOCK_STATE,
    count_accounted_entries,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    select_type,
)
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.appliance.storage.sqlite_store import PAGE_BYTES
from transom.benchmarks.reliability.faulty_disk import FaultyDisk

PAGE_HEADER_BYTES = 12


def scrub_and_recover(outbox):
    for _ in range(4):
        outbox.run_maintenance(0, CLOCK_STATE)
    outbox.retry_disk(0, CLOCK_STATE)


def choose_offsets(content):
    """Return offsets in the file header, in the totals, at random, and in random page headers."""
    rng = random.Random(0)
    offsets = [0, 16, 100, content.index(b'"in":300') + 5, *rng.sample(range(100, len(content)), 30)]
    for page_offset in rng.sample(range(PAGE_BYTES, len(content), PAGE_BYTES), 20):
        offsets.append(page_offset + rng.randrange(PAGE_HEADER_BYTES))
    return offsets


@pytest.mark.slow
def test_flipped_bit_never_yields_wrong_message_or_total(path):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(300))
        expected_messages = read_all_messages(outbox)
        epoch = outbox.current_epoch.epoch
    content = path.read_bytes()
    quarantine_count = 0
    for index, offset in enumerate(choose_offsets(content)):
        corrupt_path = path.parent / str(index) / OUTBOX_FILE_NAME
        corrupt_path.parent.mkdir()
        corrupt_path.write_bytes(content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :])
        with open_outbox(corrupt_path) as outbox:
            scrub_and_recover(outbox)
            recovered = [message for message in read_all_messages(outbox) if message["epoch"] == epoch]
            recovered_totals = [state.line_totals for state in outbox.epochs if state.epoch == epoch]
            assert all(message == expected_messages[message["seq"] - 1] for message in recovered)
            assert recovered_totals in ([], [{"door": {"in": 300, "out": 0}}])
            assert recovered == expected_messages or outbox.corruption_notice, f"offset {offset}"
            outbox.append(make_visitor_events(1))
            outbox.retry_disk(0, CLOCK_STATE)
            assert (outbox.disk_error, read_all_messages(outbox)[-1]["type"]) == (None, "crossing")
            quarantined_paths = list(corrupt_path.parent.glob("outbox.damaged-*.db"))
            assert len(quarantined_paths) == bool(outbox.corruption_notice)
            quarantine_count += len(quarantined_paths)
    assert quarantine_count > 20


def test_recovery_keeps_messages_after_corruption_and_declares_the_rest(path):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(300))
    path.write_bytes(path.read_bytes().replace(b'"track":20,', b'"track":21,'))
    with open_outbox(path) as outbox:
        scrub_and_recover(outbox)
        messages = read_all_messages(outbox)
    assert 250 <= len(select_type(messages, "crossing")) < 280
    assert count_accounted_entries(messages) == 300


def test_failed_commit_survives_recovery_from_corruption(path):
    with open_outbox(path) as outbox:
        outbox.append(make_visitor_events(300))
    path.write_bytes(path.read_bytes().replace(b'"track":20,', b'"track":21,'))
    with FaultyDisk(path.parent) as disk, open_outbox(path) as outbox:
        epoch = outbox.current_epoch.epoch
        disk.is_full = lambda: True
        outbox.append(make_visitor_events(5))
        disk.is_full = lambda: False
        assert outbox.read_messages(epoch, (1, 610), 1000) is None
        outbox.retry_disk(0, CLOCK_STATE)
        assert outbox.corruption_notice
        assert count_accounted_entries(read_all_messages(outbox)) == 305
