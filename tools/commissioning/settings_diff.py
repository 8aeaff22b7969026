"""Compares two sets of settings key by key."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from transom.algorithms.registry import MethodChoice
from transom.appliance.settings.schema import Settings
from transom.common.config.decoder import KeyPath

SECRET_KEYS = (("camera", "url"),)
"""Values that may contain a password, and are never printed."""


class SettingChange(NamedTuple):
    """A difference at `key`. A value is None if the key, section or named entry is not set."""

    key: KeyPath
    old_value: Any
    new_value: Any

    def __str__(self) -> str:
        name = ".".join(self.key)
        if self.new_value is None:
            return f"{name}: removed"
        if self.key in SECRET_KEYS:
            return f"{name}: changed"
        if self.old_value is None and _get_children(self.new_value) is not None:
            return f"{name}: added"
        return f"{name}: {format_value(self.old_value)} -> {format_value(self.new_value)}"


def diff_settings(old: Settings, new: Settings) -> list[SettingChange]:
    """Return the changes in schema order. An added or removed section or named entry is one change."""
    return list(_diff_values((), old, new))


def format_value(value: Any) -> str:
    """Return `value` as YAML that the configuration accepts, or "unset" for None."""
    if value is None:
        return "unset"
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=0).decode()


def _diff_values(key: KeyPath, old_value: Any, new_value: Any) -> Iterator[SettingChange]:
    if old_value == new_value:
        return
    old_children = _get_children(old_value)
    new_children = _get_children(new_value)
    if old_children is None or new_children is None:
        yield SettingChange(key, old_value, new_value)
        return
    for name in old_children | new_children:
        yield from _diff_values((*key, name), old_children.get(name), new_children.get(name))


def _get_children(value: Any) -> dict[str, Any] | None:
    """Return the values below `value` by YAML key, or None if it is a scalar or a list."""
    if isinstance(value, MethodChoice):
        return {"method": value.method.name} | _get_fields(value.options)
    if isinstance(value, msgspec.Struct):
        return _get_fields(value)
    return value if isinstance(value, dict) else None


def _get_fields(section: msgspec.Struct) -> dict[str, Any]:
    return {field.encode_name: getattr(section, field.name) for field in msgspec.structs.fields(section)}
