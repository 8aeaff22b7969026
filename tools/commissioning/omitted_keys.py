"""Rejects a draft that would change the meaning of counts by omitting a key.

A section in a draft replaces the whole section, so an omitted key returns to its default. For the keys
below, the service stays healthy and reports wrong numbers, so the trial cannot detect the mistake.
"""

from pathlib import Path

import yaml

from transom.appliance.settings.schema import Settings
from transom.common.config.decoder import KeyPath
from transom.common.config.scalars import normalize_key
from transom.common.config.yaml_loader import is_blank
from transom.common.errors import SettingsError
from transom.tools.commissioning.settings_diff import diff_settings, format_value

PROTECTED_KEYS_BY_SECTION = {
    "camera": ("rotate", "mirror"),
    "device": ("timezone",),
    "scene": ("ignore",),
}
PROTECTED_KEYS_OF_NAMED_ENTRIES = {
    "lines": ("count",),
    "zones": ("kind", "min_stay_s"),
    "occupancy": ("lines", "reversed", "reset_at"),
}


def check_omitted_keys(draft: yaml.Node, draft_path: Path, current: Settings, merged: Settings) -> None:
    """Raise `SettingsError` if `draft` resets a protected key of `current` without naming it."""
    errors = []
    for change in diff_settings(current, merged):
        if _is_protected(change.key) and not _is_stated(draft, change.key):
            key = change.key[-1]
            default = "" if change.new_value is None else f" {format_value(change.new_value)}"
            errors.append(
                f"{draft_path}: {'.'.join(change.key)}: the draft omits it, which would change the counts; "
                f"add `{key}: {format_value(change.old_value)}` to keep it, or `{key}:{default}` to reset it"
            )
    if errors:
        raise SettingsError(
            "\n".join([*errors, "Nothing was changed. With --merge, omitted keys keep their values."])
        )


def _is_protected(key: KeyPath) -> bool:
    match key:
        case (section, name):
            return name in PROTECTED_KEYS_BY_SECTION.get(section, ())
        case (section, _, name):
            return name in PROTECTED_KEYS_OF_NAMED_ENTRIES.get(section, ())
    return False


def _is_stated(node: yaml.Node, key: KeyPath) -> bool:
    """Return whether `node` contains `key`, or removes one of its ancestors with a blank value."""
    if not key or is_blank(node):
        return True
    name, *remaining_names = key
    return any(
        normalize_key(key_node.value) == normalize_key(name)
        and _is_stated(value_node, tuple(remaining_names))
        for key_node, value_node in node.value
    )
