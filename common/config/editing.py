"""Edits the text of a YAML file so that it has other values, and leaves all other lines unchanged.

A round trip through a YAML emitter, even a comment-preserving one, re-indents other sections and drops
comments above `---` or inside braces. This module uses the parser's marks instead.
"""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from transom.common.config.comments import copy_comments
from transom.common.config.decoder import KeyPath
from transom.common.config.tree import Tree, convert_to_tree, format_tree, get_key_name
from transom.common.config.yaml_loader import (
    find_end_index,
    get_document_text,
    is_blank,
    is_block_mapping,
    parse_document,
)
from transom.common.errors import SettingsError


class _Edit(NamedTuple):
    start_index: int
    end_index: int
    text: str


def edit_document(document: yaml.Node, target: Tree, path: Path, *, is_literal: bool = False) -> yaml.Node:
    """Return `document`, a mapping, with the values of `target`. A comment is removed only with its key.

    Args:
        path: Used only in error messages.
        is_literal: As for `convert_to_tree`.

    Raises:
        SettingsError: The text cannot be edited to give `target`.
    """
    if convert_to_tree(document, is_literal=is_literal) == target:
        return document
    document = _expand_aliases(document, path)
    text = f"{get_document_text(document)}\n"
    edits = list(_EditFinder(text, is_literal).edit_mapping(document, target, ()))
    edited = copy_comments(document, parse_document(_apply_edits(text, edits), path), path)
    if convert_to_tree(edited, is_literal=is_literal) != target:
        raise SettingsError(f"{path}: the new values cannot be written into this YAML; edit the file itself")
    return edited


def _apply_edits(text: str, edits: list[_Edit]) -> str:
    pieces = []
    index = 0
    for edit in sorted(edits, key=lambda edit: (edit.start_index, edit.end_index)):
        pieces += [text[index : edit.start_index], edit.text]
        index = edit.end_index
    return "".join([*pieces, text[index:]])


def _expand_aliases(document: yaml.Node, path: Path) -> yaml.Node:
    """Replace each alias with its value, so that an edit changes one key only."""
    text = get_document_text(document)
    nodes_by_index = {node.start_mark.index: node for node in _list_nodes(document) if node is not document}
    nodes_by_anchor: dict[str | None, yaml.Node] = {}
    edits = []
    events: Iterator[Any] = yaml.parse(text, yaml.BaseLoader)
    for event in events:
        start_index = event.start_mark.index
        end_index = event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            value = yaml.BaseLoader("").construct_object(nodes_by_anchor[event.anchor], deep=True)
            edits.append(_Edit(start_index, end_index, format_tree(value, is_flow_style=True)))
        elif isinstance(event, yaml.NodeEvent) and event.anchor:
            nodes_by_anchor[event.anchor] = nodes_by_index.get(start_index, document)
    return parse_document(_apply_edits(text, edits), path) if edits else document


def _list_nodes(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    if isinstance(node, yaml.MappingNode):
        for key_node, value_node in node.value:
            yield key_node
            yield from _list_nodes(value_node)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _list_nodes(item)


class _EditFinder(NamedTuple):
    text: str
    is_literal: bool

    def edit_mapping(self, node: yaml.Node, target: Tree, key: KeyPath) -> Iterator[_Edit]:
        entries = {get_key_name(entry[0], key, is_literal=self.is_literal): entry for entry in node.value}
        removed_names = convert_to_tree(node, key, is_literal=self.is_literal).keys() - target.keys()
        is_block = is_block_mapping(node)
        if not is_block and (removed_names or not entries):
            yield _Edit(node.start_mark.index, node.end_mark.index, format_tree(target, is_flow_style=True))
            return
        for name, (key_node, value_node) in entries.items():
            if name in removed_names:
                line_start_index = self.text.rfind("\n", 0, key_node.start_mark.index) + 1
                yield _Edit(line_start_index, self._find_next_line_index(value_node), "")
            elif name in target:
                yield from self._edit_entry(key_node, value_node, target[name], (*key, name), is_block)
        added_values = {name: value for name, value in target.items() if name not in entries}
        if added_values:
            yield self._append_entries(node, added_values, is_top_level=not key)

    def _edit_entry(
        self, key_node: yaml.Node, node: yaml.Node, value: Any, key: KeyPath, is_block: bool
    ) -> Iterator[_Edit]:
        if (None if is_blank(node) else convert_to_tree(node, key, is_literal=self.is_literal)) == value:
            return
        has_entries = isinstance(value, dict) and bool(value)
        if has_entries and isinstance(node, yaml.MappingNode) and node.value:
            yield from self.edit_mapping(node, value, key)
            return
        if has_entries and is_block:
            indentation = " " * (key_node.start_mark.column + 2)
            new_text = f":\n{textwrap.indent(format_tree(value), indentation)}"
        else:
            new_text = f": {format_tree(value, is_flow_style=True)}"
        yield _Edit(key_node.end_mark.index, find_end_index(node), new_text)

    def _append_entries(self, node: yaml.Node, values: Tree, *, is_top_level: bool) -> _Edit:
        last_key, last_value = node.value[-1]
        if is_block_mapping(node):
            index = self._find_next_line_index(last_value)
            lines = textwrap.indent(format_tree(values), " " * last_key.start_mark.column)
            return _Edit(index, index, f"\n{lines}\n" if is_top_level else f"{lines}\n")
        index = find_end_index(last_value)
        separator = " , " if is_blank(last_value) else ", "
        return _Edit(index, index, separator + format_tree(values, is_flow_style=True)[1:-1])

    def _find_next_line_index(self, node: yaml.Node) -> int:
        return self.text.index("\n", find_end_index(node)) + 1
