"""The order in which stored messages are published on one connection."""

import time
from collections import deque
from typing import NamedTuple

from transom.appliance.storage.epoch_state import DeviceName, StoredMessage
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import MessageRange
from transom.common.protocol.messages import MAX_RANGES, Resend, format_topic, get_channel

READ_BATCH_SIZE = 200
MAX_REQUESTED_RANGES = 4 * MAX_RANGES
"""Further ranges are ignored. The collector repeats its request."""
REJECTION_RETRY_DELAY_S = 30.0


class OutgoingMessage(NamedTuple):
    topic: str
    message: StoredMessage
    is_resend: bool
    attempt: int
    """The number of rejections in the epoch so far. Acknowledgements from an earlier attempt are ignored."""


class SendQueue:
    """Alternates between batches of the backlog, oldest epoch first, and batches of requested messages."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._queue: deque[OutgoingMessage] = deque()
        self._last_queued_seqs: dict[str, int] = {}
        self._next_seq_by_request: dict[MessageRange, int] = {}
        self._attempts: dict[str, int] = {}
        self._retry_times_s: dict[str, float] = {}

    def pop_message(self) -> OutgoingMessage | None:
        """Return the next message to publish, or None if none is available now."""
        if not self._queue:
            self._queue_backlog_batch()
            self._queue_requested_batch()
        return self._queue.popleft() if self._queue else None

    def request_resend(self, command: Resend) -> None:
        free_capacity = MAX_REQUESTED_RANGES - len(self._next_seq_by_request)
        for first_seq, last_seq in command.ranges[:free_capacity]:
            self._next_seq_by_request.setdefault(MessageRange(command.epoch, first_seq, last_seq), first_seq)

    def handle_accepted(self, outgoing: OutgoingMessage) -> None:
        """Remove `outgoing`, which the broker has accepted, from the backlog."""
        if self._is_current_attempt(outgoing):
            self._outbox.acknowledge(outgoing.message.epoch, outgoing.message.seq)

    def handle_rejected(self, outgoing: OutgoingMessage) -> None:
        """Pause the epoch of `outgoing` for `REJECTION_RETRY_DELAY_S`, then continue from that message."""
        epoch = outgoing.message.epoch
        if self._is_current_attempt(outgoing):
            self._attempts[epoch] = outgoing.attempt + 1
            self._retry_times_s[epoch] = time.monotonic() + REJECTION_RETRY_DELAY_S
            self._queue = deque(queued for queued in self._queue if queued.message.epoch != epoch)
            del self._last_queued_seqs[epoch]

    def _is_current_attempt(self, outgoing: OutgoingMessage) -> bool:
        return not outgoing.is_resend and outgoing.attempt == self._attempts.get(outgoing.message.epoch, 0)

    def _queue_backlog_batch(self) -> None:
        for state in self._outbox.epochs:
            next_seq = self._last_queued_seqs.get(state.epoch, state.acknowledged_seq) + 1
            is_paused = time.monotonic() < self._retry_times_s.get(state.epoch, 0)
            if next_seq > state.last_seq or state.is_empty or is_paused:
                continue
            batch = self._outbox.read_messages(state.epoch, (next_seq, state.last_seq), READ_BATCH_SIZE)
            if batch:
                self._last_queued_seqs[state.epoch] = batch[-1].seq
                self._queue_messages(state.identity.name, batch, is_resend=False)
                return

    def _queue_requested_batch(self) -> None:
        if not self._next_seq_by_request:
            return
        epochs = {state.epoch: state for state in self._outbox.epochs}
        target_length = len(self._queue) + READ_BATCH_SIZE
        while self._next_seq_by_request and len(self._queue) < target_length:
            request, next_seq = next(iter(self._next_seq_by_request.items()))
            state = epochs.get(request.epoch)
            if state is None:
                del self._next_seq_by_request[request]
                continue
            # Messages above `acknowledged_seq` are sent with the backlog.
            last_seq = min(request.last_seq, state.acknowledged_seq)
            batch = self._outbox.read_messages(state.epoch, (next_seq, last_seq), READ_BATCH_SIZE)
            if batch is None:
                return
            self._queue_messages(state.identity.name, batch, is_resend=True)
            if len(batch) == READ_BATCH_SIZE:
                self._next_seq_by_request[request] = batch[-1].seq + 1
            else:
                del self._next_seq_by_request[request]

    def _queue_messages(self, name: DeviceName, messages: list[StoredMessage], *, is_resend: bool) -> None:
        for message in messages:
            topic = format_topic(name.site, name.device, get_channel(message.event_type))
            self._queue.append(
                OutgoingMessage(topic, message, is_resend, self._attempts.get(message.epoch, 0))
            )
