"""Edits the fleet file and the sites file. Their other values and their comments stay."""

from pathlib import Path
from typing import Any

import yaml

from transom.common.config.editing import edit_document
from transom.common.config.tree import Tree, convert_to_tree
from transom.common.config.yaml_loader import MAX_FILE_BYTES, get_document_text
from transom.common.errors import SettingsError
from transom.common.files import replace_file


def add_missing_values(document: yaml.Node, values: Tree, path: Path) -> yaml.Node:
    """Return `document` with each key of `values` that it lacks, in any letter case."""
    if not isinstance(document, yaml.MappingNode):
        raise SettingsError(f"{path}:1: takes keys and values; write `key: value`")
    target = _add_missing(convert_to_tree(document, is_literal=True), values)
    return edit_document(document, target, path, is_literal=True)


def replace_entries(document: yaml.Node, section_name: str, entries: Tree, path: Path) -> yaml.Node:
    """Return `document` with `entries` in place of those of the same name in its section."""
    target = convert_to_tree(document, is_literal=True)
    target[_find_spelling(target, section_name)].update(entries)
    return edit_document(document, target, path, is_literal=True)


def save_document(path: Path, document: yaml.Node) -> None:
    content = f"{get_document_text(document)}\n".encode()
    if len(content) > MAX_FILE_BYTES:
        raise SettingsError(f"{path} would be larger than {MAX_FILE_BYTES // 1024} KiB; split the fleet")
    replace_file(path, content)


def _add_missing(present: Any, values: Any) -> Any:
    if present is None:
        return values
    if not (isinstance(present, dict) and isinstance(values, dict)):
        return present
    result = dict(present)
    for name, value in values.items():
        spelling = _find_spelling(present, name)
        result[spelling] = _add_missing(present.get(spelling), value)
    return result


def _find_spelling(tree: Tree, name: str) -> str:
    return next((key for key in tree if key.casefold() == name.casefold()), name)
