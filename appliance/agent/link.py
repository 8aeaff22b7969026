"""The agent's own connection to the broker. paho's thread keeps it alive during a long installation."""

import logging
import queue
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from transom.appliance.agent.enrolment import Enrolment
from transom.common.fleet.messages import MAX_PAYLOAD_BYTES, FleetChannel, format_fleet_topic
from transom.common.mqtt.client import create_client
from transom.common.units import MIB

KEEPALIVE_S = 30
MAX_RECONNECT_DELAY_S = 30
MAX_PACKET_BYTES = 4 * MIB
"""Above the documented broker's limit, so that an oversized command arrives and can be reported."""
MAX_QUEUED_MESSAGES = 16
FINAL_PUBLISH_TIMEOUT_S = 2

log = logging.getLogger(__name__)


class AgentLink:
    """Connects for the duration of a `with` block, and reconnects by itself.

    Attributes:
        payloads: The messages on `desired`. A full queue drops new ones, and the server repeats its own.
    """

    def __init__(self, enrolment: Enrolment) -> None:
        self.payloads: queue.Queue[bytes] = queue.Queue(MAX_QUEUED_MESSAGES)
        self._enrolment = enrolment
        self._report: bytes | None = None
        self._client = create_client(enrolment.mqtt, enrolment.client_id, max_inbound_bytes=MAX_PACKET_BYTES)
        self._client.reconnect_delay_set(max_delay=MAX_RECONNECT_DELAY_S)
        self._client.will_set(self._format_topic("agent"), b"offline", qos=1, retain=True)
        self._client.on_connect = self._on_connect
        self._client.on_message = self._on_message

    def __enter__(self) -> "AgentLink":
        properties = None
        if self._enrolment.mqtt.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.MaximumPacketSize = MAX_PACKET_BYTES
        address = self._enrolment.mqtt.address
        self._client.connect_async(address.host, address.port, KEEPALIVE_S, properties=properties)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        message = self._client.publish(self._format_topic("agent"), b"offline", qos=1, retain=True)
        if not message.rc:
            message.wait_for_publish(FINAL_PUBLISH_TIMEOUT_S)
        self._client.disconnect()
        self._client.loop_stop()

    def set_report(self, report: bytes) -> None:
        """Publish `report` if it has changed, and again after each reconnection."""
        if report != self._report:
            self._report = report
            if self._client.is_connected():
                self._client.publish(self._format_topic("reported"), report, qos=1, retain=True)

    def _format_topic(self, channel: FleetChannel) -> str:
        return format_fleet_topic(self._enrolment.site, self._enrolment.device, channel)

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            log.warning("%s refused the connection (%s)", self._enrolment.mqtt.address, reason)
            return
        client.subscribe(self._format_topic("desired"), qos=1)
        if self._report:
            client.publish(self._format_topic("reported"), self._report, qos=1, retain=True)
        client.publish(self._format_topic("agent"), b"online", qos=1, retain=True)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # An empty payload deletes the retained message.
        if message.payload and not self.payloads.full():
            self.payloads.put(bytes(message.payload[: MAX_PAYLOAD_BYTES + 1]))
