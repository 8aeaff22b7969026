"""Selection of the messages that a full store evicts, and the `dropped` events that declare them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from transom.appliance.storage.epoch_state import (
    DeviceName,
    EpochState,
    StoredMessage,
    add_crossings,
    decode_crossings,
)
from transom.appliance.storage.sqlite_store import MessageRange, SeqRange, SqliteStore
from transom.common.protocol.messages import MAX_RANGES, TRACK_DETAIL_TYPES, Dropped, DroppedOther, Envelope
from transom.common.units import DAY_S

HISTORY_RETENTION_S = 30 * DAY_S
"""Older acknowledged messages are evicted first. Otherwise they would displace all track detail."""
BATCH_SIZE = MAX_RANGES
"""Messages per eviction, so that one `dropped` event can list all ranges."""

Declaration = Dropped | DroppedOther


class EvictionPlan(NamedTuple):
    new_state: EpochState
    deleted_range: MessageRange
    reinserted_messages: list[StoredMessage]
    """The messages in `deleted_range` that stay. Rewriting them frees the pages that would be half empty."""
    declarations: list[Declaration]


def plan_eviction(
    store: SqliteStore, epochs: list[EpochState], name: DeviceName, t: float, utc_s: float
) -> EvictionPlan:
    """Return the next batch to evict: expired history, else track detail, else the oldest messages.

    Args:
        store: A store with at least one message.
        epochs: The states of its epochs, oldest first, with `acknowledged_seq` up to date.
        name: The name under which the declarations are published.
        t: The time of the declarations, in seconds since boot.
        utc_s: The same time as Unix time.
    """
    nonempty_epochs = [state for state in epochs if not state.is_empty]
    oldest_epoch = nonempty_epochs[0]
    oldest_batch = store.read_messages(oldest_epoch.epoch, (1, oldest_epoch.last_seq), BATCH_SIZE)
    if not _is_expired(oldest_batch[-1], oldest_epoch, utc_s):
        for state in nonempty_epochs:
            # The last message stays, so that a collector can detect the gap before it.
            end_seq = state.last_seq - 1
            unscanned_count = end_seq - max(state.detail_evicted_seq, state.first_seq - 1)
            # The current epoch waits for a full batch. Otherwise each commit would cause another small
            # step here, and the oldest messages would never be evicted while commits continue.
            if unscanned_count >= (BATCH_SIZE if state is epochs[-1] else 1):
                return _plan_detail_eviction(store, state, end_seq, name, t)
    return _plan_oldest_eviction(oldest_epoch, oldest_batch, store.epochs, name, t)


def declare_evicted_prefix(state: EpochState, name: DeviceName, t: float) -> Declaration:
    """Return the declaration of all messages below `state.first_seq`. It supersedes earlier ones."""
    if state.identity.name != name:
        # A consumer would add the totals of a `dropped` event to those of its sender.
        identity = state.identity
        return DroppedOther(
            t, identity.site, identity.device, state.epoch, state.first_seq, state.evicted_totals
        )
    return Dropped(t, state.epoch, [(1, state.first_seq - 1)], state.first_seq, state.evicted_totals)


def _is_expired(message: StoredMessage, state: EpochState, utc_s: float) -> bool:
    if message.seq > state.acknowledged_seq:
        return False
    return msgspec.json.decode(message.body, type=Envelope).ts < utc_s - HISTORY_RETENTION_S


def _plan_detail_eviction(
    store: SqliteStore, state: EpochState, end_seq: int, name: DeviceName, t: float
) -> EvictionPlan:
    first_seq = state.detail_evicted_seq + 1
    batch = store.read_messages(state.epoch, (first_seq, end_seq), BATCH_SIZE)
    last_seq = batch[-1].seq if batch else end_seq
    ranges = _merge_into_ranges(message.seq for message in batch if message.event_type in TRACK_DETAIL_TYPES)
    declaration = Dropped(t, state.epoch, ranges, state.first_seq, state.evicted_totals)
    return EvictionPlan(
        new_state=replace(state, detail_evicted_seq=last_seq),
        deleted_range=MessageRange(state.epoch, first_seq, last_seq),
        reinserted_messages=[message for message in batch if message.event_type not in TRACK_DETAIL_TYPES],
        declarations=[declaration] if ranges and state.identity.name == name else [],
    )


def _plan_oldest_eviction(
    state: EpochState,
    batch: list[StoredMessage],
    epochs: Mapping[str, EpochState],
    name: DeviceName,
    t: float,
) -> EvictionPlan:
    last_seq = batch[-1].seq
    evicted_totals = add_crossings(state.evicted_totals, decode_crossings(batch))
    new_state = replace(state, first_seq=last_seq + 1, evicted_totals=evicted_totals)
    declarations = [declare_evicted_prefix(new_state, name, t)]
    for message in batch:
        if message.event_type in ("dropped", "dropped_other"):
            # The final declaration of an empty epoch is the only message with its totals, so it is repeated.
            declaration: Declaration = msgspec.json.decode(message.body, type=Declaration)
            declared_epoch = epochs.get(declaration.of_epoch)
            if (
                declared_epoch
                and declared_epoch.is_empty
                and declared_epoch.first_seq == declaration.first_seq
            ):
                declarations.append(declare_evicted_prefix(declared_epoch, name, t))
    return EvictionPlan(new_state, MessageRange(state.epoch, 1, last_seq), [], declarations)


def _merge_into_ranges(sorted_seqs: Iterable[int]) -> list[SeqRange]:
    ranges: list[SeqRange] = []
    for seq in sorted_seqs:
        if ranges and ranges[-1][1] == seq - 1:
            ranges[-1] = (ranges[-1][0], seq)
        else:
            ranges.append((seq, seq))
    return ranges
