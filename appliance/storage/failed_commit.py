"""A batch of messages whose commit to the disk returned an error."""

from typing import NamedTuple

from msgspec.structs import replace

from transom.appliance.storage.epoch_state import EpochState, StoredMessage
from transom.appliance.storage.sqlite_store import SeqRange, SqliteStore


class FailedCommit(NamedTuple):
    """The batch may have reached the disk despite the error, so it must keep its epoch and numbers.

    Attributes:
        state: The state of the epoch, including `messages`.
        messages: The last messages of the epoch. There is at least one.
    """

    state: EpochState
    messages: list[StoredMessage]

    def read_messages(
        self, disk_store: SqliteStore | None, seq_range: SeqRange, limit: int
    ) -> list[StoredMessage] | None:
        """Return up to `limit` messages of the epoch, or None if those on the disk are unavailable."""
        first_seq, last_seq = seq_range
        messages = []
        if max(first_seq, self.state.first_seq) < self.messages[0].seq:
            if disk_store is None or self.state.epoch not in disk_store.epochs:
                return None
            messages = disk_store.read_messages(self.state.epoch, seq_range, limit)
        messages += [message for message in self.messages if first_seq <= message.seq <= last_seq]
        return messages[:limit]

    def retry(self, disk_store: SqliteStore) -> None:
        """Commit the batch to `disk_store`, where recovery from corruption may have raised `first_seq`."""
        stored_state = disk_store.epochs.get(self.state.epoch, self.state)
        new_state = replace(stored_state, last_seq=self.state.last_seq, line_totals=self.state.line_totals)
        disk_store.commit([new_state], self.messages)
