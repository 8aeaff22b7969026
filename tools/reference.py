"""Describes the settings and methods from their types. Run as a module, it prints docs/reference.md."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from transom.algorithms import registry
from transom.algorithms.defaults import DEFAULT_METHODS
from transom.appliance.settings.schema import Settings
from transom.common.config.type_info import TypeInfo

INTRODUCTION = """# Reference of settings and methods

`make docs` generates this page from the code. [Configuration](configuration.md) explains the file."""


class KeyDescription(msgspec.Struct, frozen=True):
    """One YAML key. The field names are part of the output of `transom methods --json`."""

    key: str
    is_required: bool = msgspec.field(name="required")
    default: Any
    allowed_values: str = msgspec.field(name="allowed")
    description: str


class MethodDescription(msgspec.Struct, frozen=True):
    """One element of the output of `transom methods --json`."""

    name: str
    role: str
    is_default: bool = msgspec.field(name="default")
    summary: str
    source: str
    options: list[KeyDescription]


def describe_methods() -> list[MethodDescription]:
    """Return every registered method, ordered by role and name."""
    return [
        MethodDescription(
            name=method.name,
            role=role,
            is_default=method.name == DEFAULT_METHODS.get(role),
            summary=method.summary,
            source=method.source,
            options=list(describe_keys(method.options)),
        )
        for role in registry.ROLES
        for method in registry.list_methods(role)
    ]


def describe_keys(section_type: type[msgspec.Struct], prefix: str = "") -> Iterator[KeyDescription]:
    """Yield the keys of `section_type` and its nested sections, as in `lines.NAME.points`."""
    for field in msgspec.structs.fields(section_type):
        type_info = TypeInfo.from_annotation(field.type)
        key = prefix + field.encode_name
        element_info, key_suffix = _get_element_type(type_info)
        if type_info.get_meta_attribute("description") or not element_info.is_section:
            yield _describe_field(key, field, type_info)
        if element_info.is_section:
            yield from describe_keys(element_info.base_type, f"{key}{key_suffix}.")


def format_method(method: MethodDescription) -> str:
    """Return the entry of `method` in the output of `transom methods`."""
    default_label = " (default)" if method.is_default else ""
    lines = [f"{method.role}: {method.name}{default_label}", f"    {method.summary}"]
    for option in method.options:
        lines.append(f"    {option.key}: {json.dumps(option.default)}  # {option.description}")
    return "\n".join(lines)


def render_reference_page() -> str:
    """Return the Markdown text of docs/reference.md."""
    blocks = [INTRODUCTION, "## Settings", _render_table(list(describe_keys(Settings))), "## Methods"]
    for method in describe_methods():
        blocks.append(f"### {method.role.capitalize()}: `{method.name}`")
        blocks.append(f"{method.summary} Source: {method.source}." if method.source else method.summary)
        if method.options:
            blocks.append(_render_table(method.options))
    return "\n\n".join(blocks) + "\n"


def _get_element_type(type_info: TypeInfo) -> tuple[TypeInfo, str]:
    """Return the type of a container's elements and their key suffix; or `type_info` itself and ""."""
    arguments = get_args(type_info.base_type)
    if get_origin(type_info.base_type) is dict:
        return TypeInfo.from_annotation(arguments[1]), ".NAME"
    if get_origin(type_info.base_type) is tuple:
        return TypeInfo.from_annotation(arguments[0]), "[]"
    return type_info, ""


def _describe_field(key: str, field: msgspec.structs.FieldInfo, type_info: TypeInfo) -> KeyDescription:
    if type_info.method_selector:
        default = type_info.method_selector.default_name
    elif field.default is msgspec.NODEFAULT:
        default = None
    elif isinstance(field.default, Path):
        default = str(field.default)
    else:
        default = msgspec.to_builtins(field.default)
    if get_origin(type_info.base_type) is Literal:
        allowed_values = ", ".join(map(str, get_args(type_info.base_type)))
    else:
        allowed_values = type_info.format_range()
    description = type_info.get_meta_attribute("description") or ""
    return KeyDescription(key, field.required, default, allowed_values, description)


def _render_table(keys: list[KeyDescription]) -> str:
    rows = ["| Key | Default | Allowed | Meaning |", "|---|---|---|---|"]
    rows += [
        f"| `{key.key}` | {_format_default(key)} | {key.allowed_values} | {key.description} |" for key in keys
    ]
    return "\n".join(rows)


def _format_default(key: KeyDescription) -> str:
    if key.is_required:
        return "required"
    text = msgspec.json.encode(key.default).decode().strip('"')
    return "" if text in ("null", "[]", "{}") else f"`{text}`"


if __name__ == "__main__":
    print(render_reference_page(), end="")
