"""Drafts: YAML with new settings. The keys that a draft does not change keep their text and comments."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import yaml

from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.appliance.settings.schema import Settings
from transom.common.config.comments import copy_comments
from transom.common.config.editing import edit_document
from transom.common.config.merging import merge_nodes
from transom.common.config.tree import convert_to_tree, get_key_name
from transom.common.config.yaml_loader import get_document_text, parse_document, read_document
from transom.common.errors import SettingsError

DRAFT_LINE_WIDTH = 100

DraftMode = Literal["sections", "keys", "whole"]
"""What a draft replaces: each section that it names, each key that it names, or the whole file."""


class Draft(NamedTuple):
    document: yaml.Node
    path: Path
    """The file name in error messages."""
    mode: DraftMode = "sections"


class MergedConfig(NamedTuple):
    """The configuration that results from a draft. Nothing has been written yet."""

    document: yaml.Node
    settings: Settings


class _DraftDumper(yaml.SafeDumper):
    def represent_tuple(self, values: tuple[Any, ...]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", values, flow_style=True)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_DraftDumper.add_representer(tuple, _DraftDumper.represent_tuple)


def format_draft(sections: Mapping[str, Any]) -> str:
    """Return `sections` as YAML. Tuples, such as points, are written in flow style."""
    return yaml.dump(
        dict(sections), Dumper=_DraftDumper, sort_keys=False, allow_unicode=True, width=DRAFT_LINE_WIDTH
    )


def get_non_default_values(section: msgspec.Struct) -> dict[str, Any]:
    """Return the values of `section` that differ from their defaults, by YAML key."""
    values = {}
    for field in msgspec.structs.fields(section):
        value = getattr(section, field.name)
        if value != field.default:
            values[field.encode_name] = msgspec.to_builtins(value)
    return values


def create_draft(sections: Mapping[str, Any], config_path: Path, mode: DraftMode = "sections") -> Draft:
    """Return generated `sections` as a draft. With the mode `keys`, a value of None removes its key."""
    return Draft(parse_document(format_draft(sections), config_path), config_path, mode)


def read_draft(draft_path: Path, config_path: Path) -> MergedConfig:
    """Return `merge_draft` of the sections in the file `draft_path`."""
    return merge_draft(Draft(read_document(draft_path), draft_path), config_path)


def merge_sections(
    sections: Mapping[str, Any], config_path: Path, mode: DraftMode = "sections"
) -> MergedConfig:
    """Like `merge_draft`, for generated sections. Errors have no file name or line number."""
    try:
        return merge_draft(create_draft(sections, config_path, mode), config_path)
    except SettingsError as error:
        raise SettingsError(strip_source_locations(error, config_path)) from None


def strip_source_locations(error: SettingsError, config_path: Path) -> str:
    """Return the message of `error` without the "file:line: " prefix of each line."""
    return re.sub(rf"^{re.escape(str(config_path))}:\d+: ", "", str(error), flags=re.MULTILINE)


def merge_draft(draft: Draft, config_path: Path) -> MergedConfig:
    """Merge `draft` into the configuration file, in memory. Relative paths resolve against `config_path`.

    Raises:
        SettingsError: The result is invalid. Each error names the file and line that cause it.
    """
    draft_line_count = get_document_text(draft.document).count("\n") + 1
    if draft.mode == "whole" or not isinstance(draft.document, yaml.MappingNode):
        return MergedConfig(draft.document, _validate(draft.document, draft, draft_line_count, config_path))
    current = read_document(config_path)
    # The configuration's line numbers continue after the draft's, so a line number identifies its file.
    renumbered = parse_document("\n" * draft_line_count + get_document_text(current), config_path)
    is_by_key = draft.mode == "keys"
    combined = merge_nodes(renumbered, draft.document) if is_by_key else _replace_sections(renumbered, draft)
    settings = _validate(combined, draft, draft_line_count, config_path)
    if not isinstance(current, yaml.MappingNode):
        return MergedConfig(draft.document, settings)
    edited = edit_document(current, convert_to_tree(combined), config_path)
    return MergedConfig(copy_comments(draft.document, edited, config_path), settings)


def _replace_sections(current: yaml.Node, draft: Draft) -> yaml.Node:
    draft_names = {get_key_name(key_node, ()) for key_node, _ in draft.document.value}
    entries = current.value if isinstance(current, yaml.MappingNode) else []
    kept_entries = [entry for entry in entries if get_key_name(entry[0], ()) not in draft_names]
    return yaml.MappingNode(draft.document.tag, kept_entries + draft.document.value)


def _validate(combined: yaml.Node, draft: Draft, draft_line_count: int, config_path: Path) -> Settings:
    def correct_location(match: re.Match[str]) -> str:
        line_number = int(match["line"])
        if line_number <= draft_line_count:
            return f"{draft.path}:{line_number}: "
        return f"{config_path}:{line_number - draft_line_count}: "

    try:
        return decode_settings(combined, config_path, SERVICE_REQUIREMENTS)
    except SettingsError as error:
        pattern = rf"^{re.escape(str(config_path))}:(?P<line>\d+): "
        raise SettingsError(re.sub(pattern, correct_location, str(error), flags=re.MULTILINE)) from None
