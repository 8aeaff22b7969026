"""Copying messages between stores, and recovering them from a corrupt one."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from transom.appliance.storage.epoch_state import EpochState, StoredMessage, add_crossings, decode_crossings
from transom.appliance.storage.sqlite_store import CorruptStoreError, SqliteStore
from transom.hal.identity import generate_random_id

BATCH_SIZE = 50
MAX_RECOVERED_ACKNOWLEDGED = 10_000
"""Acknowledged messages that are also recovered, per epoch, because the collector may still lack them."""


class QuarantinedStore(NamedTuple):
    """A corrupt database that has been renamed to `path`, and the readable parts of its epochs."""

    path: Path
    readable_tails: list[EpochState]


def iterate_messages(store: SqliteStore, state: EpochState) -> Iterator[StoredMessage]:
    """Yield the messages from `state.first_seq` to `state.last_seq`."""
    next_seq = state.first_seq
    while batch := store.read_messages(state.epoch, (next_seq, state.last_seq), BATCH_SIZE):
        yield from batch
        next_seq = batch[-1].seq + 1


def find_readable_tail(store: SqliteStore, state: EpochState) -> EpochState:
    """Return `state` with `first_seq` raised above its newest corrupt message, and the same totals."""
    first_seq = state.last_seq + 1
    evicted_totals = state.line_totals
    min_seq = state.acknowledged_seq - MAX_RECOVERED_ACKNOWLEDGED
    with suppress(CorruptStoreError):
        while batch := store.read_messages(
            state.epoch, (min_seq, first_seq - 1), BATCH_SIZE, newest_first=True
        ):
            first_seq = batch[-1].seq
            evicted_totals = add_crossings(evicted_totals, decode_crossings(batch), increment=-1)
    return replace(state, first_seq=first_seq, evicted_totals=evicted_totals)


def quarantine_database(path: Path) -> Path:
    """Rename a closed database and its write-ahead log to a unique name, and return the new path."""
    date = time.strftime("%Y%m%d", time.gmtime())
    new_path = path.with_name(f"{path.stem}.damaged-{date}-{generate_random_id()}{path.suffix}")
    with suppress(FileNotFoundError):
        Path(f"{path}-wal").rename(f"{new_path}-wal")
    return path.rename(new_path)


def recover_messages(source: QuarantinedStore, destination: SqliteStore) -> list[EpochState]:
    """Copy the readable tails to `destination`. Return the epochs whose oldest messages are now absent."""
    for tail in source.readable_tails:
        try:
            with closing(SqliteStore(source.path)) as corrupt_store:
                destination.commit([tail], iterate_messages(corrupt_store, tail))
        except sqlite3.Error:
            destination.commit([replace(tail, first_seq=tail.last_seq + 1, evicted_totals=tail.line_totals)])
    recovered_epochs = (destination.epochs[tail.epoch] for tail in source.readable_tails)
    return [state for state in recovered_epochs if state.first_seq > 1]
