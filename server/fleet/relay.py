"""Publishes the stored desired states to the devices' agents, and stores their reports."""

import logging
import re
from typing import Any, NamedTuple

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from transom.common.config.section import NAME_PATTERN
from transom.common.fleet.messages import MAX_PAYLOAD_BYTES, DeviceReport, FleetChannel, format_fleet_topic
from transom.common.mqtt.client import DEFAULT_MAX_INBOUND_BYTES, create_client
from transom.common.mqtt.settings import MqttSettings
from transom.server.db.base import Database
from transom.server.db.polling_service import PollingService
from transom.server.db.queries import fleet_states
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter

POLL_INTERVAL_S = 0.25
REPEAT_INTERVAL_S = 60
"""A state is repeated until the device reports its serial, in case the retained message was overwritten."""
MAX_RECONNECT_DELAY_S = 10
INBOUND_CHANNELS: tuple[FleetChannel, ...] = ("reported", "agent")

log = logging.getLogger(__name__)


class _Publication(NamedTuple):
    serial: int
    time_s: float


class FleetRelay:
    """A background service. It has no key, so it can withhold a state but cannot make one."""

    def __init__(self, mqtt: MqttSettings, database_target: str, site_filter: SiteFilter) -> None:
        self._address = mqtt.address
        self._site_filter = site_filter
        self._service = PollingService(database_target, self._exchange_messages, POLL_INTERVAL_S, write=True)
        self._payloads_by_topic: dict[str, bytes] = {}
        self._publications: dict[str, _Publication] = {}
        self._client = create_client(mqtt, client_id="")
        self._client.reconnect_delay_set(max_delay=MAX_RECONNECT_DELAY_S)
        self._client.on_connect = self._on_connect
        self._client.on_message = self._on_message
        self._client.on_publish = self._on_publish

    def run(self) -> None:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.MaximumPacketSize = DEFAULT_MAX_INBOUND_BYTES
        self._client.connect_async(self._address.host, self._address.port, properties=properties)
        self._client.loop_start()
        try:
            self._service.run()
        finally:
            self._client.disconnect()
            self._client.loop_stop()

    def stop(self) -> None:
        self._service.stop()

    def _exchange_messages(self, database: Database, now_s: float) -> None:
        self._store_received_messages(database)
        if self._client.is_connected():
            self._publish_undelivered_states(database, now_s)

    def _store_received_messages(self, database: Database) -> None:
        payloads = {topic: self._payloads_by_topic.pop(topic) for topic in list(self._payloads_by_topic)}
        if not payloads:
            return
        try:
            with write_transaction(database):
                for topic, payload in payloads.items():
                    _store_message(database, topic, payload)
        except BaseException:
            for topic, payload in payloads.items():
                self._payloads_by_topic.setdefault(topic, payload)
            raise

    def _publish_undelivered_states(self, database: Database, now_s: float) -> None:
        with database.transaction():
            states = fleet_states.get_undelivered_states(database, self._site_filter)
        for state in states:
            topic = format_fleet_topic(state.site, state.device, "desired")
            last = self._publications.get(topic)
            if last is None or last.serial != state.serial or abs(now_s - last.time_s) >= REPEAT_INTERVAL_S:
                self._publications[topic] = _Publication(state.serial, now_s)
                self._client.publish(topic, state.payload, qos=1, retain=True)

    def _on_connect(self, client: Client, *_: object) -> None:
        """A restarted broker may have lost its retained messages."""
        self._publications.clear()
        for site in self._site_filter.names or ("+",):
            client.subscribe([(format_fleet_topic(site, "+", channel), 1) for channel in INBOUND_CHANNELS])

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if 0 < len(message.payload) <= MAX_PAYLOAD_BYTES:
            self._payloads_by_topic[message.topic] = bytes(message.payload)

    def _on_publish(
        self, _client: Client, _data: Any, _packet_id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            topic = format_fleet_topic("+", "+", "desired")
            log.warning("%s rejected a state (%s); allow `topic write %s`", self._address, reason, topic)


def _store_message(database: Database, topic: str, payload: bytes) -> None:
    _, site, device, channel = topic.split("/")
    if not (re.match(NAME_PATTERN, site) and re.match(NAME_PATTERN, device)):
        return
    if channel == "agent":
        fleet_states.save_agent_status(database, site, device, is_online=payload == b"online")
        return
    try:
        report = msgspec.json.decode(payload, type=DeviceReport)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        log.warning("ignored the report on %r: %s", topic, error)
        return
    fleet_states.save_report(database, site, device, report)
