"""Decodes a YAML node tree into typed settings, and reports each error with its line and key."""

import os.path
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

import msgspec
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from transom.common.config.scalars import (
    format_suggestion,
    normalize_key,
    parse_boolean,
    parse_choice,
    parse_integer,
    parse_number,
)
from transom.common.config.section import ConfigValidationError, MethodSelector
from transom.common.config.type_info import TypeInfo
from transom.common.config.yaml_loader import is_blank
from transom.common.errors import SettingsError

MAX_REPORTED_ERRORS = 20
KeyPath = tuple[str, ...]
T = TypeVar("T")


class _Entry(NamedTuple):
    key_node: Node
    value_node: Node


class _PendingValue(NamedTuple):
    node: Node
    annotation: Any
    key: KeyPath


class _RecordedError(NamedTuple):
    line_number: int
    message: str


class _AlreadyRecordedError(Exception):
    """A value could not be decoded, and the cause is already in the error list."""


def resolve_path(path: str | Path, config_path: Path) -> Path:
    """Return `path` with `~` expanded and, if it is relative, joined to the directory of `config_path`."""
    # Path.expanduser raises for an unknown user name.
    return config_path.absolute().parent / os.path.expanduser(path)  # noqa: PTH111


class ConfigDecoder:
    """Decodes one document. `path` appears in error messages and is the base of relative paths."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._errors: list[_RecordedError] = []
        self._line_numbers: dict[KeyPath, int] = {(): 1}

    def decode(self, root: Node, result_type: type[T]) -> T:
        """Return `root` as an instance of `result_type`.

        Raises:
            SettingsError: With one line for each of the first `MAX_REPORTED_ERRORS` errors.
        """
        try:
            result: T = self._decode_value(root, result_type, ())
        except _AlreadyRecordedError:
            errors = sorted(self._errors, key=lambda error: error.line_number)
            raise SettingsError("\n".join(error.message for error in errors[:MAX_REPORTED_ERRORS])) from None
        return result

    def format_error(self, error: ConfigValidationError, parent_key: KeyPath = ()) -> str:
        """Return `error` as "file:line: key: message"."""
        key = parent_key + error.key
        key_prefix = f"{'.'.join(key)}: " if key else ""
        return f"{self._path}:{self._find_line_number(key)}: {key_prefix}{error}"

    def _find_line_number(self, key: KeyPath) -> int:
        """Return the line of `key` or, if the file omits it, of its nearest ancestor."""
        return self._line_numbers.get(key) or self._find_line_number(key[:-1])

    def _record_error(self, error: ConfigValidationError, parent_key: KeyPath) -> None:
        line_number = self._find_line_number(parent_key + error.key)
        self._errors.append(_RecordedError(line_number, self.format_error(error, parent_key)))

    def _decode_value(self, node: Node, annotation: Any, key: KeyPath) -> Any:
        type_info = TypeInfo.from_annotation(annotation)
        try:
            value = self._decode_by_type(node, type_info, key)
            type_info.check_limits(value)
        except ConfigValidationError as error:
            self._record_error(error, key)
            raise _AlreadyRecordedError from None
        return value

    def _decode_values(self, pending_values: list[_PendingValue]) -> list[Any]:
        """Continue after an error, so that one run reports all of them."""
        values = []
        for pending in pending_values:
            try:
                values.append(self._decode_value(pending.node, pending.annotation, pending.key))
            except _AlreadyRecordedError:
                continue
        if len(values) < len(pending_values):
            raise _AlreadyRecordedError
        return values

    def _decode_by_type(self, node: Node, type_info: TypeInfo, key: KeyPath) -> Any:
        if type_info.method_selector:
            return self._decode_method(node, type_info.method_selector, key)
        if get_origin(type_info.base_type) is dict:
            return self._decode_dict(node, type_info.base_type, key)
        if get_origin(type_info.base_type) is tuple:
            return self._decode_tuple(node, type_info.base_type, key)
        if type_info.is_section:
            entries = self._read_entries(node, key, normalize_keys=True)
            return self._decode_section(entries, type_info.base_type, key)
        return self._decode_scalar(node, type_info.base_type)

    def _decode_scalar(self, node: Node, value_type: Any) -> Any:
        if not isinstance(node, ScalarNode):
            raise ConfigValidationError("takes a single value, not a list or section")
        text = node.value.strip()
        if get_origin(value_type) is Literal:
            return parse_choice(text, get_args(value_type))
        if value_type is bool:
            return parse_boolean(text)
        if value_type is int:
            return parse_integer(text)
        if value_type is float:
            return parse_number(text)
        if "\0" in text:
            raise ConfigValidationError("contains a null character; remove it")
        return resolve_path(text, self._path) if value_type is Path else text

    def _decode_tuple(self, node: Node, tuple_type: Any, key: KeyPath) -> tuple[Any, ...]:
        if not isinstance(node, SequenceNode):
            raise ConfigValidationError(
                "takes a list in square brackets; a point is [x, y], and points are [[x, y], ...]"
            )
        item_types = get_args(tuple_type)
        if item_types[-1] is ...:
            item_types = item_types[:1] * len(node.value)
        elif len(item_types) != len(node.value):
            raise ConfigValidationError(
                f"has {len(node.value)} values; give {len(item_types)}, with a point for decimals"
            )
        items = []
        for index, item_node in enumerate(node.value):
            item_key = (*key[:-1], f"{key[-1]}[{index}]")
            self._line_numbers[item_key] = item_node.start_mark.line + 1
            items.append(_PendingValue(item_node, item_types[index], item_key))
        return tuple(self._decode_values(items))

    def _read_entries(self, node: Node, key: KeyPath, *, normalize_keys: bool) -> dict[str, _Entry]:
        """Return a mapping's entries by key. Schema keys are normalized; user-defined names are not."""
        if not isinstance(node, MappingNode):
            raise ConfigValidationError(
                "takes keys and values; write `key: value`, with a space after the colon"
            )
        entries = {}
        first_line_numbers: dict[str, int] = {}
        for key_node, value_node in node.value:
            if not isinstance(key_node, ScalarNode):
                raise ConfigValidationError("a key is missing before a bracket; write `key: value`")
            name = normalize_key(key_node.value) if normalize_keys else key_node.value
            line_number = key_node.start_mark.line + 1
            self._line_numbers[(*key, name)] = line_number
            if name.casefold() in first_line_numbers:
                raise ConfigValidationError(
                    f"already given on line {first_line_numbers[name.casefold()]}; keep one of them", name
                )
            first_line_numbers[name.casefold()] = line_number
            entries[name] = _Entry(key_node, value_node)
        return entries

    def _decode_dict(self, node: Node, dict_type: Any, key: KeyPath) -> dict[str, Any]:
        name_type, value_type = get_args(dict_type)
        entries = self._read_entries(node, key, normalize_keys=False)
        names = self._decode_values(
            [_PendingValue(entry.key_node, name_type, (*key, name)) for name, entry in entries.items()]
        )
        values = self._decode_values(
            [_PendingValue(entry.value_node, value_type, (*key, name)) for name, entry in entries.items()]
        )
        return dict(zip(names, values, strict=True))

    def _decode_section(
        self, entries: dict[str, _Entry], section_type: type[msgspec.Struct], key: KeyPath
    ) -> Any:
        fields = {field.encode_name: field for field in msgspec.structs.fields(section_type)}
        key_errors = _find_key_errors(entries, fields)
        for error in key_errors:
            self._record_error(error, key)
        arguments = {}
        pending_values = {}
        for name, field in fields.items():
            if name in entries and not is_blank(entries[name].value_node):
                pending_values[field.name] = _PendingValue(entries[name].value_node, field.type, (*key, name))
            elif isinstance(field.default, Path):
                arguments[field.name] = resolve_path(field.default, self._path)
        values = self._decode_values(list(pending_values.values()))
        if key_errors:
            raise _AlreadyRecordedError
        arguments.update(zip(pending_values, values, strict=True))
        return section_type(**arguments)

    def _decode_method(self, node: Node, selector: MethodSelector, key: KeyPath) -> Any:
        """Decode either a bare method name, or a mapping of `method` and the method's options."""
        entries: dict[str, _Entry] = {}
        name_key: KeyPath = ()
        name_node: Node | None = node
        if not isinstance(node, ScalarNode):
            entries = self._read_entries(node, key, normalize_keys=True)
            name_key = ("method",)
            name_node = entries.pop("method").value_node if "method" in entries else None
        name = selector.default_name if name_node is None else self._decode_scalar(name_node, str)
        method_name = normalize_key(name).replace("_", "-")
        options_type = selector.find_options_type(method_name)
        if options_type is None:
            suggestion = format_suggestion(name, selector.list_names())
            raise ConfigValidationError(f"`{name}` is not a known method; {suggestion}", *name_key)
        return selector.create_value(method_name, self._decode_section(entries, options_type, key))


def _find_key_errors(
    entries: dict[str, _Entry], fields: dict[str, msgspec.structs.FieldInfo]
) -> list[ConfigValidationError]:
    """Return an error for each unknown key, blank number or boolean, and missing required key."""
    errors = [
        ConfigValidationError(_format_unknown_key(name, list(fields)), name)
        for name in entries
        if name not in fields
    ]
    for name, field in fields.items():
        is_present = name in entries
        if is_present and not is_blank(entries[name].value_node):
            continue
        type_info = TypeInfo.from_annotation(field.type)
        if is_present and type_info.base_type in (int, float, bool) and not type_info.is_optional:
            errors.append(ConfigValidationError("has no value; give one, or remove the key", name))
        # Beside an unknown key, an absent required key is probably that key misspelt.
        elif field.required and (is_present or not errors):
            description = type_info.get_meta_attribute("description") or ""
            errors.append(ConfigValidationError(f"is missing; add it. {description}".strip(), name))
    return errors


def _format_unknown_key(name: str, valid_keys: list[str]) -> str:
    if name.isdigit():
        return "unknown key; if it is the end of a number, write that with a decimal point, not a comma"
    if ":" in name:
        return "unknown key; put a space after the colon"
    if not valid_keys:
        return "unknown key; this method has no options"
    return f"unknown key; {format_suggestion(name, valid_keys)}"
