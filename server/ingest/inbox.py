"""Lets the collector acknowledge a small batch after one insert, and store many such batches together.

A broker with a small window sends nothing more until the batch is acknowledged. Storing a batch takes about
15 statements, whatever its length.
"""

import msgspec

from transom.common.protocol.messages import STORED_CHANNELS
from transom.server.db.base import format_integers
from transom.server.db.schema import write_transaction
from transom.server.ingest.decoder import RawMessage, parse_topic
from transom.server.ingest.store import MessageStore

DEFERRED_BATCH_LENGTHS = range(10, 1000)
"""No broker's window is shorter, and a longer batch is efficient by itself."""
MAX_DEFERRAL_S = 0.3


class Inbox:
    def __init__(self, store: MessageStore) -> None:
        self._store = store
        self._database = store.database
        self._messages: list[RawMessage] = []
        self._row_ids: list[int] = []
        self._first_arrival_s = 0.0

    def add_batch(self, batch: list[RawMessage], now_s: float, *, is_window_full: bool) -> set[int]:
        """Make `batch` durable. Return the IDs of the devices whose status `online` has been stored."""
        if not self._row_ids:
            self._first_arrival_s = now_s
        is_recent = 0 <= now_s - self._first_arrival_s < MAX_DEFERRAL_S
        if is_window_full and is_recent and len(batch) in DEFERRED_BATCH_LENGTHS:
            self._defer_batch(batch, now_s)
            return set()
        self._messages += batch
        return self.store_deferred(now_s)

    def store_deferred(self, now_s: float) -> set[int]:
        online_device_ids = self._store.store_batch(self._messages, now_s) if self._messages else set()
        self._delete_rows(self._row_ids)
        self._messages = []
        self._row_ids = []
        return online_device_ids

    def recover_batches(self) -> None:
        """Store the events that a collector has left in the table.

        A status or report can be outdated by now, and the broker sends the newest to each new subscription.
        """
        sql = "SELECT id, received, messages FROM inbox ORDER BY id"
        for row_id, received_s, text in self._database.fetch_all(sql):
            batch = msgspec.json.decode(text, type=list[RawMessage])
            events = [message for message in batch if parse_topic(message.topic).channel in STORED_CHANNELS]
            self._store.store_batch(events, received_s)
            self._delete_rows([row_id])

    def _defer_batch(self, batch: list[RawMessage], now_s: float) -> None:
        sql = "INSERT INTO inbox (received, messages) VALUES (?, ?) RETURNING id"
        with write_transaction(self._database):
            row_id = self._database.fetch_value(sql, now_s, msgspec.json.encode(batch).decode())
        self._messages += batch
        self._row_ids.append(row_id)

    def _delete_rows(self, row_ids: list[int]) -> None:
        if row_ids:
            with write_transaction(self._database):
                self._database.execute(f"DELETE FROM inbox WHERE id IN {format_integers(row_ids)}")
