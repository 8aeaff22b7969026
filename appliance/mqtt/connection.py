"""One connection to the broker, used by a single thread.

Each connection has its own paho client, so that messages queued in paho cannot be sent out of order later.
"""

import math
import select
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt.client import Client, DisconnectFlags, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from transom.common.mqtt.client import (
    MqttError,
    classify_connack_failure,
    classify_connect_error,
    create_client,
    create_no_response_error,
)
from transom.common.mqtt.settings import MqttSettings

KEEPALIVE_S = 15
CONNACK_TIMEOUT_S = 10.0
MAX_INFLIGHT_MESSAGES = 64
DEFAULT_INFLIGHT_MESSAGES = 20
"""The limit for a broker that states no Receive Maximum."""
MAX_INBOUND_PAYLOAD_BYTES = 256 * 1024
"""Holds the largest `health`. Longer messages are ignored."""
MAX_INBOUND_PACKET_BYTES = 2 * MAX_INBOUND_PAYLOAD_BYTES
PUBLISH_OVERHEAD_BYTES = 10
"""The fixed header (up to 5), topic length (2), packet identifier (2) and property length (1)."""

AckCallback = Callable[[ReasonCode], None]


class _InflightMessage(NamedTuple):
    packet_bytes: int
    on_ack: AckCallback


def compute_packet_bytes(topic: str, payload: bytes) -> int:
    """Return an upper bound on the size of the PUBLISH packet."""
    return PUBLISH_OVERHEAD_BYTES + len(topic.encode()) + len(payload)


class Connection:
    """The constructor, and the methods that use the network, raise `MqttError` if the connection fails.

    Attributes:
        received_messages: Inbound messages, which the caller removes.
        max_packet_bytes: The limit that the broker stated in its CONNACK, or infinity.
    """

    def __init__(self, settings: MqttSettings, client_id: str, will: tuple[str, bytes] | None) -> None:
        """Connect and wait for the CONNACK. `will` is the topic and payload of the retained last will."""
        self.received_messages: list[MQTTMessage] = []
        self.max_packet_bytes = math.inf
        self._address = settings.address
        self._inflight_limit = DEFAULT_INFLIGHT_MESSAGES
        self._inflight_messages: dict[int, _InflightMessage] = {}
        self._publish_interval_s = 1 / (settings.max_messages_per_s or math.inf)
        self._next_publish_time_s: float | None = None
        self._pending_subscription_count = 0
        self._disconnect_reason: ReasonCode | None = None
        self._connack_reason: ReasonCode | None = None
        self._client = create_client(settings, client_id, max_inbound_bytes=MAX_INBOUND_PACKET_BYTES)
        self._client.max_inflight_messages = MAX_INFLIGHT_MESSAGES
        self._client.on_connect = self._on_connect
        self._client.on_disconnect = self._on_disconnect
        self._client.on_publish = self._on_publish
        self._client.on_subscribe = self._on_subscribe
        self._client.on_message = self._on_message
        if will:
            self._client.will_set(*will, qos=1, retain=True)
        try:
            self._connect(settings)
        except BaseException:
            self.close(send_disconnect=False)
            raise

    @property
    def can_publish(self) -> bool:
        return len(self._inflight_messages) < self._inflight_limit and self._next_publish_time_s is None

    @property
    def has_inflight_messages(self) -> bool:
        return bool(self._inflight_messages)

    @property
    def largest_inflight_bytes(self) -> int:
        return max((message.packet_bytes for message in self._inflight_messages.values()), default=0)

    def subscribe(self, topic: str) -> None:
        self._client.subscribe(topic, qos=1)
        self._pending_subscription_count += 1

    def wait_until_subscribed(self) -> None:
        """Block until the broker has answered every `subscribe`."""
        deadline_s = time.monotonic() + CONNACK_TIMEOUT_S
        while self._pending_subscription_count:
            if time.monotonic() > deadline_s:
                raise create_no_response_error(self._address)
            self.poll(CONNACK_TIMEOUT_S)

    def publish(self, topic: str, payload: bytes, on_ack: AckCallback, *, retain: bool = False) -> None:
        """Publish at QoS 1. `process_io` calls `on_ack` with the reason code of the PUBACK."""
        self._require_socket()
        message_id = self._client.publish(topic, payload, qos=1, retain=retain).mid
        self._inflight_messages[message_id] = _InflightMessage(compute_packet_bytes(topic, payload), on_ack)
        if self._publish_interval_s:
            self._next_publish_time_s = time.monotonic() + self._publish_interval_s

    def poll(self, timeout_s: float) -> None:
        self.wait_for_io(timeout_s)
        self.process_io()

    def wait_for_io(self, timeout_s: float, *wakeup_sockets: socket.socket) -> None:
        """Block until the connection is ready, the rate limit ends, or a wakeup socket is readable."""
        broker_socket = self._require_socket()
        if isinstance(broker_socket, ssl.SSLSocket) and broker_socket.pending():
            return
        if self._next_publish_time_s is not None:
            timeout_s = min(timeout_s, max(self._next_publish_time_s - time.monotonic(), 0))
        write_sockets = [broker_socket] if self._client.want_write() else []
        select.select([broker_socket, *wakeup_sockets], write_sockets, [], timeout_s)

    def process_io(self) -> None:
        """Read, write and run callbacks, without blocking."""
        if self._next_publish_time_s is not None and time.monotonic() >= self._next_publish_time_s:
            self._next_publish_time_s = None
        self._client.loop_read()
        self._client.loop_write()
        self._client.loop_misc()
        self._require_socket()

    def close(self, *, send_disconnect: bool) -> None:
        """Close the socket. Without `send_disconnect`, the broker publishes the last will."""
        if send_disconnect:
            self._client.disconnect()
        broker_socket = self._client.socket()
        if broker_socket:
            broker_socket.close()
        # The callbacks form a reference cycle, which would keep paho's queue until a full garbage collection.
        self._client.on_connect = None
        self._client.on_disconnect = None
        self._client.on_publish = None
        self._client.on_subscribe = None
        self._client.on_message = None

    def _connect(self, settings: MqttSettings) -> None:
        properties = None
        if settings.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_INBOUND_PACKET_BYTES
        try:
            self._client.connect(self._address.host, self._address.port, KEEPALIVE_S, properties=properties)
        except OSError as error:
            raise classify_connect_error(error, self._address) from None
        deadline_s = time.monotonic() + CONNACK_TIMEOUT_S
        while self._connack_reason is None and time.monotonic() < deadline_s:
            self.poll(CONNACK_TIMEOUT_S)
        self._require_socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._connack_reason is None:
            raise create_no_response_error(self._address)

    def _require_socket(self) -> socket.socket:
        broker_socket = self._client.socket()
        if isinstance(broker_socket, socket.socket):
            return broker_socket
        if self._connack_reason is None:
            raise create_no_response_error(self._address)
        if self._connack_reason.is_failure:
            raise classify_connack_failure(self._connack_reason, self._address)
        cause = f"; the broker closed it ({self._disconnect_reason})" if self._disconnect_reason else ""
        raise MqttError(
            "broker_unreachable", f"the connection to the broker at {self._address} was lost{cause}"
        )

    def _on_connect(
        self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, properties: Properties | None
    ) -> None:
        self._connack_reason = reason
        self.max_packet_bytes = getattr(properties, "MaximumPacketSize", math.inf)
        receive_maximum = getattr(properties, "ReceiveMaximum", DEFAULT_INFLIGHT_MESSAGES)
        self._inflight_limit = min(receive_maximum, MAX_INFLIGHT_MESSAGES)

    def _on_disconnect(
        self, _client: Client, _userdata: Any, flags: DisconnectFlags, reason: ReasonCode, _properties: Any
    ) -> None:
        # paho 2.1 reports success for a DISCONNECT that has a reason code and no properties.
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._disconnect_reason = reason

    def _on_publish(
        self, _client: Client, _userdata: Any, message_id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        self._inflight_messages.pop(message_id).on_ack(reason)

    def _on_subscribe(self, *_: Any) -> None:
        self._pending_subscription_count -= 1

    def _on_message(self, _client: Client, _userdata: Any, message: MQTTMessage) -> None:
        if len(message.payload) <= MAX_INBOUND_PAYLOAD_BYTES:
            self.received_messages.append(message)
