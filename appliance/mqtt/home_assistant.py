"""Home Assistant MQTT discovery: one retained message that describes the device and its entities."""

import json
from typing import Any, get_args

from transom.appliance.settings.schema import Settings
from transom.common.mqtt.home_assistant_topics import format_device_key, format_discovery_topic, hash_names
from transom.common.protocol.messages import CameraState, format_topic

MAX_REMOVED_ENTITIES = 2000
PEOPLE_OPTIONS = {"unit_of_measurement": "people", "icon": "mdi:account-multiple"}
MEASUREMENT_OPTIONS = {"state_class": "measurement"}
ONLINE_TEMPLATE = "{{ 'online' if value == 'online' else 'offline' }}"
CAMERA_USABLE_TEMPLATE = "{{ 'online' if value_json.camera in ('ok', 'knocked') else 'offline' }}"

AnnouncedEntities = dict[str, dict[str, str]]
"""The platform of each announced entity, by discovery topic and then by entity key."""
EntityConfig = dict[str, Any]


def build_discovery_messages(
    settings: Settings, previous: AnnouncedEntities
) -> tuple[dict[str, bytes], AnnouncedEntities]:
    """Return the payloads by topic, and the value of `previous` for the next call.

    The payloads also remove the devices and entities in `previous` that `settings` no longer has.
    """
    payloads = dict.fromkeys(previous, b"")
    announced: AnnouncedEntities = {topic: {} for topic in previous}
    if not settings.home_assistant:
        return payloads, announced
    device = settings.device
    device_key = format_device_key(device.site, device.id)
    topic = format_discovery_topic(device.site, device.id)
    entities = _EntityBuilder(settings).build_entities()
    removed = [(key, platform) for key, platform in previous.get(topic, {}).items() if key not in entities]
    # Home Assistant removes an entity whose configuration has only `platform`.
    components = {key: {"platform": platform} for key, platform in removed[-MAX_REMOVED_ENTITIES:]}
    for key, entity in entities.items():
        components[key] = entity | {"unique_id": f"{device_key}_{key}"}
    config = {
        "device": {
            "identifiers": [device_key],
            "name": f"{device.site} {device.id}",
            "model": "Transom people counter",
        },
        "origin": {"name": "Transom"},
        "components": components,
    }
    payloads[topic] = json.dumps(config, ensure_ascii=False, separators=(",", ":")).encode()
    announced[topic] = {key: component["platform"] for key, component in components.items()}
    return payloads, announced


def _quote_for_template(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


class _EntityBuilder:
    def __init__(self, settings: Settings) -> None:
        device = settings.device
        self._settings = settings
        self._state_topic = format_topic(device.site, device.id, "state")
        self._health_topic = format_topic(device.site, device.id, "health")
        status_topic = format_topic(device.site, device.id, "status")
        self._device_availability = {"topic": status_topic, "value_template": ONLINE_TEMPLATE}
        self._camera_availability = {"topic": self._health_topic, "value_template": CAMERA_USABLE_TEMPLATE}
        self._entities: dict[str, EntityConfig] = {}

    def build_entities(self) -> dict[str, EntityConfig]:
        self._add_line_entities()
        self._add_zone_entities()
        self._add_area_entities()
        self._add_health_entities()
        return self._entities

    def _add_line_entities(self) -> None:
        total_options = PEOPLE_OPTIONS | {"state_class": "total_increasing"}
        for name, line in self._settings.lines.items():
            for direction in ("in", "out"):
                self._add_state_sensor("lines", name, direction, direction, total_options)
            if line.one_way:
                self._add_alert_sensor(name, "wrong_way")
            if line.tailgating_s:
                self._add_alert_sensor(name, "tailgating")

    def _add_zone_entities(self) -> None:
        # Without a usable image the count is unavailable, not zero.
        availability = [self._device_availability, self._camera_availability]
        availability_options = {"availability": availability, "availability_mode": "all"}
        count_options = PEOPLE_OPTIONS | MEASUREMENT_OPTIONS | availability_options
        dwell_options = {"device_class": "duration", "unit_of_measurement": "s"}
        for name, zone in self._settings.zones.items():
            self._add_state_sensor("zones", name, "count", "people", count_options)
            dwell_label = "last wait" if zone.kind == "queue" else "last stay"
            self._add_state_sensor("zones", name, "dwell_s", dwell_label, dwell_options)
            if zone.capacity:
                self._add_alert_sensor(name, "over_capacity")
            if zone.loitering_s:
                self._add_alert_sensor(name, "loitering")

    def _add_area_entities(self) -> None:
        count_options = PEOPLE_OPTIONS | MEASUREMENT_OPTIONS
        raw_options = PEOPLE_OPTIONS | {"entity_category": "diagnostic"}
        for name, area in self._settings.occupancy.items():
            self._add_state_sensor("occupancy", name, "count", "occupancy", count_options)
            self._add_state_sensor("occupancy", name, "raw", "raw occupancy", raw_options)
            self._add_alert_sensor(name, "imbalance")
            if area.capacity:
                self._add_alert_sensor(name, "over_capacity")

    def _add_health_entities(self) -> None:
        diagnostic_options = {"entity_category": "diagnostic", "state_topic": self._health_topic}
        temperature_options = {"device_class": "temperature", "unit_of_measurement": "°C"}
        sensors: list[tuple[str, str, EntityConfig]] = [
            ("camera", "Camera", {"device_class": "enum", "options": get_args(CameraState)}),
            ("fps", "Frame rate", MEASUREMENT_OPTIONS | {"unit_of_measurement": "fps"}),
            ("temperature_c", "Temperature", MEASUREMENT_OPTIONS | temperature_options),
            ("backlog", "Unsent messages", MEASUREMENT_OPTIONS),
        ]
        for field, label, options in sensors:
            self._add_entity(field, "sensor", label, f"value_json.{field}", diagnostic_options | options)
        problem_options = diagnostic_options | {
            "device_class": "problem",
            "json_attributes_topic": self._health_topic,
            "json_attributes_template": "{{ value_json.problems | tojson }}",
        }
        expression = "'ON' if value_json.problems else 'OFF'"
        self._add_entity("problem", "binary_sensor", "Problem", expression, problem_options)

    def _add_state_sensor(
        self, section: str, location_name: str, field: str, label: str, options: EntityConfig
    ) -> None:
        # A retained `state` from before a reload may lack `location_name`.
        quoted_name = _quote_for_template(location_name)
        expression = f"value_json.get('{section}', {{}}).get({quoted_name}, {{}}).get('{field}')"
        key = hash_names(section, location_name, field)
        self._add_entity(key, "sensor", f"{location_name} {label}", expression, options)

    def _add_alert_sensor(self, location_name: str, alert_name: str) -> None:
        active_alerts = f"value_json.get('alerts', {{}}).get({_quote_for_template(location_name)}, [])"
        expression = f"'ON' if '{alert_name}' in {active_alerts} else 'OFF'"
        label = f"{location_name} {alert_name.replace('_', ' ')}"
        key = hash_names(alert_name, location_name)
        self._add_entity(key, "binary_sensor", label, expression, {"device_class": "problem"})

    def _add_entity(
        self, key: str, platform: str, label: str, expression: str, options: EntityConfig
    ) -> None:
        self._entities[key] = {
            "platform": platform,
            "name": label,
            "state_topic": self._state_topic,
            "value_template": f"{{{{ {expression} }}}}",
            "availability": [self._device_availability],
            **options,
        }
