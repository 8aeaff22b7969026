"""The collector's MQTT connection. It runs on the caller's thread, with manual acknowledgement."""

import select
import ssl
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from transom.common.mqtt.client import (
    MqttError,
    classify_connack_failure,
    classify_connect_error,
    configure_credentials,
    create_no_response_error,
)
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.messages import RETAINED_CHANNELS, STORED_CHANNELS, format_topic
from transom.common.units import DAY_S, MIB
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.bulk_client import BulkClient
from transom.server.ingest.decoder import RawMessage

KEEPALIVE_S = 60
CONNACK_TIMEOUT_S = 10
SESSION_EXPIRY_S = 7 * DAY_S
RECEIVE_MAXIMUM = 50_000
"""The number of unacknowledged messages. It absorbs bursts that the broker's own queue would drop."""
MAX_BATCH_MESSAGES = 20_000
MAX_BATCH_BYTES = 16 * MIB
MAX_PACKET_BYTES = 4 * MIB
"""The broker discards a longer packet. Shorter ones that exceed the decoder's limit become dead letters."""
IDLE_TIMEOUT_S = 0.001
"""A broker can ignore `RECEIVE_MAXIMUM` and wait for acknowledgements after a few messages. A batch as long
as the longest so far may have reached that window, so it ends when the socket is idle for this long."""
MAX_FILTERS_PER_SUBSCRIBE = 8
"""The limit of AWS IoT Core."""
POLL_INTERVAL_S = 0.1
AT_LEAST_ONCE = 1


class Subscriber:
    """One connection to the broker. Its methods raise `MqttError` if it is refused or lost."""

    def __init__(self, settings: MqttSettings, client_id: str, site_filter: SiteFilter) -> None:
        self._address = settings.address
        self._client = BulkClient(client_id, MAX_PACKET_BYTES)
        configure_credentials(self._client, settings)
        self._client_id = client_id
        self._client.on_connect = self._on_connect
        self._client.on_subscribe = self._on_subscribe
        self._subscriptions = [
            (format_topic(site, "+", channel), AT_LEAST_ONCE)
            for site in site_filter.names or ("+",)
            for channel in (*STORED_CHANNELS, *RETAINED_CHANNELS)
        ]
        self._connack_reason: ReasonCode | None = None
        self._suback_reasons: list[ReasonCode] = []
        self._batch = self._client.parser.batch
        self._window_count = 1
        """The highest number of unacknowledged messages that the broker has sent."""
        self.is_window_full = False
        """Whether the last batch had that length, so that the broker may be holding back more."""

    @property
    def is_subscribed(self) -> bool:
        return len(self._suback_reasons) == len(self._subscriptions)

    def connect(self, is_cancelled: Callable[[], bool]) -> None:
        """Connect, and send the subscription. Queued messages can arrive before `is_subscribed` is true."""
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = SESSION_EXPIRY_S
        properties.ReceiveMaximum = RECEIVE_MAXIMUM
        properties.MaximumPacketSize = MAX_PACKET_BYTES
        address = self._address
        try:
            self._client.connect(
                address.host, address.port, KEEPALIVE_S, clean_start=False, properties=properties
            )
        except OSError as error:
            raise classify_connect_error(error, address) from None
        reason = self._wait_for_connack(is_cancelled)
        if str(reason) == "Unsupported protocol version":
            raise MqttError("broker_refused", f"the collector needs MQTT 5, which {address} does not support")
        if reason.is_failure:
            raise classify_connack_failure(reason, address)
        for index in range(0, len(self._subscriptions), MAX_FILTERS_PER_SUBSCRIBE):
            self._client.subscribe(self._subscriptions[index : index + MAX_FILTERS_PER_SUBSCRIBE])

    def receive_batch(self, timeout_s: float) -> list[RawMessage]:
        """Return the unacknowledged messages after `timeout_s`, or as soon as a batch is full."""
        deadline_s = time.monotonic() + timeout_s
        batch = self._batch
        while len(batch.messages) < MAX_BATCH_MESSAGES and batch.byte_count < MAX_BATCH_BYTES:
            if not self._client.socket():
                raise MqttError(
                    "broker_unreachable",
                    f"the connection to {self._address} was lost. If this repeats, check that no other "
                    f"host uses the client ID {self._client_id!r} (--client-id)",
                )
            wait_s = max(0, deadline_s - time.monotonic())
            if len(batch.packet_ids) >= self._window_count:
                wait_s = min(wait_s, IDLE_TIMEOUT_S)
            has_activity = self._poll_socket(wait_s)
            if not has_activity or time.monotonic() > deadline_s + POLL_INTERVAL_S:
                break
        self._client.loop_misc()
        for reason in self._suback_reasons:
            if reason.is_failure:
                raise MqttError("topic_refused", f"{self._address} refused the subscription ({reason})")
        self.is_window_full = len(batch.packet_ids) >= self._window_count
        self._window_count = max(self._window_count, len(batch.packet_ids))
        return batch.messages

    def acknowledge_batch(self) -> None:
        """Acknowledge the messages that `receive_batch` last returned."""
        self._client.acknowledge_packets(self._batch.packet_ids)
        self._batch.clear()

    def publish_command(self, topic: str, payload: bytes) -> None:
        """Publish at QoS 0, so that no queue builds up. The caller repeats a request that is lost."""
        self._client.publish(topic, payload)

    def close(self) -> None:
        self._client.disconnect()
        connection = self._client.socket()
        if connection:
            connection.close()

    def _wait_for_connack(self, is_cancelled: Callable[[], bool]) -> ReasonCode:
        deadline_s = time.monotonic() + CONNACK_TIMEOUT_S
        while self._connack_reason is None:
            if not self._client.socket() or time.monotonic() > deadline_s or is_cancelled():
                raise create_no_response_error(self._address)
            self._poll_socket(POLL_INTERVAL_S)
        return self._connack_reason

    def _poll_socket(self, timeout_s: float) -> bool:
        """Read what has arrived and write pending packets. Return False if the socket stayed idle."""
        has_read = self._client.read_available()
        connection = self._client.socket()
        if has_read or not connection:
            return True
        if isinstance(connection, ssl.SSLSocket) and connection.pending():
            return True
        self._client.request_quick_acks()
        write_sockets = [connection] if self._client.want_write() else []
        readable, writable, _ = select.select([connection], write_sockets, [], timeout_s)
        if writable:
            self._client.loop_write()
        return bool(readable or writable)

    def _on_connect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self._connack_reason = reason

    def _on_subscribe(
        self, _client: Client, _data: Any, _packet_id: int, reasons: list[ReasonCode], _properties: Any
    ) -> None:
        self._suback_reasons.extend(reasons)
