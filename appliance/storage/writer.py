"""The writer thread: it takes events from the frame thread and commits them to the outbox in batches."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from transom.appliance.analytics.status import AnalyticsStatus
from transom.appliance.storage.disk_reserve import DiskReserve
from transom.appliance.storage.epoch_state import ClockState, CountingProgress, TimedEvents
from transom.appliance.storage.frame_priority import FramePriorityGate
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import Records
from transom.common.backoff import ExponentialBackoff
from transom.common.protocol.events import Event
from transom.common.protocol.messages import TRACK_DETAIL_TYPES, get_event_type
from transom.hal.clock import Clock

QUEUE_CAPACITY = 16_384
TRACK_DETAIL_QUEUE_LIMIT = 4096
"""From this queue length, track detail is discarded to leave capacity for other events."""
MIN_COMMIT_INTERVAL_S = 0.2
"""Lets the crossings of a crowd share commits."""
POLL_INTERVAL_S = 0.25
MIN_DISK_RETRY_DELAY_S = 0.5
MAX_DISK_RETRY_DELAY_S = 60.0
STALL_TIMEOUT_S = 10.0


class CountingSnapshot(NamedTuple):
    """The state of the service after the events with which it is committed."""

    clock_state: ClockState
    progress: CountingProgress
    records: Records
    analytics_status: AnalyticsStatus


class OutboxWriter:
    """Owns the writer thread, which also runs the outbox's maintenance.

    Attributes:
        analytics_status: That of the last committed snapshot.
        dropped_event_count: The number of events discarded because the queue was full.
    """

    def __init__(
        self,
        outbox: Outbox,
        clock_state: ClockState,
        clock: Clock,
        on_commit: Callable[[bool], None],
        frame_gate: FramePriorityGate,
        disk_reserve: DiskReserve,
    ) -> None:
        """Commit the counts that the previous run left unsent, and start the thread.

        `on_commit` is called on the writer thread after each commit, with True if `state` has changed.
        """
        self.analytics_status = AnalyticsStatus()
        self.dropped_event_count = 0
        self._outbox = outbox
        self._clock_state = clock_state
        self._clock = clock
        self._on_commit = on_commit
        self._frame_gate = frame_gate
        self._disk_reserve = disk_reserve
        self._queue: list[tuple[Event, ClockState]] = []
        # Only the newest snapshot is kept, so snapshots do not accumulate while the disk is stalled.
        self._snapshot: CountingSnapshot | None = None
        self._committing_events: TimedEvents | None = None
        self._condition = threading.Condition()
        self._has_waiter = False
        self._is_stopping = False
        self._disk_backoff = ExponentialBackoff(MIN_DISK_RETRY_DELAY_S, MAX_DISK_RETRY_DELAY_S)
        self._next_disk_retry_s = time.monotonic()
        self._disk_backoff_reset_s = time.monotonic()
        self._last_progress_s = time.monotonic()
        self._retry_disk_if_due()
        progress = outbox.current_epoch.progress
        outbox.append(progress.unsent_counts, replace(progress, unsent_counts=[]))
        self._thread = threading.Thread(target=self._run, name="outbox writer", daemon=True)
        self._thread.start()

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._last_progress_s > STALL_TIMEOUT_S

    @property
    def uncommitted_event_count(self) -> int:
        return len(self._queue) + len(self._committing_events or ())

    def enqueue(self, events: TimedEvents, snapshot: CountingSnapshot) -> None:
        """Queue `events` and `snapshot` for one commit, without waiting for the disk.

        Raises:
            RuntimeError: The writer thread has exited.
        """
        if not self._thread.is_alive():
            raise RuntimeError("the outbox writer thread has exited")
        with self._condition:
            accepted_events = self._limit_to_free_capacity(events)
            self.dropped_event_count += len(events) - len(accepted_events)
            self._queue.extend(accepted_events)
            self._snapshot = snapshot
            self._condition.notify_all()

    def wait_until_committed(self) -> None:
        """Block until everything that has been enqueued is committed."""
        with self._condition:
            while (self._snapshot or self._committing_events is not None) and self._thread.is_alive():
                self._has_waiter = True
                self._condition.notify_all()
                self._condition.wait(POLL_INTERVAL_S)
            self._has_waiter = False

    def close(self, timeout_s: float) -> bool:
        """Commit the queue and stop the thread. Return False if that takes longer than `timeout_s`."""
        with self._condition:
            self._is_stopping = True
            self._condition.notify_all()
        self._thread.join(timeout_s)
        return not self._thread.is_alive()

    def _limit_to_free_capacity(self, events: TimedEvents) -> TimedEvents:
        if self.uncommitted_event_count < TRACK_DETAIL_QUEUE_LIMIT:
            return events
        free_capacity = max(QUEUE_CAPACITY - self.uncommitted_event_count, 0)
        essential_events = [
            (event, clock_state)
            for event, clock_state in events
            if get_event_type(event) not in TRACK_DETAIL_TYPES
        ]
        return essential_events[:free_capacity]

    def _run(self) -> None:
        self._disk_reserve.allocate()
        while not self._is_stopping:
            if self._wait_for(lambda: self._snapshot is not None, POLL_INTERVAL_S):
                self._commit_queue()
                self._wait_for(lambda: self._has_waiter and self._snapshot is not None, MIN_COMMIT_INTERVAL_S)
            self._retry_disk_if_due()
            while self._outbox.run_maintenance(self._clock.now(), self._clock_state) and not self._snapshot:
                self._last_progress_s = time.monotonic()
                self._frame_gate.yield_to_frame()
            self._last_progress_s = time.monotonic()
        self._commit_queue()
        if self._outbox.disk_error:
            self._disk_reserve.release()
            self._outbox.retry_disk(self._clock.now(), self._clock_state)
            # The disk may still be full at the next stop.
            self._disk_reserve.allocate()

    def _wait_for(self, predicate: Callable[[], bool], timeout_s: float) -> bool:
        with self._condition:
            is_satisfied = self._condition.wait_for(lambda: predicate() or self._is_stopping, timeout_s)
        self._frame_gate.yield_to_frame()
        return is_satisfied

    def _commit_queue(self) -> None:
        with self._condition:
            snapshot = self._snapshot
            if snapshot is None:
                return
            events = self._queue
            self._committing_events = events
            self._queue = []
            self._snapshot = None
        previous_epoch = self._outbox.current_epoch
        self._clock_state = snapshot.clock_state
        self._outbox.append(events, snapshot.progress, snapshot.records)
        new_epoch = self._outbox.current_epoch
        has_state_changed = (
            new_epoch.epoch != previous_epoch.epoch
            or new_epoch.line_totals != previous_epoch.line_totals
            or snapshot.analytics_status != self.analytics_status
        )
        self.analytics_status = snapshot.analytics_status
        self._on_commit(has_state_changed)
        with self._condition:
            self._committing_events = None
            self._condition.notify_all()

    def _retry_disk_if_due(self) -> None:
        if not self._outbox.disk_error:
            # The backoff is not reset at once, or a disk that fails intermittently would start many epochs.
            if time.monotonic() > self._disk_backoff_reset_s:
                self._disk_backoff.reset()
        elif time.monotonic() >= self._next_disk_retry_s:
            self._outbox.retry_disk(self._clock.now(), self._clock_state)
            if not self._outbox.disk_error:
                self._disk_reserve.allocate()
            delay_s = self._disk_backoff.next_delay_s()
            self._next_disk_retry_s = time.monotonic() + delay_s
            self._disk_backoff_reset_s = self._next_disk_retry_s + 2 * delay_s
