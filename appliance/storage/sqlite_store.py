"""Epoch states, messages and checkpoint records in one SQLite database, on disk or in memory."""

import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from transom.appliance.storage.epoch_state import EpochState, StoredMessage
from transom.common.errors import TransomError

FORMAT_VERSION = 1
IN_MEMORY = ":memory:"
TEMPORARY_FILE = ""
"""The path for which SQLite creates a file that it deletes on close."""
SEQ_BITS = 40
PAGE_BYTES = 1024
"""A commit rewrites whole pages. This is the smallest page size that holds a typical epoch state."""
CACHE_KIB = 64
"""Holds the B-tree paths to both ends of the backlog. No other page is read twice."""

# `ledgers` holds the epoch states, and `memos` the checkpoint records.
SCHEMA = f"""
BEGIN;
CREATE TABLE ledgers (number INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, ledger BLOB NOT NULL);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,  -- ledgers.number, followed by {SEQ_BITS} bits of seq
    kind TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    body BLOB NOT NULL
);
CREATE TABLE memos (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
SeqRange = tuple[int, int]
"""The first and last sequence number, inclusive."""
Records = Mapping[str, object]
"""JSON values by name. A commit rewrites only those that have changed."""


class MessageRange(NamedTuple):
    epoch: str
    first_seq: int
    last_seq: int


class CorruptStoreError(sqlite3.DatabaseError):
    """Data read from the store differs from what was written."""


def is_corruption_error(error: sqlite3.Error) -> bool:
    """Return False if `error` only means that the disk is full, read-only or missing."""
    return not isinstance(error, sqlite3.OperationalError)


class SqliteStore:
    """Only one thread at a time may call the methods, which raise `sqlite3.Error`.

    Attributes:
        epochs: The committed states by epoch id, oldest first. It is replaced, never modified, so any
            thread may read it.
        records: The committed checkpoint records.
    """

    def __init__(self, path: Path | str) -> None:
        """Open or create the database.

        Raises:
            TransomError: A newer release wrote the database.
        """
        self.epochs: dict[str, EpochState] = {}
        self.records: dict[str, object] = {}
        self._epoch_numbers: dict[str, int] = {}
        self._database = sqlite3.connect(path, check_same_thread=False, timeout=0)
        try:
            self._initialize_database(path)
            self._load_state()
        except BaseException:
            self._database.close()
            raise

    def commit(
        self,
        epochs: Iterable[EpochState],
        messages: Iterable[StoredMessage] = (),
        *,
        deleted_range: MessageRange | None = None,
        records: Records | None = None,
    ) -> None:
        """Delete `deleted_range` and write the other arguments, in one transaction that is synced to disk."""
        records = records or {}
        changed_epochs = {state.epoch: state for state in epochs if state != self.epochs.get(state.epoch)}
        changed_records = {name: value for name, value in records.items() if value != self.records.get(name)}
        for epoch in changed_epochs:
            if epoch not in self._epoch_numbers:
                self._epoch_numbers[epoch] = max(self._epoch_numbers.values(), default=0) + 1
        with self._database as database:
            if deleted_range:
                row_ids = self._compute_row_id_range(deleted_range)
                database.execute("DELETE FROM messages WHERE id BETWEEN ? AND ?", row_ids)
            database.executemany(
                "INSERT OR REPLACE INTO messages VALUES (?, ?, ?, ?)",
                (self._encode_message_row(message) for message in messages),
            )
            database.executemany(
                "INSERT OR REPLACE INTO ledgers VALUES (?, ?, ?)",
                (_encode_row(self._epoch_numbers[epoch], state) for epoch, state in changed_epochs.items()),
            )
            database.executemany(
                "INSERT OR REPLACE INTO memos VALUES (?, ?, ?)",
                (_encode_row(name, value) for name, value in changed_records.items()),
            )
        self.epochs = self.epochs | changed_epochs
        self.records = self.records | changed_records

    def read_messages(
        self, epoch: str, seq_range: SeqRange, limit: int, *, newest_first: bool = False
    ) -> list[StoredMessage]:
        """Return up to `limit` stored messages of `epoch` in `seq_range`.

        Raises:
            CorruptStoreError: A message in the range has changed or is missing.
        """
        state = self.epochs[epoch]
        first_seq = max(seq_range[0], state.first_seq)
        last_seq = min(seq_range[1], state.last_seq)
        if first_seq > last_seq:
            return []
        messages = self._select_messages(MessageRange(epoch, first_seq, last_seq), limit, newest_first)
        if len(messages) == limit and newest_first:
            first_seq = messages[-1].seq
        elif len(messages) == limit:
            last_seq = messages[-1].seq
        # A corrupt page can omit rows without an error. Only evicted track detail may be absent.
        expected_seqs = range(max(first_seq, state.detail_evicted_seq + 1), last_seq + 1)
        if sum(message.seq in expected_seqs for message in messages) != len(expected_seqs):
            raise CorruptStoreError(f"a message between {first_seq} and {last_seq} of {epoch} is missing")
        return messages

    def get_used_bytes(self) -> int:
        used_page_count = self._read_pragma("page_count") - self._read_pragma("freelist_count")
        return used_page_count * self._read_pragma("page_size")

    def close(self) -> None:
        self._database.close()

    def _initialize_database(self, path: Path | str) -> None:
        # Exclusive locking needs no shared-memory file, which could not be created on a full disk.
        self._database.executescript(f"PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = {PAGE_BYTES};")
        version = self._read_pragma("user_version")
        if version > FORMAT_VERSION:
            raise TransomError(
                f"{path}: written by a newer Transom (format {version}, supported up to {FORMAT_VERSION}); "
                "upgrade Transom, or move the file away"
            )
        self._database.executescript(
            f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -{CACHE_KIB};"
            "PRAGMA secure_delete = OFF;"
        )
        if version == 0:
            self._database.executescript(SCHEMA)

    def _load_state(self) -> None:
        try:
            for number, checksum, data in self._database.execute("SELECT * FROM ledgers ORDER BY number"):
                _verify_row(number, checksum, data)
                state = msgspec.json.decode(data, type=EpochState)
                self.epochs[state.epoch] = state
                self._epoch_numbers[state.epoch] = number
            for name, checksum, data in self._database.execute("SELECT * FROM memos"):
                _verify_row(name, checksum, data)
                self.records[name] = msgspec.json.decode(data)
        except (sqlite3.Error, msgspec.MsgspecError, TypeError, UnicodeError) as error:
            raise CorruptStoreError(str(error)) from None

    def _select_messages(
        self, selection: MessageRange, limit: int, newest_first: bool
    ) -> list[StoredMessage]:
        order = "DESC" if newest_first else "ASC"
        query = f"SELECT * FROM messages WHERE id BETWEEN ? AND ? ORDER BY id {order} LIMIT ?"
        messages = []
        try:
            rows = self._database.execute(query, (*self._compute_row_id_range(selection), limit)).fetchall()
            for row_id, event_type, checksum, body in rows:
                message = StoredMessage(selection.epoch, row_id % 2**SEQ_BITS, event_type, body)
                if _compute_message_checksum(message) != checksum:
                    raise CorruptStoreError(f"message {message.seq} does not match its checksum")
                messages.append(message)
        except (sqlite3.Error, TypeError, UnicodeError) as error:
            raise CorruptStoreError(str(error)) from None
        return messages

    def _encode_message_row(self, message: StoredMessage) -> tuple[int, str, int, bytes]:
        row_id = self._compute_row_id(message.epoch, message.seq)
        return row_id, message.event_type, _compute_message_checksum(message), message.body

    def _compute_row_id(self, epoch: str, seq: int) -> int:
        return self._epoch_numbers[epoch] << SEQ_BITS | seq

    def _compute_row_id_range(self, selection: MessageRange) -> tuple[int, int]:
        first_row_id = self._compute_row_id(selection.epoch, selection.first_seq)
        last_row_id = self._compute_row_id(selection.epoch, selection.last_seq)
        return first_row_id, last_row_id

    def _read_pragma(self, name: str) -> int:
        return int(self._database.execute(f"PRAGMA {name}").fetchone()[0])


def _encode_row(key: int | str, value: object) -> tuple[int | str, int, bytes]:
    data = msgspec.json.encode(value)
    return key, _compute_checksum(key, data), data


def _verify_row(key: int | str, checksum: int, data: bytes) -> None:
    if checksum != _compute_checksum(key, data):
        raise CorruptStoreError(f"record {key!r} does not match its checksum")


def _compute_message_checksum(message: StoredMessage) -> int:
    return _compute_checksum(f"{message.seq} {message.event_type}", message.body)


def _compute_checksum(key: int | str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(str(key).encode()))
