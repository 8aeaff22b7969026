import threading
from types import SimpleNamespace

import pytest

from tests.support.outbox_helpers import (
    CLOCK_STATE,
    make_visitor_events,
    open_outbox,
    read_all_messages,
    select_type,
)
from transom.appliance.analytics.status import AnalyticsStatus
from transom.appliance.storage.disk_reserve import RESERVE_FILE_NAME, DiskReserve
from transom.appliance.storage.epoch_state import CountingProgress
from transom.appliance.storage.frame_priority import FramePriorityGate
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.appliance.storage.writer import CountingSnapshot, OutboxWriter
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.hal.clock import BootClock

pytestmark = pytest.mark.slow

BATCH = make_visitor_events(100)
BATCH_COUNT = 200


@pytest.fixture(scope="module")
def stalled_run(tmp_path_factory):
    """Enqueue 40,000 events while fsync blocks, then unblock it."""
    state_dir = tmp_path_factory.mktemp("state")
    reserve = DiskReserve(state_dir / RESERVE_FILE_NAME)
    sync_unblocked = threading.Event()
    with FaultyDisk(state_dir) as disk, open_outbox(state_dir / OUTBOX_FILE_NAME) as outbox:
        writer = OutboxWriter(outbox, CLOCK_STATE, BootClock(), lambda _: None, FramePriorityGate(), reserve)
        disk.before_sync = sync_unblocked.wait
        for index in range(BATCH_COUNT):
            writer.enqueue(
                BATCH, CountingSnapshot(CLOCK_STATE, CountingProgress(), {"index": index}, AnalyticsStatus())
            )
        run = SimpleNamespace(
            queued_count=writer.uncommitted_event_count,
            dropped_count=writer.dropped_event_count,
            committed_count=outbox.current_epoch.last_seq,
        )
        sync_unblocked.set()
        assert writer.close(60)
        run.messages = read_all_messages(outbox)
        run.records = outbox.records
    return run


def test_enqueue_does_not_block_when_fsync_stalls(stalled_run):
    assert (stalled_run.committed_count, stalled_run.queued_count) == (0, 16_384)


def test_full_queue_counts_dropped_events(stalled_run):
    assert stalled_run.dropped_count == 40_000 - 16_384


def test_full_queue_drops_track_events_before_crossings(stalled_run):
    assert len(select_type(stalled_run.messages, "track_start")) < 4096 // 2 + len(BATCH)


def test_writer_commits_queue_with_newest_snapshot_after_stall(stalled_run):
    assert (len(stalled_run.messages), stalled_run.records) == (16_384, {"index": BATCH_COUNT - 1})
