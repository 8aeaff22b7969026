"""The fleet file: the server, the stages of a rollout, and each device's settings in three layers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import yaml
from msgspec import Meta

from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.common.config.decoder import ConfigDecoder
from transom.common.config.merging import merge_nodes
from transom.common.config.scalars import format_suggestion, normalize_key
from transom.common.config.section import NAME_HINT, NAME_PATTERN, ConfigValidationError, Section
from transom.common.config.tree import MAPPING_TAG, Tree, convert_to_tree, format_tree
from transom.common.config.yaml_loader import is_blank, parse_document, read_document
from transom.common.errors import SettingsError
from transom.common.fleet.managed_settings import CAMERA_URL_KEY, LOCAL_KEYS, get_value
from transom.common.fleet.messages import Duration
from transom.common.mqtt.access_list import format_device_username
from transom.tools.fleet.stages import DEFAULT_STAGES, parse_stage

LAYER_KEYS = ("defaults", "groups", "devices")
GROUP_KEYS = ("groups", "group")


class ServerSettings(Section, frozen=True):
    url: Annotated[
        str, Meta(pattern=r"^(?i:https?)://[^\s/@]+(/\S*)?\Z", extra={"hint": "write https://HOST:PORT"})
    ]
    token_file: Path = Path("admin.token")
    ca_file: Path | None = None


class RolloutSettings(Section, frozen=True):
    stages: tuple[str, ...] = DEFAULT_STAGES
    trial_s: Duration = 30
    timeout_s: Duration = 120
    wait_s: Annotated[float, Meta(gt=0)] = 1800

    def __post_init__(self) -> None:
        for stage in self.stages:
            if parse_stage(stage, device_count=1) is None:
                raise ConfigValidationError(
                    f"`{stage}` is not a stage; write a count or a percentage", "stages"
                )


class _Header(Section, frozen=True):
    server: ServerSettings | None = None
    rollout: RolloutSettings = RolloutSettings()
    # These are read from the nodes. As fields, they are suggested for a misspelt key.
    defaults: None = None
    groups: None = None
    devices: None = None


class DeviceEntry(NamedTuple):
    site: str
    device: str
    groups: tuple[str, ...]
    settings: Tree
    """The merged layers, with the device's name and login."""
    inherited_settings: Tree
    """The same without the device's own layer."""

    @property
    def name(self) -> str:
        return format_device_username(self.site, self.device)


class FleetFile(NamedTuple):
    path: Path
    server: ServerSettings | None
    rollout: RolloutSettings
    devices: list[DeviceEntry]

    def select_devices(self, selectors: Sequence[str]) -> list[DeviceEntry]:
        """Return the devices that any selector names by SITE/DEVICE, site or group. No selector names all."""
        labels_by_name = {
            entry.name: {label.casefold() for label in (entry.name, entry.site, *entry.groups)}
            for entry in self.devices
        }
        known_labels = set().union(*labels_by_name.values())
        for selector in selectors:
            if selector.casefold() not in known_labels:
                suggestion = format_suggestion(selector, sorted(known_labels))
                raise SettingsError(f"{self.path} has no device, site or group `{selector}`; {suggestion}")
        selected_labels = {selector.casefold() for selector in selectors} or known_labels
        return [entry for entry in self.devices if labels_by_name[entry.name] & selected_labels]


class _Entry(NamedTuple):
    key_node: yaml.Node
    value_node: yaml.Node


def load_fleet_file(path: Path) -> FleetFile:
    return decode_fleet_file(read_document(path), path)


def decode_fleet_file(document: yaml.Node, path: Path) -> FleetFile:
    """Raises `SettingsError` with the line, if the file or any device's merged settings are invalid."""
    sections = _read_entries(document, path)
    header_entries = [entry for name, entry in sections.items() if name not in LAYER_KEYS]
    header = ConfigDecoder(path).decode(yaml.MappingNode(MAPPING_TAG, header_entries), _Header)
    layers = {name: sections[name].value_node if name in sections else None for name in LAYER_KEYS}
    groups = _read_entries(layers["groups"], path, has_user_names=True)
    devices = [
        _build_device(entry, layers["defaults"], groups, path)
        for entry in _read_entries(layers["devices"], path, has_user_names=True).values()
    ]
    _check_site_spelling(devices, path)
    return FleetFile(path, header.server, header.rollout, devices)


def is_valid_name(name: str) -> bool:
    return bool(re.match(NAME_PATTERN, name)) and name == name.strip()


def get_password_file_name(device: str) -> str:
    return f"{device}.secret"


def _create_error(node: yaml.Node, path: Path, message: str) -> SettingsError:
    return SettingsError(f"{path}:{node.start_mark.line + 1}: {message}")


def _read_entries(node: yaml.Node | None, path: Path, *, has_user_names: bool = False) -> dict[str, _Entry]:
    """Return the entries by their key in lower case."""
    if node is None or is_blank(node):
        return {}
    if not isinstance(node, yaml.MappingNode):
        raise _create_error(node, path, "takes keys and values; write `key: value`")
    entries: dict[str, _Entry] = {}
    for key_node, value_node in node.value:
        name = str(key_node.value).casefold() if has_user_names else normalize_key(str(key_node.value))
        if name in entries:
            line_number = entries[name].key_node.start_mark.line + 1
            raise _create_error(
                key_node, path, f"{name}: already given on line {line_number}; keep one of them"
            )
        entries[name] = _Entry(key_node, value_node)
    return entries


def _build_device(
    entry: _Entry, defaults: yaml.Node | None, groups: dict[str, _Entry], path: Path
) -> DeviceEntry:
    name = str(entry.key_node.value)
    site, _, device = name.partition("/")
    if not (is_valid_name(site) and is_valid_name(device)):
        raise _create_error(
            entry.key_node, path, f"`{name}` is not SITE/DEVICE; for each, {NAME_HINT['hint']}"
        )
    own_entries = _read_entries(entry.value_node, path)
    group_nodes = [
        node for key in GROUP_KEYS if key in own_entries for node in _list_items(own_entries.pop(key))
    ]
    layers = [defaults]
    for node in group_nodes:
        if str(node.value).casefold() not in groups:
            suggestion = format_suggestion(str(node.value), groups) if groups else "add it under `groups`"
            raise _create_error(node, path, f"`{node.value}` is not a group; {suggestion}")
        layers.append(groups[node.value.casefold()].value_node)
    layers.append(yaml.MappingNode(MAPPING_TAG, list(own_entries.values()), entry.key_node.start_mark))
    login = {"username": name, "password_file": get_password_file_name(device)}
    merged = parse_document(format_tree({"device": {"site": site, "id": device}, "mqtt": login}), path)
    inherited = merged
    for layer in layers:
        inherited = merged
        if layer is not None and _read_entries(layer, path):
            _check_no_local_keys(layer, path)
            merged = merge_nodes(merged, layer)
    try:
        settings = decode_settings(merged, path, SERVICE_REQUIREMENTS)
    except SettingsError as error:
        raise SettingsError(f"{error}\nThese are the settings of {name}.") from None
    if settings.mqtt is None or (settings.device.site, settings.device.id) != (site, device):
        raise _create_error(entry.key_node, path, f"{name}: the sections `device` and `mqtt` cannot be empty")
    return DeviceEntry(
        site,
        device,
        tuple(node.value for node in group_nodes),
        convert_to_tree(merged),
        convert_to_tree(inherited),
    )


def _list_items(entry: _Entry) -> list[yaml.Node]:
    if isinstance(entry.value_node, yaml.SequenceNode):
        return list(entry.value_node.value)
    return [] if is_blank(entry.value_node) else [entry.value_node]


def _check_no_local_keys(layer: yaml.Node, path: Path) -> None:
    settings = convert_to_tree(layer)
    for key in LOCAL_KEYS:
        if key != CAMERA_URL_KEY and get_value(settings, key) is not None:
            raise _create_error(layer, path, f"{'.'.join(key)}: can be set only on the device; remove it")


def _check_site_spelling(devices: Sequence[DeviceEntry], path: Path) -> None:
    """Topics are case-sensitive, so two spellings would split a site's counts."""
    spellings: dict[str, str] = {}
    for entry in devices:
        spelling = spellings.setdefault(entry.site.casefold(), entry.site)
        if spelling != entry.site:
            raise SettingsError(
                f"{path}: the site `{spelling}` is also written `{entry.site}`; use one spelling"
            )
