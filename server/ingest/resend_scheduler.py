"""Decides when to ask a device to resend missing messages."""

from collections.abc import Iterator
from typing import NamedTuple

from transom.common.backoff import ExponentialBackoff
from transom.common.protocol.messages import MAX_RANGES, Resend, format_topic
from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.probes import EpochName, Probe, get_probes
from transom.server.ingest.sequence_tracker import SeqRange

INITIAL_DELAY_S = 1.0
"""A message that is still in transit has this long to arrive before it is requested."""
MAX_DELAY_S = 60.0


class ResendRequest(NamedTuple):
    topic: str
    command: Resend


class _IncompleteEpoch(NamedTuple):
    id: int
    device_id: int
    site: str
    device: str
    name: str
    missing: int
    last_seq: int
    announced_seq: int
    first_available_seq: int


class _RetryTimer:
    """The time of the next request, in monotonic seconds."""

    def __init__(self, now_s: float) -> None:
        self._backoff = ExponentialBackoff(INITIAL_DELAY_S, MAX_DELAY_S)
        self._due_s = now_s + self._backoff.next_delay_s()

    def consume_if_due(self, now_s: float) -> bool:
        """Return whether a request is due. If so, schedule its retry."""
        if now_s < self._due_s:
            return False
        self._due_s = now_s + self._backoff.next_delay_s()
        return True

    def reset_backoff(self, now_s: float) -> None:
        """Make the next request within `INITIAL_DELAY_S`."""
        self._backoff.reset()
        self._due_s = min(self._due_s, now_s + self._backoff.next_delay_s())


class _ResendState:
    """The progress of one incomplete epoch."""

    def __init__(self, epoch: _IncompleteEpoch, now_s: float) -> None:
        self.epoch = epoch
        self.timer = _RetryTimer(now_s)
        self.last_advance_s = now_s
        """When `last_seq` last increased."""

    def update_progress(self, epoch: _IncompleteEpoch, now_s: float) -> None:
        has_advanced = epoch.last_seq > self.epoch.last_seq
        is_arriving = epoch.missing < self.epoch.missing or (has_advanced and not epoch.missing)
        if is_arriving:
            self.timer = _RetryTimer(now_s)
        elif epoch.missing > self.epoch.missing:
            self.timer.reset_backoff(now_s)
        if has_advanced:
            self.last_advance_s = now_s
        self.epoch = epoch


class ResendScheduler:
    """Holds only timers. The gaps are in the database, so they survive a restart."""

    def __init__(self, site_filter: SiteFilter) -> None:
        self._site_filter = site_filter
        self._states: dict[int, _ResendState] = {}
        self._probe_timers: dict[Probe, _RetryTimer] = {}

    def reset_backoff(self, device_ids: set[int], now_s: float) -> None:
        """Request again soon from devices that have reconnected, because they missed earlier requests."""
        for state in self._states.values():
            if state.epoch.device_id in device_ids:
                state.timer.reset_backoff(now_s)

    def get_due_requests(self, database: Database, now_s: float) -> Iterator[ResendRequest]:
        """Yield the requests to publish at the monotonic time `now_s`, and schedule their retries."""
        yield from self._get_gap_requests(database, now_s)
        yield from self._get_probe_requests(database, now_s)

    def _get_probe_requests(self, database: Database, now_s: float) -> Iterator[ResendRequest]:
        probes = get_probes(database, self._site_filter)
        self._probe_timers = {probe: self._probe_timers.get(probe) or _RetryTimer(now_s) for probe in probes}
        for probe, timer in self._probe_timers.items():
            if timer.consume_if_due(now_s):
                yield _build_request(probe.epoch_name, [(probe.first_seq, probe.last_seq)])

    def _get_gap_requests(self, database: Database, now_s: float) -> Iterator[ResendRequest]:
        epochs = self._get_incomplete_epochs(database)
        self._states = {
            epoch.id: self._states.get(epoch.id) or _ResendState(epoch, now_s) for epoch in epochs
        }
        for epoch in epochs:
            state = self._states[epoch.id]
            state.update_progress(epoch, now_s)
            if not state.timer.consume_if_due(now_s):
                continue
            ranges = _get_newest_gaps(database, epoch)
            if epoch.announced_seq > epoch.last_seq and now_s - state.last_advance_s >= INITIAL_DELAY_S:
                ranges.append((epoch.last_seq + 1, epoch.announced_seq))
            if ranges:
                # The message before a gap is requested too. If it differs, the device has reused numbers.
                ranges = [(max(1, first - 1), last) for first, last in ranges]
                yield _build_request(EpochName(epoch.site, epoch.device, epoch.name), ranges)

    def _get_incomplete_epochs(self, database: Database) -> list[_IncompleteEpoch]:
        sql = f"""SELECT e.id, e.device_id, site, device, name, missing, last_seq, announced_seq,
            first_on_hand FROM epochs e JOIN fleet f ON f.device_id = e.device_id
            WHERE (missing > 0 OR announced_seq > last_seq)
            AND e.id NOT IN (SELECT epoch_id FROM foreign_epochs)
            AND {self._site_filter.format_condition()}"""
        return database.fetch_rows(_IncompleteEpoch, sql, *self._site_filter.names)


def _build_request(name: EpochName, ranges: list[SeqRange]) -> ResendRequest:
    return ResendRequest(format_topic(name.site, name.device, "command"), Resend(name.epoch, sorted(ranges)))


def _get_newest_gaps(database: Database, epoch: _IncompleteEpoch) -> list[SeqRange]:
    """The newest gaps have priority, because a lost `dropped` event comes after the gaps that it explains."""
    sql = """SELECT first_seq, last_seq FROM gaps WHERE epoch_id = ? AND last_seq >= ?
        ORDER BY last_seq DESC LIMIT ?"""
    return database.fetch_all(sql, epoch.id, epoch.first_available_seq, MAX_RANGES - 1)
