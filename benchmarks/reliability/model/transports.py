"""The device's `Connection` and the collector's `Subscriber`, implemented on the in-memory broker."""

import math
import select
import socket
from collections.abc import Callable
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from transom.appliance.mqtt.connection import DEFAULT_INFLIGHT_MESSAGES, AckCallback
from transom.benchmarks.reliability.model.broker import Broker, BrokerMessage
from transom.benchmarks.reliability.model.event_loop import EventLoop
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.messages import RETAINED_CHANNELS, STORED_CHANNELS, format_topic
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.decoder import RawMessage

PUBACK_SUCCESS = ReasonCode(PacketTypes.PUBACK)


class _Publication(NamedTuple):
    message: BrokerMessage
    on_ack: AckCallback


class DeviceConnection:
    """A message reaches the broker in one call of `process_io`, and is acknowledged in the next.

    A fault can therefore occur before a message arrives, and between its arrival and its acknowledgement.
    """

    max_packet_bytes = math.inf
    largest_inflight_bytes = 0

    def __init__(
        self, loop: EventLoop, broker: Broker, settings: MqttSettings, client_id: str, will: tuple[str, bytes]
    ) -> None:
        self.received_messages: list[MQTTMessage] = []
        self._loop = loop
        self._connection = broker.connect(
            client_id, BrokerMessage(*will, is_retained=True), is_persistent=False
        )
        self._unsent: list[_Publication] = []
        self._unacknowledged: list[_Publication] = []

    @property
    def can_publish(self) -> bool:
        return len(self._unsent) + len(self._unacknowledged) < DEFAULT_INFLIGHT_MESSAGES

    @property
    def has_inflight_messages(self) -> bool:
        return bool(self._unsent or self._unacknowledged)

    def subscribe(self, topic: str) -> None:
        self._connection.subscribe(topic)

    def publish(self, topic: str, payload: bytes, on_ack: AckCallback, *, retain: bool = False) -> None:
        self._connection.require_open()
        self._unsent.append(_Publication(BrokerMessage(topic, payload, retain), on_ack))

    def poll(self, timeout_s: float) -> None:
        self.wait_for_io(timeout_s)
        self.process_io()

    def wait_for_io(self, timeout_s: float, *wakeup_sockets: socket.socket) -> None:
        def is_ready() -> bool:
            has_input = self._connection.session.unacknowledged_messages or not self._connection.is_open
            return bool(
                has_input or self.has_inflight_messages or select.select(wakeup_sockets, [], [], 0)[0]
            )

        self._loop.block_until(is_ready, timeout_s)

    def process_io(self) -> None:
        self._connection.require_open()
        for publication in self._unacknowledged:
            publication.on_ack(PUBACK_SUCCESS)
        for publication in self._unsent:
            self._connection.publish(publication.message)
        self._unacknowledged = self._unsent
        self._unsent = []
        inbound_messages = self._connection.session.unacknowledged_messages
        while inbound_messages:
            self.received_messages.append(_convert_to_paho(inbound_messages.popleft()))

    def close(self, *, send_disconnect: bool) -> None:
        self._connection.close(send_will=not send_disconnect)


class CollectorSubscriber:
    """A persistent session. A fault can occur between storing a batch and acknowledging it."""

    is_subscribed = True
    is_window_full = False

    def __init__(
        self, loop: EventLoop, broker: Broker, settings: MqttSettings, client_id: str, site_filter: SiteFilter
    ) -> None:
        self._loop = loop
        self._connection = broker.connect(client_id, None, is_persistent=True)
        self._messages = self._connection.session.unacknowledged_messages
        self._batch_size = 0

    def connect(self, is_cancelled: Callable[[], bool]) -> None:
        for channel in (*STORED_CHANNELS, *RETAINED_CHANNELS):
            self._connection.subscribe(format_topic("+", "+", channel))

    def receive_batch(self, timeout_s: float) -> list[RawMessage]:
        self._loop.block_until(lambda: False, timeout_s)
        self._connection.require_open()
        self._batch_size = len(self._messages)
        return [RawMessage(*message) for message in self._messages]

    def acknowledge_batch(self) -> None:
        self._loop.block_until(lambda: True)
        if self._connection.is_open:
            for _ in range(self._batch_size):
                self._messages.popleft()

    def publish_command(self, topic: str, payload: bytes) -> None:
        if self._connection.is_open:
            self._connection.publish(BrokerMessage(topic, payload))

    def close(self) -> None:
        self._connection.close(send_will=False)


def _convert_to_paho(message: BrokerMessage) -> MQTTMessage:
    paho_message = MQTTMessage(topic=message.topic.encode())
    paho_message.payload = message.payload
    paho_message.retain = message.is_retained
    return paho_message
