"""The frame thread's interface to the outbox and the broker."""

import itertools
import logging
import math
from collections.abc import Iterable

import msgspec

from transom.appliance.analytics.counts_only import select_sendable_events
from transom.appliance.mqtt import payloads
from transom.appliance.mqtt.uplink import MqttUplink
from transom.appliance.service.health import DeliveryStatus, FrameStatus, HealthMonitor
from transom.appliance.settings.schema import Settings
from transom.appliance.storage.disk_reserve import RESERVE_FILE_NAME, DiskReserve
from transom.appliance.storage.epoch_state import ClockState
from transom.appliance.storage.frame_priority import FramePriorityGate
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.writer import CountingSnapshot, OutboxWriter
from transom.common.protocol.events import Event
from transom.common.protocol.messages import TRACK_DETAIL_TYPES, ClockReading, Health, get_event_type
from transom.hal.clock import Clock
from transom.hal.memory import read_memory_usage

CHECKPOINT_INTERVAL_S = 20.0
"""Without events, a power failure makes up to this much observed time count as unobserved."""
MAX_TRACK_DETAIL_DELAY_S = 2.0
"""Track detail waits this long to share a commit, which limits disk wear. Other events do not wait."""
MAX_BUFFERED_EVENTS = 1000
CLOCK_SYNC_TIMEOUT_S = 600.0
FINAL_COMMIT_TIMEOUT_S = 10.0
FINAL_ACK_TIMEOUT_S = 3.0

log = logging.getLogger(__name__)


class EventDispatcher:
    """Buffers events for the writer thread, and builds the reports that the network thread publishes.

    Only `close` waits for the disk or the network. Any thread may call `get_state` and `get_health`.

    Attributes:
        settings: The settings in use.
        clock_state: Attached to each event that is added.
        frame_status: The frame thread's latest snapshot. That thread replaces these three attributes.
        data_loss: After `close`, a description of the messages that were neither saved nor sent, or None.
    """

    def __init__(
        self,
        settings: Settings,
        outbox: Outbox,
        clock_state: ClockState,
        clock: Clock,
        frame_gate: FramePriorityGate,
    ) -> None:
        """Start the writer and network threads."""
        self.settings = settings
        self.clock_state = clock_state
        self.frame_status = FrameStatus()
        self.data_loss: str | None = None
        self.outbox = outbox
        self._clock = clock
        self._health_monitor = HealthMonitor()
        self._buffered_events: list[tuple[Event, ClockState]] = []
        self._next_commit_t = -math.inf
        health_indices = itertools.count()
        self.uplink = MqttUplink(
            outbox,
            {
                "state": lambda: msgspec.json.encode(self.get_state()),
                "health": lambda: msgspec.json.encode(self.get_health(next(health_indices))),
            },
            frame_gate=frame_gate,
        )
        disk_reserve = DiskReserve(settings.state_dir / RESERVE_FILE_NAME)
        self.writer = OutboxWriter(outbox, clock_state, clock, self._notify_uplink, frame_gate, disk_reserve)

    def add_events(self, t: float, events: Iterable[Event]) -> None:
        """Buffer `events`, which were emitted at time `t`, for the next commit."""
        for event in select_sendable_events(events, self.settings.privacy):
            self._buffered_events.append((event, self.clock_state))
            is_track_detail = get_event_type(event) in TRACK_DETAIL_TYPES
            if is_track_detail and len(self._buffered_events) < MAX_BUFFERED_EVENTS:
                self._next_commit_t = min(self._next_commit_t, t + MAX_TRACK_DETAIL_DELAY_S)
            else:
                self._next_commit_t = -math.inf

    def add_alias_reading(self, reading: ClockReading, boot_id: str) -> None:
        """Buffer `reading` under `boot_id`, which has the same time origin as the current `boot`."""
        self._buffered_events.append((reading, msgspec.structs.replace(self.clock_state, boot=boot_id)))

    def is_commit_due(self, t: float) -> bool:
        return t >= self._next_commit_t

    def flush_events(self, t: float, snapshot: CountingSnapshot) -> None:
        """Pass the buffered events to the writer thread, with the `snapshot` of the state after them."""
        self.writer.enqueue(self._buffered_events, snapshot)
        self._buffered_events = []
        self._next_commit_t = t + CHECKPOINT_INTERVAL_S

    def get_state(self) -> dict[str, object]:
        """Return the `state` payload as of the last commit."""
        state = payloads.build_state(self.outbox, self.clock_state, self._clock.now(), self.settings)
        return payloads.merge_state_payload(state, self.writer.analytics_status)

    def get_health(self, report_index: int = 0) -> Health:
        """Return the `health` payload. `report_index` selects the page of the epoch lists."""
        epochs = self.outbox.epochs
        current_epoch = self.outbox.current_epoch
        delivery_status = DeliveryStatus(
            machine_id=current_epoch.identity.machine,
            is_outbox_in_memory=self.outbox.disk_error is not None,
            outbox_bytes=self.outbox.used_bytes,
            backlog=self.outbox.backlog,
            dropped_event_count=self.writer.dropped_event_count,
            is_connected=self.uplink.is_connected,
            last_connection_error=self.uplink.last_error,
            earlier_epochs=payloads.list_earlier_epochs(epochs, current_epoch, report_index),
            other_epochs=payloads.list_other_epochs(epochs, current_epoch, report_index),
        )
        report = payloads.build_report(current_epoch, self.clock_state, self._clock.now())
        return self._health_monitor.build_health(report, self.frame_status, delivery_status)

    def find_problems(self) -> dict[str, str]:
        """Return the problems of the uplink, the outbox, the clock and memory, by alert name."""
        problems = self.uplink.problems | self._find_storage_problems()
        if not self.clock_state.synced and self._health_monitor.uptime_s > CLOCK_SYNC_TIMEOUT_S:
            problems["clock_unset"] = (
                "the clock is not synchronized, so times may be wrong; allow access to NTP"
            )
        budget_mb = self.settings.budget.memory_mb
        if read_memory_usage().rss_mb > budget_mb:
            problems["memory_over_budget"] = f"the service uses more than budget.memory_mb ({budget_mb} MiB)"
        return problems

    def close(self, send_timeout_s: float) -> None:
        """Commit the queued events, send the backlog for up to `send_timeout_s`, and set `data_loss`."""
        is_committed = self.writer.close(FINAL_COMMIT_TIMEOUT_S)
        is_sent = self.uplink.flush(send_timeout_s, FINAL_ACK_TIMEOUT_S)
        self.uplink.close()
        if not is_committed:
            lost_count = self.writer.uncommitted_event_count + self.outbox.count_unsent_in_memory()
            self.data_loss = f"the disk does not respond; {lost_count} events are lost"
            return
        lost_count = self.outbox.count_unsent_in_memory()
        if lost_count:
            self.data_loss = (
                f"{lost_count} messages are lost: no broker has received them, and {self.outbox.disk_error}"
            )
        elif not is_sent and self.settings.mqtt:
            log.warning("%d messages are not sent; they stay in the outbox", self.outbox.backlog)
        self.outbox.close()

    def _find_storage_problems(self) -> dict[str, str]:
        problems = {}
        disk_error = self.outbox.disk_error
        if disk_error:
            problems["card_unwritable"] = f"{disk_error}; messages are kept in memory until it is writable"
        if self.outbox.corruption_notice:
            problems["store_damaged"] = self.outbox.corruption_notice
        for name, unsent_count in self.outbox.count_unsent().items():
            if unsent_count and name != self.outbox.current_epoch.identity.name:
                problems["old_name_unsent"] = (
                    f"{unsent_count} messages are still to be sent as {name}; "
                    "the broker must accept that name until they have been sent"
                )
        if self.writer.is_stalled:
            problems["card_stalled"] = "the disk does not respond, so events wait in memory; replace it"
        return problems

    def _notify_uplink(self, has_state_changed: bool) -> None:
        if has_state_changed:
            self.uplink.request_report("state")
        else:
            self.uplink.wake()
