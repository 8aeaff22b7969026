"""The network thread: it keeps a connection to the broker, and publishes the outbox and the reports."""

import logging
import math
import random
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec
from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from transom.appliance.mqtt.connection import AckCallback, Connection, compute_packet_bytes
from transom.appliance.mqtt.packet_limit import InferredPacketLimit
from transom.appliance.mqtt.send_queue import OutgoingMessage, SendQueue
from transom.appliance.storage.frame_priority import FramePriorityGate
from transom.appliance.storage.outbox import Outbox
from transom.common.backoff import ExponentialBackoff
from transom.common.mqtt.client import MqttError
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.messages import STORED_CHANNELS, Channel, Resend, format_topic

MIN_RECONNECT_DELAY_S = 0.5
MAX_RECONNECT_DELAY_S = 30.0
STABLE_CONNECTION_S = 5.0
"""A connection that lasts this long resets the reconnect backoff."""
POLL_INTERVAL_S = 0.25
FLUSH_POLL_INTERVAL_S = 0.005
HEALTH_INTERVAL_S = 10.0
DISCONNECT_TIMEOUT_S = 2.0
NAME_CLASH_TIMEOUT_S = 3 * HEALTH_INTERVAL_S
WAKEUP_READ_BYTES = 4096

PayloadFactory = Callable[[], bytes]

log = logging.getLogger(__name__)


class Announcements(NamedTuple):
    """Retained payloads by topic, published on each connect and after any message on `trigger_topics`."""

    payloads: Mapping[str, bytes] = {}
    trigger_topics: tuple[str, ...] = ()


class BrokerTarget(NamedTuple):
    settings: MqttSettings
    announcements: Announcements = Announcements()


class _HealthSender(msgspec.Struct):
    machine: str


class MqttUplink:
    """Owns the network thread. Any thread may call the public methods.

    Attributes:
        is_connected: Whether the broker has accepted the current connection.
        last_error: The message of the last connection error, or "".
        last_ack_time_s: The `time.monotonic` of the last acknowledgement.
    """

    def __init__(
        self,
        outbox: Outbox,
        reports: Mapping[Channel, PayloadFactory],
        *,
        frame_gate: FramePriorityGate | None = None,
        is_publish_only: bool = False,
    ) -> None:
        """Start the thread. It connects after `set_target`.

        Args:
            outbox: The source of the stored messages.
            reports: The payloads of `state` and `health`. They are called on the network thread.
            frame_gate: Pauses the thread while a frame is being processed.
            is_publish_only: For a replay: no subscription, `status`, last will or retained message.
        """
        self.is_connected = False
        self.last_error = ""
        self.last_ack_time_s = time.monotonic()
        self._outbox = outbox
        self._reports = reports
        self._frame_gate = frame_gate or FramePriorityGate()
        self._is_publish_only = is_publish_only
        self._identity = outbox.current_epoch.identity
        self._stored_topics = {self._format_topic(channel) for channel in STORED_CHANNELS}
        self._target: BrokerTarget | None = None
        self._connection_error: MqttError | None = None
        self._rejection_reasons: dict[str, str] = {}
        # `message_too_large` and `old_name_unsent`, which last until the next connection.
        self._connection_problems: dict[str, str] = {}
        self._inferred_packet_limit = InferredPacketLimit()
        self._name_clash_time_s = -math.inf
        # Messages to publish before the backlog, by topic.
        self._pending_reports: dict[str, PayloadFactory] = {}
        self._connect_time_s = math.inf
        self._is_stopping = False
        self._target_changed = threading.Event()
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="mqtt uplink", daemon=True)
        self._thread.start()

    @property
    def problems(self) -> dict[str, str]:
        """The descriptions of the current problems, by alert name."""
        problems = self._connection_problems.copy()
        connection_error = self._connection_error
        if connection_error:
            problems[connection_error.alert_name] = str(connection_error)
        rejection_reasons = self._rejection_reasons.copy()
        if rejection_reasons:
            topic, reason = min(rejection_reasons.items())
            problems["topic_refused"] = f"the broker refuses {topic} ({reason}); allow it in the access list"
        if time.monotonic() - self._name_clash_time_s < NAME_CLASH_TIMEOUT_S:
            name = self._identity.name
            problems["name_clash"] = f"another board also publishes as {name}; give each its own device.id"
        return problems

    def set_target(self, target: BrokerTarget | None) -> None:
        """Reconnect to `target`, or disconnect if it is None. A healthy connection to `target` is kept."""
        if target and target == self._target and not self.problems:
            return
        self._target = target
        self._inferred_packet_limit = InferredPacketLimit()
        self._target_changed.set()
        self.wake()

    def request_report(self, channel: Channel) -> None:
        """Publish the current payload of `channel` before the backlog."""
        self._pending_reports[self._format_topic(channel)] = self._reports[channel]
        self.wake()

    def wake(self) -> None:
        """Make the network thread check for new messages."""
        with suppress(OSError):
            self._wakeup_writer.send(b"\0", socket.MSG_DONTWAIT)

    def flush(self, timeout_s: float, ack_timeout_s: float) -> bool:
        """Wait until the backlog is acknowledged, and return whether it is.

        The wait ends after `timeout_s`, after `ack_timeout_s` without an acknowledgement, or on an error.
        """
        start_time_s = time.monotonic()
        while (
            self._outbox.backlog and self._target and not (self._connection_error or self._rejection_reasons)
        ):
            ack_deadline_s = max(start_time_s, self.last_ack_time_s) + ack_timeout_s
            if time.monotonic() > min(start_time_s + timeout_s, ack_deadline_s):
                break
            time.sleep(FLUSH_POLL_INTERVAL_S)
        return not self._outbox.backlog

    def close(self) -> None:
        """Publish the final reports, disconnect and stop the thread."""
        self._is_stopping = True
        self.set_target(None)
        self._thread.join(DISCONNECT_TIMEOUT_S + POLL_INTERVAL_S if self.is_connected else POLL_INTERVAL_S)

    def _format_topic(self, channel: Channel) -> str:
        return format_topic(self._identity.site, self._identity.device, channel)

    def _run(self) -> None:
        backoff = ExponentialBackoff(MIN_RECONNECT_DELAY_S, MAX_RECONNECT_DELAY_S)
        while not self._is_stopping:
            self._target_changed.clear()
            self._connect_time_s = math.inf
            self._rejection_reasons = {}
            self._connection_problems = {}
            target = self._target
            if target is None:
                self._connection_error = None
                self._target_changed.wait(POLL_INTERVAL_S)
                continue
            try:
                self._run_connection(target)
            except MqttError as error:
                self._connection_error = error
                self.last_error = str(error)
            except Exception as error:  # Delivery must resume after any error.
                log.exception("the MQTT uplink failed")
                self._connection_error = MqttError("link_failed", f"the MQTT uplink failed: {error!r}")
            if time.monotonic() - self._connect_time_s > STABLE_CONNECTION_S:
                backoff.reset()
            # Jitter keeps the devices of a fleet from reconnecting at the same time.
            if self._target_changed.wait(backoff.next_delay_s() * random.uniform(0.5, 1)):
                backoff.reset()
        self._wakeup_reader.close()
        self._wakeup_writer.close()

    def _run_connection(self, target: BrokerTarget) -> None:
        """Connect, and publish until the target changes."""
        # The client id includes `machine`, so that a clone does not take over the original's session.
        client_id = f"transom-{self._identity.site}-{self._identity.device}-{self._identity.machine}"
        # A replay must not take over the service's session either.
        if target.settings.client_id and not self._is_publish_only:
            client_id = target.settings.client_id
        will = None if self._is_publish_only else (self._format_topic("status"), b"offline")
        connection = Connection(target.settings, client_id, will)
        is_clean_stop = False
        try:
            self.is_connected = True
            self._connection_error = None
            self._connect_time_s = time.monotonic()
            if not self._is_publish_only:
                self._subscribe(connection, target)
                self._queue_retained_messages(target)
            self._exchange_messages(connection, target)
            self._publish_final_reports(connection)
            is_clean_stop = True
        finally:
            self._inferred_packet_limit.record_disconnect(connection.largest_inflight_bytes)
            connection.close(send_disconnect=is_clean_stop)
            self.is_connected = False

    def _subscribe(self, connection: Connection, target: BrokerTarget) -> None:
        # A collector requests the messages of a former device name on that name's topic.
        for name in {self._identity.name, *(state.identity.name for state in self._outbox.epochs)}:
            connection.subscribe(format_topic(name.site, name.device, "command"))
        connection.subscribe(self._format_topic("health"))
        for topic in target.announcements.trigger_topics:
            connection.subscribe(topic)

    def _exchange_messages(self, connection: Connection, target: BrokerTarget) -> None:
        send_queue = SendQueue(self._outbox)
        next_health_time_s = time.monotonic() + HEALTH_INTERVAL_S
        while not self._target_changed.is_set():
            if time.monotonic() >= next_health_time_s and not self._is_publish_only:
                next_health_time_s = time.monotonic() + HEALTH_INTERVAL_S
                self.request_report("health")
            self._publish_pending_reports(connection)
            self._publish_stored_messages(connection, send_queue)
            connection.wait_for_io(POLL_INTERVAL_S, self._wakeup_reader)
            with suppress(BlockingIOError):
                self._wakeup_reader.recv(WAKEUP_READ_BYTES, socket.MSG_DONTWAIT)
            self._frame_gate.yield_to_frame()
            connection.process_io()
            while connection.received_messages:
                self._handle_inbound_message(connection.received_messages.pop(0), send_queue, target)

    def _queue_retained_messages(self, target: BrokerTarget) -> None:
        payloads = target.announcements.payloads
        self._pending_reports = {topic: partial(bytes, payload) for topic, payload in payloads.items()}
        self._pending_reports[self._format_topic("status")] = lambda: b"online"
        for channel in self._reports:
            self.request_report(channel)

    def _publish_final_reports(self, connection: Connection) -> None:
        self._pending_reports = {
            self._format_topic(channel): build for channel, build in self._reports.items()
        }
        if not self._is_publish_only:
            self._pending_reports[self._format_topic("status")] = lambda: b"stopped"
        deadline_s = time.monotonic() + DISCONNECT_TIMEOUT_S
        while (self._pending_reports or connection.has_inflight_messages) and time.monotonic() < deadline_s:
            self._publish_pending_reports(connection)
            connection.poll(POLL_INTERVAL_S)

    def _publish_pending_reports(self, connection: Connection) -> None:
        for topic in list(self._pending_reports):
            if connection.can_publish:
                build_payload = self._pending_reports.pop(topic)
                on_ack = partial(self._record_ack, topic)
                self._publish(connection, topic, build_payload(), on_ack, retain=not self._is_publish_only)

    def _publish_stored_messages(self, connection: Connection, send_queue: SendQueue) -> None:
        while connection.can_publish and (outgoing := send_queue.pop_message()):
            on_ack = partial(self._handle_stored_message_ack, send_queue, outgoing)
            self._publish(connection, outgoing.topic, outgoing.message.body, on_ack, retain=False)
            self._frame_gate.yield_to_frame()

    def _publish(
        self, connection: Connection, topic: str, payload: bytes, on_ack: AckCallback, *, retain: bool
    ) -> None:
        """Publish the message, or skip it if the broker would close the connection because of its size."""
        packet_bytes = compute_packet_bytes(topic, payload)
        if packet_bytes <= min(connection.max_packet_bytes, self._inferred_packet_limit.max_bytes):
            connection.publish(topic, payload, on_ack, retain=retain)
        else:
            self._connection_problems.setdefault(
                "message_too_large",
                f"a message of {packet_bytes} bytes on {topic} is too large for the broker and is not sent; "
                "raise the broker's packet size limit, then reload",
            )

    def _handle_stored_message_ack(
        self, send_queue: SendQueue, outgoing: OutgoingMessage, reason: ReasonCode
    ) -> None:
        self._frame_gate.yield_to_frame()
        if reason.is_failure:
            send_queue.handle_rejected(outgoing)
        else:
            send_queue.handle_accepted(outgoing)
        if outgoing.topic in self._stored_topics:
            self._record_ack(outgoing.topic, reason)
        elif outgoing.is_resend and reason.is_failure:
            self._connection_problems["old_name_unsent"] = (
                f"a collector requests messages on {outgoing.topic}, which the broker refuses ({reason}); "
                "the broker must accept that name until they have been sent"
            )
        elif outgoing.is_resend:
            self._connection_problems.pop("old_name_unsent", None)

    def _record_ack(self, topic: str, reason: ReasonCode) -> None:
        self.last_ack_time_s = time.monotonic()
        if reason.is_failure:
            self._rejection_reasons[topic] = str(reason)
        else:
            self._rejection_reasons.pop(topic, None)

    def _handle_inbound_message(
        self, message: MQTTMessage, send_queue: SendQueue, target: BrokerTarget
    ) -> None:
        if message.retain:
            return
        with suppress(msgspec.MsgspecError, UnicodeError, RecursionError):
            if message.topic in target.announcements.trigger_topics:
                self._queue_retained_messages(target)
            elif message.topic == self._format_topic("health"):
                if msgspec.json.decode(message.payload, type=_HealthSender).machine != self._identity.machine:
                    self._name_clash_time_s = time.monotonic()
            else:
                send_queue.request_resend(msgspec.json.decode(message.payload, type=Resend))
