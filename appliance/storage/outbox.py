"""The outbox: numbers events, stores them with their totals, and falls back to memory if the disk fails."""

import logging
import math
import sqlite3
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from transom.appliance.storage import eviction, recovery
from transom.appliance.storage.epoch_lease import EpochLease
from transom.appliance.storage.epoch_state import (
    ClockState,
    CountingProgress,
    DeviceIdentity,
    DeviceName,
    EpochState,
    StoredMessage,
    TimedEvents,
    attach_clock_state,
    generate_epoch_id,
)
from transom.appliance.storage.failed_commit import FailedCommit
from transom.appliance.storage.sqlite_store import (
    IN_MEMORY,
    CorruptStoreError,
    Records,
    SeqRange,
    SqliteStore,
    is_corruption_error,
)
from transom.common.units import MIB

OUTBOX_FILE_NAME = "outbox.db"
MEMORY_CAPACITY_BYTES = 8 * MIB
SCRUB_BATCH_SIZE = 500
EMPTY_PROGRESS = CountingProgress()

log = logging.getLogger(__name__)


class Outbox:
    """One thread writes and another sends. Any thread may read the attributes and properties.

    Attributes:
        current_epoch: The epoch that receives new events, as last committed.
        is_epoch_resumed: Whether the store was exactly as the previous run in this boot left it.
        records: The latest checkpoint records.
        disk_error: Why messages are being stored in memory, or None while the disk is in use.
        corruption_notice: Where a corrupt database has been moved to, or None.
        used_bytes: The size of the store in use.
    """

    def __init__(
        self,
        path: Path | str,
        identity: DeviceIdentity,
        capacity_bytes: float = math.inf,
        *,
        lease: EpochLease | None = None,
        epoch_prefix: str = "",
    ) -> None:
        """Open or create the store at `path`. A disk error is not raised, but sets `disk_error`.

        Args:
            path: The database file, `IN_MEMORY` or `TEMPORARY_FILE`.
            identity: The name and hardware of the epochs that this outbox creates.
            capacity_bytes: Above this size, `run_maintenance` evicts messages.
            lease: Confirms that the newest stored epoch may be resumed. Without it, a new epoch starts.
            epoch_prefix: Starts the id of each new epoch.
        """
        self.current_epoch = EpochState(identity, epoch_prefix + generate_epoch_id())
        self.is_epoch_resumed = False
        self.records: dict[str, object] = {}
        self.disk_error: str | None = None
        self.corruption_notice: str | None = None
        self.used_bytes = 0
        self._path = path
        self._capacity_bytes = capacity_bytes
        self._lease = lease
        self._epoch_prefix = epoch_prefix
        self._disk_store: SqliteStore | None = None
        self._memory_store: SqliteStore | None = None
        self._failed_commit: FailedCommit | None = None
        self._is_disk_store_corrupt = False
        self._quarantined_store: recovery.QuarantinedStore | None = None
        self._acknowledged_seqs: dict[str, int] = {}
        self._unscrubbed_ranges: dict[str, SeqRange] = {}
        self._lock = threading.Lock()
        try:
            self._restore_last_run(self._open_disk_store())
        except sqlite3.Error as error:
            self._switch_to_memory(error)

    # Writer thread

    def append(
        self, events: TimedEvents, progress: CountingProgress | None = None, records: Records | None = None
    ) -> None:
        """Commit all arguments in one transaction. The messages can be read only after it."""
        with self._lock:
            self.records = self.records | dict(records or {})
            self.current_epoch = replace(self.current_epoch, progress=progress or self.current_epoch.progress)
            try:
                self._commit(events)
            except sqlite3.Error as error:
                if self._memory_store:
                    raise
                if events:
                    self._failed_commit = FailedCommit(*self.current_epoch.append_events(events))
                self._switch_to_memory(error)

    def run_maintenance(self, t: float, clock_state: ClockState) -> bool:
        """Evict one batch if the store is over capacity, else scrub one. Return True if it is still over."""
        with self._lock:
            try:
                if self._is_over_capacity():
                    self._evict_batch(t, clock_state)
                else:
                    self._scrub_batch()
            except sqlite3.Error as error:
                self._switch_to_memory(error)
            return self._is_over_capacity()

    def retry_disk(self, t: float, clock_state: ClockState) -> None:
        """Move the messages in memory to the disk, if it is writable again."""
        with self._lock:
            try:
                if self._memory_store:
                    self._switch_to_disk(self._memory_store, t, clock_state)
            except sqlite3.Error as error:
                self._switch_to_memory(error)
            except OSError as error:
                self.disk_error = f"{self._path} is corrupt and cannot be renamed ({error.strerror})"

    def close(self) -> None:
        """Save the acknowledgements and close the stores. Messages in memory are discarded."""
        with self._lock:
            with suppress(sqlite3.Error):
                self._commit([])
            for store in self._open_stores:
                store.close()

    # Network thread

    @property
    def epochs(self) -> list[EpochState]:
        """All epochs, oldest first, with `acknowledged_seq` up to date."""
        # `_switch_to_disk` writes to the disk before it clears these two, so they are read first.
        memory_store = self._memory_store
        failed_commit = self._failed_commit
        disk_store = self._disk_store
        states = dict(disk_store.epochs) if disk_store else {}
        if failed_commit:
            states[failed_commit.state.epoch] = failed_commit.state
        if memory_store:
            states |= memory_store.epochs
        return [self._apply_acknowledgements(state) for state in states.values()]

    @property
    def backlog(self) -> int:
        """The number of unacknowledged messages under the current device name."""
        return self.count_unsent()[self.current_epoch.identity.name]

    def count_unsent(self) -> Counter[DeviceName]:
        """Return the number of unacknowledged messages by the name under which they were stored."""
        unsent_counts: Counter[DeviceName] = Counter()
        for state in self.epochs:
            unsent_counts[state.identity.name] += state.unsent_count
        return unsent_counts

    def count_unsent_in_memory(self) -> int:
        """Return the number of messages that are neither on the disk nor acknowledged by the broker."""
        unsent_count = 0
        if self._memory_store:
            unsent_count += sum(state.unsent_count for state in self._get_store_epochs(self._memory_store))
        if self._failed_commit:
            state = self._apply_acknowledgements(self._failed_commit.state)
            unsent_count += min(state.unsent_count, len(self._failed_commit.messages))
        return unsent_count

    def read_messages(self, epoch: str, seq_range: SeqRange, limit: int) -> list[StoredMessage] | None:
        """Return up to `limit` messages of `epoch` in `seq_range`, or None if the caller must retry later.

        It does not wait for a commit in progress, which may be blocked on the disk.
        """
        if not self._lock.acquire(blocking=False):
            return None
        try:
            if self._failed_commit and self._failed_commit.state.epoch == epoch:
                disk_store = None if self._is_disk_store_corrupt else self._disk_store
                return self._failed_commit.read_messages(disk_store, seq_range, limit)
            store = next((store for store in self._open_stores if epoch in store.epochs), None)
            if store is self._disk_store and self._is_disk_store_corrupt:
                return None
            return store.read_messages(epoch, seq_range, limit) if store else []
        except CorruptStoreError as error:
            self._switch_to_memory(error)
            return None
        finally:
            self._lock.release()

    def acknowledge(self, epoch: str, seq: int) -> None:
        """Record that the broker has the messages up to `seq`.

        The next commit saves this, so the last few messages are sent twice after a crash.
        """
        self._acknowledged_seqs[epoch] = seq

    # Called with the lock held

    @property
    def _open_stores(self) -> list[SqliteStore]:
        return [store for store in (self._disk_store, self._memory_store) if store]

    @property
    def _active_store(self) -> SqliteStore:
        return self._open_stores[-1]

    def _open_disk_store(self) -> SqliteStore:
        store = SqliteStore(self._path)
        self._disk_store = store
        self._unscrubbed_ranges = {epoch: (1, state.last_seq) for epoch, state in store.epochs.items()}
        return store

    def _restore_last_run(self, store: SqliteStore) -> None:
        last_run = self._find_last_run(store)
        if last_run is None:
            return
        self.records = store.records
        is_same_machine = last_run.identity == self.current_epoch.identity
        if is_same_machine and self._lease and self._lease.acquire(last_run):
            self.current_epoch = last_run
            self.is_epoch_resumed = True
        else:
            log.info("starting a new epoch, because %s cannot be verified as up to date", last_run.epoch)
            self.current_epoch = replace(self.current_epoch, progress=last_run.progress)

    def _find_last_run(self, store: SqliteStore) -> EpochState | None:
        """Return the newest epoch in `store`, unless it has another device name."""
        newest_epoch = next(reversed(store.epochs.values()), None)
        if newest_epoch and newest_epoch.identity.name == self.current_epoch.identity.name:
            return newest_epoch
        return None

    def _commit(self, events: TimedEvents, plan: eviction.EvictionPlan | None = None) -> None:
        store = self._active_store
        epoch = self.current_epoch.epoch
        states = store.epochs | {epoch: self.current_epoch}
        if plan:
            states[plan.new_state.epoch] = plan.new_state
        for state in list(states.values()):
            # Only the newest progress is ever restored, and each reboot would add a copy.
            if state.epoch != epoch and state.progress != EMPTY_PROGRESS:
                states[state.epoch] = replace(state, progress=EMPTY_PROGRESS)
        states[epoch], new_messages = states[epoch].append_events(events)
        if self._lease:
            self._lease.renew(states[epoch])
        store.commit(
            [self._apply_acknowledgements(state) for state in states.values()],
            plan.reinserted_messages + new_messages if plan else new_messages,
            deleted_range=plan.deleted_range if plan else None,
            records=self.records,
        )
        self.current_epoch = store.epochs[epoch]
        # The events are committed, so an error here must not cause them to be stored again.
        with suppress(sqlite3.Error):
            self.used_bytes = store.get_used_bytes()

    def _is_over_capacity(self) -> bool:
        return self.used_bytes > (MEMORY_CAPACITY_BYTES if self._memory_store else self._capacity_bytes)

    def _evict_batch(self, t: float, clock_state: ClockState) -> None:
        store = self._active_store
        plan = eviction.plan_eviction(
            store, self._get_store_epochs(store), self.current_epoch.identity.name, t, clock_state.to_utc(t)
        )
        self._commit(attach_clock_state(plan.declarations, clock_state), plan)

    def _scrub_batch(self) -> None:
        """Verify the next batch. The disk store is read once after each start, without delaying counting."""
        if self._disk_store and self._unscrubbed_ranges:
            epoch, (first_seq, last_seq) = self._unscrubbed_ranges.popitem()
            batch = self._disk_store.read_messages(epoch, (first_seq, last_seq), SCRUB_BATCH_SIZE)
            if batch:
                self._unscrubbed_ranges[epoch] = (batch[-1].seq + 1, last_seq)

    def _switch_to_memory(self, error: sqlite3.Error) -> None:
        self._is_disk_store_corrupt |= is_corruption_error(error)
        self._unscrubbed_ranges = {}
        self.disk_error = f"{self._path} cannot be used ({error})"
        if not self._memory_store:
            self._memory_store = SqliteStore(IN_MEMORY)
            self.current_epoch = EpochState(
                self.current_epoch.identity,
                self._epoch_prefix + generate_epoch_id(),
                progress=self.current_epoch.progress,
            )
            self._commit([])

    def _switch_to_disk(self, memory_store: SqliteStore, t: float, clock_state: ClockState) -> None:
        if self._is_disk_store_corrupt:
            self._quarantine_disk_store()
        disk_store = self._disk_store
        if disk_store is None:
            disk_store = self._open_disk_store()
            last_run = self._find_last_run(disk_store)
            if last_run:
                self._commit(last_run.progress.unsent_counts)
        if self._quarantined_store:
            truncated_epochs = recovery.recover_messages(self._quarantined_store, disk_store)
            self._quarantined_store = None
            name = self.current_epoch.identity.name
            declarations = [eviction.declare_evicted_prefix(state, name, t) for state in truncated_epochs]
            self._commit(attach_clock_state(declarations, clock_state))
        if self._failed_commit:
            self._failed_commit.retry(disk_store)
            self._failed_commit = None
        state = self._apply_acknowledgements(self.current_epoch)
        disk_store.commit([state], recovery.iterate_messages(memory_store, state), records=self.records)
        self._memory_store = None
        self.disk_error = None
        memory_store.close()

    def _quarantine_disk_store(self) -> None:
        tails = []
        store = self._disk_store
        if store:
            tails = [recovery.find_readable_tail(store, state) for state in self._get_store_epochs(store)]
            self._disk_store = None
            store.close()
        new_path = recovery.quarantine_database(Path(self._path))
        self._is_disk_store_corrupt = False
        self._quarantined_store = recovery.QuarantinedStore(new_path, tails)
        self.corruption_notice = f"the outbox was corrupt and is kept as {new_path}; a new epoch has started"

    def _get_store_epochs(self, store: SqliteStore) -> list[EpochState]:
        return [self._apply_acknowledgements(state) for state in store.epochs.values()]

    def _apply_acknowledgements(self, state: EpochState) -> EpochState:
        acknowledged_seq = self._acknowledged_seqs.get(state.epoch, 0)
        if acknowledged_seq <= state.acknowledged_seq:
            return state
        return replace(state, acknowledged_seq=acknowledged_seq)
