"""The settings that a fleet manages: all but the device's identity, login, trust and secrets."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from transom.common.config.decoder import KeyPath
from transom.common.config.scalars import BOOLEANS, normalize_key
from transom.common.config.tree import Tree, convert_to_tree
from transom.common.config.yaml_loader import read_document
from transom.common.errors import SettingsError

CAMERA_URL_KEY = ("camera", "url")
"""It can contain a password, in any of its parts."""
LOCAL_KEYS: tuple[KeyPath, ...] = (
    ("device", "site"),
    ("device", "id"),
    ("mqtt", "username"),
    ("mqtt", "password_file"),
    ("mqtt", "password_credential"),
    ("state_dir",),
    ("fleet",),
    CAMERA_URL_KEY,
)
"""A device never reports these keys, and no desired state changes them."""
IMAGE_BAN_KEY = ("privacy", "forbid_images")
DIGEST_LENGTH = 12


def read_settings_tree(path: Path) -> Tree:
    """Return the settings in the file at `path`, not validated. Raises `SettingsError`."""
    document = read_document(path)
    if not isinstance(document, yaml.MappingNode):
        raise SettingsError(f"{path}:1: takes keys and values; write `key: value`")
    settings: Tree = convert_to_tree(document)
    return settings


def get_value(settings: Tree, key: KeyPath) -> Any:
    """Return the value at `key`, or None if it is not set."""
    value: Any = settings
    for name in key:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def replace_value(settings: Tree, key: KeyPath, value: Any) -> Tree:
    """Return a copy of `settings` with `value` at `key`."""
    name, *remaining_names = key
    if remaining_names:
        section = settings.get(name)
        value = replace_value(section if isinstance(section, dict) else {}, tuple(remaining_names), value)
    return settings | {name: value}


def select_managed_settings(settings: Tree) -> Tree:
    """Return a copy of `settings` without `LOCAL_KEYS` and empty sections."""
    managed = copy.deepcopy(settings)
    for *parent_names, name in LOCAL_KEYS:
        parent = get_value(managed, tuple(parent_names))
        if isinstance(parent, dict):
            parent.pop(name, None)
    return {name: value for name, value in managed.items() if value != {}}


def compute_settings_digest(settings: Tree) -> str:
    """Return a hash of the managed settings. Comments, layout and the order of keys do not change it."""
    text = json.dumps(select_managed_settings(settings), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def has_image_ban(settings: Tree) -> bool:
    """A value that is not a boolean counts as a ban, so that a typing error does not lift one."""
    value = get_value(settings, IMAGE_BAN_KEY)
    return value is not None and BOOLEANS.get(str(value).strip().casefold(), True)


def keep_image_ban(current: Tree, new: Tree) -> Tree:
    """Return `new`, with `privacy.forbid_images` on if `current` has it on."""
    if has_image_ban(current) and not has_image_ban(new):
        return replace_value(new, IMAGE_BAN_KEY, "true")
    return new


def replace_managed_settings(current: Tree, managed: Tree) -> Tree:
    """Return `managed` with the `LOCAL_KEYS` and the image ban of `current`."""
    settings = select_managed_settings(managed)
    source = normalize_key(str(get_value(settings, ("camera", "source"))))
    for key in LOCAL_KEYS:
        value = get_value(current, key)
        is_valid_for_source = key != CAMERA_URL_KEY or source in ("rtsp", "file")
        if value is not None and is_valid_for_source:
            settings = replace_value(settings, key, value)
    return keep_image_ban(current, settings)
