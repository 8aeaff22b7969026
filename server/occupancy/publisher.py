"""Publishes each site's occupancy on the retained topic `transom/SITE/occupancy`."""

import logging
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.messages import TOPIC_ROOT
from transom.server.db.base import Database
from transom.server.db.polling_service import PollingService
from transom.server.db.site_filter import SiteFilter
from transom.server.occupancy.reader import Occupancy, OccupancyReader

log = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.25
REPEAT_INTERVAL_S = 20
MESSAGE_EXPIRY_S = 60
"""The broker deletes the retained message after this time, so that a dead server leaves no figure behind."""
MAX_RECONNECT_DELAY_S = 10


class _Publication(NamedTuple):
    figures: Occupancy
    time_s: float


class OccupancyPublisher:
    """A background service that publishes when a figure changes, and every `REPEAT_INTERVAL_S`."""

    def __init__(self, mqtt: MqttSettings, database_target: str, site_filter: SiteFilter) -> None:
        self._address = mqtt.address
        self._site_filter = site_filter
        self._reader = OccupancyReader()
        self._service = PollingService(database_target, self._publish_changes, POLL_INTERVAL_S, write=False)
        self._publications: dict[str, _Publication] = {}
        self._has_logged_rejection = False
        self._client = create_client(mqtt, client_id="")
        self._client.reconnect_delay_set(max_delay=MAX_RECONNECT_DELAY_S)
        self._client.on_connect = self._on_connect
        self._client.on_publish = self._on_publish

    def run(self) -> None:
        self._client.connect_async(self._address.host, self._address.port)
        self._client.loop_start()
        try:
            self._service.run()
        finally:
            self._client.disconnect()
            self._client.loop_stop()

    def stop(self) -> None:
        self._service.stop()

    def _publish_changes(self, database: Database, now_s: float) -> None:
        if not self._client.is_connected():
            return
        with database.transaction():
            occupancies = self._reader.get_occupancy(database, self._site_filter, now_s)
        for occupancy in occupancies:
            figures = replace(occupancy, updated=None)
            last = self._publications.get(occupancy.site)
            if last is None or last.figures != figures or abs(now_s - last.time_s) >= REPEAT_INTERVAL_S:
                self._publications[occupancy.site] = _Publication(figures, now_s)
                self._publish_occupancy(occupancy, now_s)

    def _publish_occupancy(self, occupancy: Occupancy, now_s: float) -> None:
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.MessageExpiryInterval = MESSAGE_EXPIRY_S
        payload = msgspec.json.encode(msgspec.to_builtins(occupancy) | {"ts": round(now_s, 3)})
        topic = f"{TOPIC_ROOT}/{occupancy.site}/occupancy"
        self._client.publish(topic, payload, qos=1, retain=True, properties=properties)

    def _on_connect(self, *_: object) -> None:
        """A restarted broker may have lost its retained messages."""
        self._publications.clear()

    def _on_publish(
        self, _client: Client, _data: Any, _packet_id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure and not self._has_logged_rejection:
            self._has_logged_rejection = True
            log.warning(
                "%s rejected the occupancy (%s); add `topic write %s/+/occupancy` to its access list",
                self._address,
                reason,
                TOPIC_ROOT,
            )
