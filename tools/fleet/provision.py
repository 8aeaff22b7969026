"""`transom fleet provision`: adds a table's devices to the fleet file, and generates all other files."""

from pathlib import Path
from typing import NamedTuple

import yaml

from transom.common.config.scalars import parse_boolean
from transom.common.config.tree import Tree, format_tree
from transom.common.config.yaml_loader import get_document_text, parse_document, read_document
from transom.common.errors import SettingsError
from transom.common.files import replace_file
from transom.common.fleet.managed_settings import compute_settings_digest, get_value
from transom.common.mqtt.access_list import (
    HOME_ASSISTANT_USERNAME,
    RULES_BY_SERVER_USERNAME,
    DeviceLogin,
    format_access_list,
    format_device_username,
)
from transom.tools.fleet.credentials import CredentialStore, format_password_file, write_private_file
from transom.tools.fleet.device_bundle import write_device_bundle
from transom.tools.fleet.device_table import DeviceRow, read_device_table
from transom.tools.fleet.file_editing import add_missing_values, save_document
from transom.tools.fleet.fleet_file import FleetFile, decode_fleet_file
from transom.tools.fleet.sites_file import build_sites_document, get_sites_path, list_door_warnings

CA_FILE_NAME = "ca.crt"
FLEET_TEMPLATE = """\
# A device's settings are `defaults`, then its `groups`, then its own keys, merged by key.
# After an edit, run `transom fleet plan`, then `transom fleet apply`.
{server}
defaults:
  camera: {{source: picamera}}
  scene: {{shoulder_width: 0.12}}
  lines:
    door: {{points: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.2]}}
  mqtt: {mqtt}
"""
GIT_IGNORE_TEXT = "secrets/\nbundles/\nbroker/\n*.token\n"


class NewFleetOptions(NamedTuple):
    """The values of a new fleet file."""

    broker_url: str | None
    server_url: str | None
    ca_path: Path | None


def provision_fleet(fleet_path: Path, table_path: Path | None, options: NewFleetOptions) -> str:
    """Write the fleet's files and return a summary. Existing secrets and entries stay as they are.

    Raises:
        TransomError: An input is invalid. Nothing has then been written.
    """
    rows = read_device_table(table_path) if table_path else []
    document = _read_or_create_document(fleet_path, options)
    known_devices = decode_fleet_file(document, fleet_path).devices
    site_spellings = {entry.site.casefold(): entry.site for entry in known_devices}
    known_names = {entry.name.casefold() for entry in known_devices}
    new_rows = [
        row._replace(site=site_spellings.get(row.site, row.site))
        for row in rows
        if format_device_username(row.site, row.device) not in known_names
    ]
    document = add_missing_values(document, _build_entries(new_rows), fleet_path)
    fleet = decode_fleet_file(document, fleet_path)
    if not fleet.devices:
        raise SettingsError(f"{fleet_path} has no devices; name a CSV file of sites and doors")
    sites_document = build_sites_document(fleet)
    ca_content = options.ca_path.read_bytes() if options.ca_path else None

    fleet_path.parent.mkdir(parents=True, exist_ok=True)
    CredentialStore(fleet_path).create_missing_signing_key()
    if ca_content:
        replace_file(fleet_path.with_name(CA_FILE_NAME), ca_content)
    if not fleet_path.with_name(".gitignore").exists():
        replace_file(fleet_path.with_name(".gitignore"), GIT_IGNORE_TEXT.encode())
    save_document(fleet_path, document)
    save_document(get_sites_path(fleet), sites_document)
    write_broker_files(fleet)
    for entry in fleet.devices:
        baseline = {"provisioned_digest": compute_settings_digest(entry.settings)}
        write_device_bundle(fleet_path, entry, entry.settings, baseline)
    return "\n".join(
        [
            *_describe_result(fleet, len(new_rows)),
            *_list_ignored_values(fleet, rows),
            *list_door_warnings(fleet),
        ]
    )


def write_broker_files(fleet: FleetFile) -> None:
    logins = [
        DeviceLogin(
            entry.site, entry.device, parse_boolean(entry.settings.get("home_assistant", "no").strip())
        )
        for entry in fleet.devices
    ]
    usernames = [*RULES_BY_SERVER_USERNAME, *(entry.name for entry in fleet.devices)]
    if any(login.has_home_assistant for login in logins):
        usernames.append(HOME_ASSISTANT_USERNAME)
    credentials = CredentialStore(fleet.path)
    passwords = {username: credentials.read_or_create_password(username) for username in usernames}
    directory = fleet.path.with_name("broker")
    write_private_file(directory / "passwords", format_password_file(passwords).encode())
    write_private_file(directory / "access", format_access_list(logins).encode())


def _read_or_create_document(fleet_path: Path, options: NewFleetOptions) -> yaml.Node:
    if fleet_path.exists():
        document = read_document(fleet_path)
        text = get_document_text(document)
        for value in (options.broker_url, options.server_url, options.ca_path and CA_FILE_NAME):
            if value and str(value) not in text:
                raise SettingsError(
                    f"{fleet_path} exists and lacks `{value}`; omit the option, and edit the file"
                )
        return document
    if options.broker_url is None:
        raise SettingsError(f"{fleet_path} does not exist; to create it, give --mqtt mqtts://HOST:PORT")
    ca_entry = {"ca_file": CA_FILE_NAME} if options.ca_path else {}
    server = {"server": {"url": options.server_url, "token_file": "admin.token"} | ca_entry}
    text = FLEET_TEMPLATE.format(
        server=f"{format_tree(server)}\n" if options.server_url else "",
        mqtt=format_tree({"url": options.broker_url} | ca_entry, is_flow_style=True),
    )
    return parse_document(text, fleet_path)


def _build_entries(rows: list[DeviceRow]) -> Tree:
    groups: Tree = {row.group: {} for row in rows if row.group}
    devices: Tree = {}
    for row in rows:
        entry: Tree = {"groups": [row.group]} if row.group else {}
        if row.timezone:
            entry["device"] = {"timezone": row.timezone}
        devices[format_device_username(row.site, row.device)] = entry
    return {name: section for name, section in (("groups", groups), ("devices", devices)) if section}


def _describe_result(fleet: FleetFile, new_count: int) -> list[str]:
    directory = fleet.path.parent
    return [
        f"{fleet.path} has {len(fleet.devices)} devices, of which {new_count} are new.",
        f"  {directory / 'broker'}: copy `passwords` and `access` to the broker, and reload it",
        f"  {get_sites_path(fleet)}: for `transom serve --sites`",
        f"  {directory / 'bundles'}: one for each device, for `install.sh --bundle`",
        f"  {directory / 'secrets'}: the signing key and the passwords; back them up",
    ]


def _list_ignored_values(fleet: FleetFile, rows: list[DeviceRow]) -> list[str]:
    entries = {entry.name.casefold(): entry for entry in fleet.devices}
    notes = []
    for row in rows:
        entry = entries[format_device_username(row.site, row.device)]
        timezone = get_value(entry.settings, ("device", "timezone")) or ""
        has_other_timezone = row.timezone and row.timezone.casefold() != timezone.casefold()
        if has_other_timezone or (row.group and row.group not in map(str.casefold, entry.groups)):
            notes.append(
                f"{entry.name} keeps the time zone and groups of {fleet.path}, not those of the table."
            )
        elif not timezone:
            notes.append(f"{entry.name} has no time zone, so its days are in UTC.")
    return notes
