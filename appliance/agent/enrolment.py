"""The part of a device's settings that the agent needs. It loads without numpy or the detectors."""

import socket
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from transom.appliance.settings.device import DeviceSettings
from transom.common.config.decoder import ConfigDecoder
from transom.common.config.section import Section
from transom.common.config.tree import get_key_name
from transom.common.errors import SettingsError
from transom.common.fleet.settings import FleetSettings
from transom.common.mqtt.settings import MqttSettings


class _AgentSections(Section, frozen=True):
    device: DeviceSettings = msgspec.field(default_factory=DeviceSettings)
    mqtt: MqttSettings | None = None
    fleet: FleetSettings = FleetSettings()


class Enrolment(NamedTuple):
    site: str
    device: str
    mqtt: MqttSettings
    public_key: str
    provisioned_digest: str | None
    provisioned_serial: int

    @property
    def client_id(self) -> str:
        service_id = self.mqtt.client_id or f"transom-{self.site}/{self.device}-{socket.gethostname()}"
        return f"{service_id}-agent"


def decode_enrolment(document: yaml.Node, config_path: Path) -> Enrolment | None:
    """Return None without `fleet.public_key`. Raises `SettingsError` if an agent's section is invalid."""
    if isinstance(document, yaml.MappingNode):
        names = _AgentSections.__struct_fields__
        entries = [entry for entry in document.value if get_key_name(entry[0], ()) in names]
        document = yaml.MappingNode(document.tag, entries)
    sections = ConfigDecoder(config_path).decode(document, _AgentSections)
    if sections.fleet.public_key is None:
        return None
    if sections.mqtt is None:
        raise SettingsError(f"{config_path}: mqtt: is missing; a device with fleet.public_key needs a broker")
    return Enrolment(
        site=sections.device.site,
        device=sections.device.id,
        mqtt=sections.mqtt,
        public_key=sections.fleet.public_key,
        provisioned_digest=sections.fleet.provisioned_digest,
        provisioned_serial=sections.fleet.provisioned_serial,
    )
