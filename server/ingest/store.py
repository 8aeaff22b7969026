"""Stores a batch of MQTT messages in one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from transom.common.protocol.events import Crossing
from transom.common.protocol.messages import Dropped, Health, OtherEpoch, Report, State
from transom.server.db.base import Database
from transom.server.db.schema import write_transaction
from transom.server.ingest.clock_correction import ClockCorrector
from transom.server.ingest.dead_letters import RejectedMessage, store_dead_letters
from transom.server.ingest.decoder import (
    MalformedMessageError,
    Message,
    RawMessage,
    SequencedEvent,
    decode_message,
)
from transom.server.ingest.device_status import update_device_status
from transom.server.ingest.epoch_claims import collect_claims, find_claimed_epoch_id
from transom.server.ingest.epoch_totals import EpochTotalsWriter, credit_foreign_totals
from transom.server.ingest.identifiers import (
    ScopedName,
    resolve_device_ids,
    resolve_epoch_ids,
    resolve_site_ids,
)
from transom.server.ingest.message_writer import MessageWriter, PendingInsert
from transom.server.ingest.probes import CopyProbeLimiter, EpochName, Probe, insert_probes
from transom.server.ingest.replay_filter import reject_replays, withdraw_replays
from transom.server.ingest.sequence_tracker import SequenceTracker

MessagesByDevice = dict[int, list[Message]]
EventsByEpoch = dict[ScopedName, list[PendingInsert]]
"""The key is the device ID and the name of the epoch."""


class MessageStore:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._copy_probe_limiter = CopyProbeLimiter()

    def store_batch(self, batch: Sequence[RawMessage], now_s: float) -> set[int]:
        """Store `batch` atomically and durably. Storing a message again has no effect.

        Args:
            batch: The messages in their order of arrival.
            now_s: Their arrival time in Unix seconds, against which device clocks are checked.

        Returns:
            The IDs of the devices that sent the status `online`.

        Raises:
            DatabaseError: Nothing was stored.
        """
        database = self.database
        messages, rejected_messages = _decode_batch(batch)
        claims = collect_claims(messages)
        with write_transaction(database):
            messages_by_device: MessagesByDevice = {}
            for device_id, device_messages in self._group_by_device(messages, claims).items():
                messages_by_device[device_id], replays = reject_replays(database, device_id, device_messages)
                rejected_messages += replays
            events, reports = _split_by_content(messages_by_device)
            rejected_messages += withdraw_replays(database, reports)
            clocks = _update_clocks(database, events, reports, now_s)
            _EpochUpdater(
                database, events, reports, claims, clocks, self._copy_probe_limiter, now_s
            ).save_changes()
            update_device_status(database, reports, clocks, now_s)
            store_dead_letters(database, rejected_messages, now_s)
        return {
            device_id
            for device_id, device_messages in reports.items()
            if any(message.content == "online" for message in device_messages)
        }

    def _group_by_device(self, messages: list[Message], claims: list[OtherEpoch]) -> MessagesByDevice:
        messages_by_name: dict[tuple[str, str], list[Message]] = defaultdict(list)
        for message in messages:
            messages_by_name[message.site, message.device].append(message)
        sites = {site for site, _ in messages_by_name}
        site_ids = resolve_site_ids(self.database, sites, optional_names={claim.site for claim in claims})
        device_names = [(site_ids[site], device) for site, device in messages_by_name]
        device_ids = resolve_device_ids(self.database, device_names)
        return {
            device_ids[site_ids[site], device]: device_messages
            for (site, device), device_messages in messages_by_name.items()
        }


class _EpochUpdater:
    """Applies one batch to the messages, sequence numbers and totals of the epochs that it names."""

    def __init__(
        self,
        database: Database,
        events: EventsByEpoch,
        reports: MessagesByDevice,
        claims: list[OtherEpoch],
        clocks: ClockCorrector,
        copy_probe_limiter: CopyProbeLimiter,
        now_s: float,
    ) -> None:
        self._copy_probe_limiter = copy_probe_limiter
        self._database = database
        self._now_s = now_s
        self._epoch_ids = resolve_epoch_ids(database, set(_generate_epoch_names(events, reports)))
        claimed_ids = [find_claimed_epoch_id(database, claim) for claim in claims]
        self._tracker = SequenceTracker(database, {*self._epoch_ids.values(), *filter(None, claimed_ids)})
        self._writer = MessageWriter(database, self._tracker, clocks, now_s)
        self._totals = EpochTotalsWriter()
        self._probes: set[Probe] = set()
        for epoch_name, pending_inserts in events.items():
            self._writer.add_messages(self._epoch_ids[epoch_name], pending_inserts)
        for device_id, messages in reports.items():
            for message in messages:
                if isinstance(message.content, Report):
                    self._add_report(device_id, message, message.content)
        for claim, epoch_id in zip(claims, claimed_ids, strict=True):
            self._add_claim(claim, epoch_id)

    def save_changes(self) -> None:
        insert_probes(self._database, self._probes, self._now_s)
        for epoch_id, inserts in self._writer.save_changes():
            for inserted in inserts:
                event = inserted.content.event
                if isinstance(event, Crossing):
                    self._totals.add_crossing(epoch_id, event)
                elif isinstance(event, Dropped):
                    self._add_dropped(self._tracker.epochs[epoch_id].device_id, event)
        self._tracker.save_changes()
        self._totals.save_changes(self._database)
        credit_foreign_totals(self._database)

    def _add_dropped(self, device_id: int, event: Dropped) -> None:
        epoch_id = self._epoch_ids[device_id, event.of_epoch]
        self._tracker.record_dropped(epoch_id, [(1, event.first_seq - 1), *event.ranges])
        self._tracker.record_announced(epoch_id, last_seq=0, first_available_seq=event.first_seq)
        self._totals.add_totals(epoch_id, event.lines)

    def _add_report(self, device_id: int, message: Message, report: Report) -> None:
        epoch_id = self._epoch_ids[device_id, report.epoch]
        self._tracker.record_announced(epoch_id, report.last_seq, report.first_seq)
        if report.first_seq <= report.last_seq < self._tracker.epochs[epoch_id].last_seq:
            # Either the report is old, or the device has been restored and is reusing numbers.
            self._add_probe(message.site, message.device, report.epoch, report.last_seq)
        if isinstance(report, State):
            self._totals.add_totals(epoch_id, report.lines)
        if isinstance(report, Health):
            for earlier in report.earlier_epochs:
                earlier_id = self._epoch_ids[device_id, earlier.epoch]
                self._tracker.record_announced(earlier_id, earlier.last_seq, earlier.first_seq)
                self._totals.add_totals(earlier_id, earlier.lines)
                name = EpochName(message.site, message.device, earlier.epoch)
                self._probe_evicted_range(name, earlier_id, earlier.first_seq, earlier.last_seq)

    def _add_claim(self, claim: OtherEpoch, epoch_id: int | None) -> None:
        if epoch_id is not None:
            # The original of a clone can still hold what the clone has evicted.
            self._tracker.record_announced(epoch_id, claim.last_seq, first_available_seq=1)
            self._totals.add_totals(epoch_id, claim.lines)
            name = EpochName(claim.site, claim.device, claim.epoch)
            self._probe_evicted_range(name, epoch_id, claim.first_seq, claim.last_seq)
        elif claim.first_seq <= claim.last_seq:
            self._add_probe(claim.site, claim.device, claim.epoch, claim.last_seq)

    def _probe_evicted_range(self, name: EpochName, epoch_id: int, first_seq: int, last_seq: int) -> None:
        """Request the part of a device's range `first_seq` to `last_seq` that another device has evicted."""
        epoch = self._tracker.epochs[epoch_id]
        last_evicted_seq = min(last_seq, epoch.first_on_hand - 1)
        if (
            first_seq <= last_evicted_seq
            and (epoch.dropped or epoch.missing)
            and self._copy_probe_limiter.consume_if_due(name, last_seq, self._now_s)
        ):
            self._probes.add(Probe(*name, last_evicted_seq, first_seq, last_evicted_seq))

    def _add_probe(self, site: str, device: str, epoch: str, seq: int) -> None:
        self._probes.add(Probe(site, device, epoch, seq, first_seq=seq, last_seq=seq))


def _decode_batch(batch: Sequence[RawMessage]) -> tuple[list[Message], list[RejectedMessage]]:
    messages = []
    rejected_messages = []
    for raw_message in batch:
        if not raw_message.payload:
            continue  # An empty payload only deletes a retained message.
        try:
            messages.append(decode_message(raw_message))
        except MalformedMessageError as error:
            rejected_messages.append(RejectedMessage(raw_message, str(error)))
    return messages, rejected_messages


def _split_by_content(messages_by_device: MessagesByDevice) -> tuple[EventsByEpoch, MessagesByDevice]:
    """Return the messages that have a sequence number, and those of the channels that have none."""
    events: EventsByEpoch = defaultdict(list)
    reports: MessagesByDevice = defaultdict(list)
    for device_id, messages in messages_by_device.items():
        for message in messages:
            content = message.content
            if isinstance(content, SequencedEvent):
                pending = PendingInsert(message.site, message.device, content, message.text)
                events[device_id, content.envelope.epoch].append(pending)
            else:
                reports[device_id].append(message)
    return events, reports


def _update_clocks(
    database: Database, events: EventsByEpoch, reports: MessagesByDevice, now_s: float
) -> ClockCorrector:
    newest_health = {
        (device_id, message.content.boot): (message.content, message.raw.is_retained)
        for device_id, messages in reports.items()
        for message in messages
        if isinstance(message.content, Health)
    }
    event_boots = {
        (device_id, pending.content.envelope.boot)
        for (device_id, _), pending_inserts in events.items()
        for pending in pending_inserts
    }
    clocks = ClockCorrector(database, event_boots | newest_health.keys())
    # The newest health message is the least delayed, so it is evaluated before any backlog.
    for (device_id, _), (health, is_retained) in newest_health.items():
        clocks.add_health(device_id, health, now_s, is_retained=is_retained)
    for (device_id, _), pending_inserts in events.items():
        for pending in pending_inserts:
            clocks.add_event(device_id, pending.content, now_s)
    clocks.save_changes()
    return clocks


def _generate_epoch_names(events: EventsByEpoch, reports: MessagesByDevice) -> Iterator[ScopedName]:
    yield from events
    for (device_id, _), pending_inserts in events.items():
        for pending in pending_inserts:
            if isinstance(pending.content.event, Dropped):
                yield device_id, pending.content.event.of_epoch
    for device_id, messages in reports.items():
        for message in messages:
            if message.epoch:
                yield device_id, message.epoch
            if isinstance(message.content, Health):
                yield from ((device_id, earlier.epoch) for earlier in message.content.earlier_epochs)
