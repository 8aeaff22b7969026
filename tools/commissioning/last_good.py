"""Reads the service's last good copy for root, which must not trust a file that the service can write."""

import io
import os
from pathlib import Path

from transom.appliance.control.settings_file import get_last_good_path
from transom.common.config.editing import edit_document
from transom.common.config.tree import Tree, convert_to_tree
from transom.common.config.yaml_loader import MAX_FILE_BYTES, get_document_text, read_stream
from transom.common.errors import SettingsError
from transom.common.fleet.managed_settings import read_settings_tree

FLEET_SECTION = "fleet"
MQTT_SECTION = "mqtt"


def read_running_content(config_path: Path, state_dir: Path, new_settings: Tree) -> bytes:
    """Return the text to which a failed change returns: the last good copy, or else the file itself.

    Its `fleet` section is never that of the copy, because the agent runs as root what that key signs. Nor
    may the copy choose a password file outside the settings' directory, which the agent would send.
    A symbolic link is not followed, because the text is saved where the service can read it.
    """
    path = get_last_good_path(config_path, state_dir)
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        document = read_stream(io.BytesIO(content), path)
    except (OSError, SettingsError):
        return config_path.read_bytes()
    settings = convert_to_tree(document)
    if not isinstance(settings, dict):
        return config_path.read_bytes()
    trusted_settings = {name: value for name, value in settings.items() if name != FLEET_SECTION}
    trusted_settings |= _read_section(FLEET_SECTION, config_path, new_settings)
    if _has_foreign_password_file(settings, config_path):
        del trusted_settings[MQTT_SECTION]
        trusted_settings |= _read_section(MQTT_SECTION, config_path, new_settings)
    if trusted_settings == settings:
        return content
    return f"{get_document_text(edit_document(document, trusted_settings, path))}\n".encode()


def _has_foreign_password_file(settings: Tree, config_path: Path) -> bool:
    """Return whether `settings` name a password file that is not directly beside `config_path`."""
    mqtt = settings.get(MQTT_SECTION)
    if not isinstance(mqtt, dict) or "password_file" not in mqtt:
        return False
    directory = config_path.absolute().parent
    return (directory / Path(str(mqtt["password_file"])).expanduser()).parent != directory


def _read_section(section_name: str, config_path: Path, new_settings: Tree) -> Tree:
    """Return that section or {}, from `config_path` or, if that is not valid YAML, from `new_settings`."""
    try:
        settings = read_settings_tree(config_path)
    except SettingsError:
        settings = new_settings
    return {name: value for name, value in settings.items() if name == section_name}
