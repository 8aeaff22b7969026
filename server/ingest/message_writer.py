"""Writes the messages of `events` and `counts`, and separates new ones from duplicates and conflicts."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from operator import attrgetter

import msgspec
from msgspec.structs import astuple

from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.server.aggregation.site_hours import get_affected_hours, mark_hours_stale
from transom.server.db.base import Database
from transom.server.ingest import epoch_branches
from transom.server.ingest.clock_correction import ClockCorrector
from transom.server.ingest.decoder import SequencedEvent
from transom.server.ingest.epoch_branches import has_same_content
from transom.server.ingest.probes import EpochName, delete_finished_probes, insert_probes
from transom.server.ingest.sequence_tracker import EpochSequenceState, SequenceTracker

log = logging.getLogger(__name__)

_get_seq = attrgetter("content.envelope.seq")


class PendingInsert(msgspec.Struct, frozen=True, gc=False):
    site: str
    device: str
    content: SequencedEvent
    text: str


class _MessageRow(msgspec.Struct, frozen=True, gc=False):
    """A row of the table `messages`. The field names are the column names."""

    epoch_id: int
    seq: int
    device_id: int
    type: str
    boot: str
    t: float
    time: float
    span_s: int
    clock: str
    received: float
    place: str | None
    dir: str | None
    track: int | None
    body: str


class MessageWriter:
    """Collects the messages of one transaction, which arrived at `now_s`."""

    def __init__(
        self, database: Database, tracker: SequenceTracker, clocks: ClockCorrector, now_s: float
    ) -> None:
        self._database = database
        self._tracker = tracker
        self._clocks = clocks
        self._now_s = now_s
        self._epoch_names: dict[int, EpochName] = {}
        self._pending_by_epoch: dict[int, list[PendingInsert]] = {}
        self._received_seqs: dict[EpochName, Collection[int]] = {}

    def add_messages(self, epoch_id: int, pending_inserts: list[PendingInsert]) -> None:
        """Add all messages of one epoch, in their order of arrival."""
        first = pending_inserts[0]
        name = EpochName(first.site, first.device, first.content.envelope.epoch)
        self._epoch_names[epoch_id] = name
        self._pending_by_epoch[epoch_id] = sorted(pending_inserts, key=_get_seq)
        self._received_seqs[name] = set(map(_get_seq, pending_inserts))

    def save_changes(self) -> list[tuple[int, list[PendingInsert]]]:
        """Insert the messages that are not stored yet. Return them with the ID of their epoch."""
        delete_finished_probes(self._database, self._received_seqs, self._now_s)
        inserts = []
        rows: list[_MessageRow] = []
        conflicts_by_branch: dict[tuple[int, str], list[PendingInsert]] = {}
        for epoch_id in self._pending_by_epoch:
            epoch = self._tracker.epochs[epoch_id]
            for name, new_messages in self._select_new_messages(epoch).items():
                if name == epoch.name:
                    inserts.append((epoch_id, new_messages))
                    rows += self._build_rows(epoch, new_messages, epoch_id)
                else:
                    conflicts_by_branch[epoch_id, name] = new_messages
        self._insert_rows(rows)
        for (epoch_id, branch), conflicts in conflicts_by_branch.items():
            self._insert_conflicts(self._tracker.epochs[epoch_id], branch, conflicts)
            inserts.append((epoch_id, conflicts))
        return inserts

    def _select_new_messages(self, epoch: EpochSequenceState) -> dict[str, list[PendingInsert]]:
        """Return the messages to insert, by the name of the epoch or branch that takes them."""
        pending_inserts = self._pending_by_epoch[epoch.id]
        received_seqs = self._received_seqs[self._epoch_names[epoch.id]]
        new_seqs = self._tracker.record_received(epoch.id, sorted(received_seqs))
        if len(new_seqs) == len(pending_inserts):
            return {epoch.name: pending_inserts}
        stored_bodies = epoch_branches.fetch_stored_bodies(
            self._database, epoch.device_id, epoch.name, set(received_seqs) - new_seqs
        )
        new_messages: dict[str, list[PendingInsert]] = defaultdict(list)
        for pending in pending_inserts:
            seq = _get_seq(pending)
            bodies = stored_bodies.setdefault(seq, {})
            is_new = seq in new_seqs and not bodies
            name = epoch.name if is_new else _assign_repeated_seq(epoch, pending, bodies)
            if name:
                bodies[name] = pending.text
                new_messages[name].append(pending)
        return new_messages

    def _insert_rows(self, rows: list[_MessageRow]) -> None:
        self._database.append_rows("messages", _MessageRow.__struct_fields__, list(map(astuple, rows)))
        stale_hours = {
            (row.device_id, hour)
            for row in rows
            if row.type not in TRACK_DETAIL_TYPES
            for hour in get_affected_hours(row.type, row.time, row.span_s)
        }
        mark_hours_stale(self._database, stale_hours)

    def _insert_conflicts(
        self, epoch: EpochSequenceState, branch: str, conflicts: list[PendingInsert]
    ) -> None:
        database = self._database
        name = self._epoch_names[epoch.id]
        branch_id = epoch_branches.grow_branch(database, epoch.device_id, branch, len(conflicts))
        self._insert_rows(list(self._build_rows(epoch, conflicts, branch_id)))
        rows = [(epoch.id, _get_seq(pending), self._now_s, pending.text, 1) for pending in conflicts]
        database.insert_rows("rival_messages", ("epoch_id", "seq", "received", "body", "is_counted"), rows)
        seqs = set(map(_get_seq, conflicts))
        probes = epoch_branches.build_neighbour_probes(database, name, branch_id, seqs, epoch.last_seq)
        received_seqs = self._received_seqs[name]
        insert_probes(database, (probe for probe in probes if probe.seq not in received_seqs), self._now_s)
        log.warning(
            "device %r at site %r reused %d sequence numbers of epoch %r with different content, probably "
            "after a restore from a backup. The messages are counted, in epoch %r. Upgrade the device",
            name.device,
            name.site,
            len(seqs),
            name.epoch,
            branch,
        )

    def _build_rows(
        self, epoch: EpochSequenceState, pending_inserts: list[PendingInsert], epoch_id: int
    ) -> Iterator[_MessageRow]:
        """`epoch_id` is the ID of `epoch`, or of the branch that takes the messages."""
        for pending in pending_inserts:
            content = pending.content
            event = content.event
            if content.interval_s:
                epoch.longest_span_s = max(epoch.longest_span_s, content.interval_s)
            estimate = self._clocks.estimate_time(epoch.device_id, event.t, content.envelope)
            yield _MessageRow(
                epoch_id=epoch_id,
                seq=content.envelope.seq,
                device_id=epoch.device_id,
                type=content.event_type,
                boot=content.envelope.boot,
                t=event.t,
                time=estimate.time,
                span_s=content.interval_s,
                clock=estimate.clock,
                received=self._now_s,
                place=getattr(event, "line", getattr(event, "zone", None)),
                dir=getattr(event, "dir", None),
                track=getattr(event, "track", None),
                body=pending.text,
            )


def _assign_repeated_seq(
    epoch: EpochSequenceState, pending: PendingInsert, bodies: dict[str, str]
) -> str | None:
    """Return the epoch or branch for a message whose number has been seen before, or None to discard it."""
    if any(has_same_content(pending.text, body) for body in bodies.values()):
        return None
    if epoch.name not in bodies:
        if pending.content.event_type in TRACK_DETAIL_TYPES:
            return None  # It was deleted by retention, or declared as dropped.
        if epoch.dropped:
            epoch.dropped -= 1
            return epoch.name
    return epoch_branches.find_free_branch(epoch.name, bodies)
