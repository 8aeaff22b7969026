"""Converts between a device's YAML nodes and plain dictionaries, without the schema."""

from typing import Any

import yaml

from transom.common.config.decoder import KeyPath
from transom.common.config.scalars import normalize_key
from transom.common.config.yaml_loader import MAX_DEPTH, is_blank

NAMED_SECTIONS = ("lines", "zones", "occupancy")
"""The sections whose keys are names that the user chose."""
STRING_TAG = "tag:yaml.org,2002:str"
SEQUENCE_TAG = "tag:yaml.org,2002:seq"
MAPPING_TAG = "tag:yaml.org,2002:map"
UNLIMITED_WIDTH = 2**30

Tree = dict[str, Any]
"""Settings by normalized key. A value is a tree, a list or a string, which only the schema converts."""


def is_named_section(key: KeyPath) -> bool:
    return len(key) == 1 and key[0] in NAMED_SECTIONS


def get_key_name(key_node: yaml.Node, parent_key: KeyPath, *, is_literal: bool = False) -> str:
    """Return the name of `key_node` in a tree: normalized, unless the user chose it."""
    name = str(key_node.value)
    return name if is_literal or is_named_section(parent_key) else normalize_key(name)


def convert_to_tree(node: yaml.Node, key: KeyPath = (), *, is_literal: bool = False) -> Any:
    """Return the value of `node`, which is at `key`. A key with a blank value is omitted.

    Args:
        is_literal: For a file that is not a device's: keep keys as typed, and blank values as None.
    """
    if isinstance(node, yaml.MappingNode):
        nodes = {get_key_name(key_node, key, is_literal=is_literal): value for key_node, value in node.value}
        return {
            name: convert_to_tree(value_node, (*key, name), is_literal=is_literal)
            for name, value_node in nodes.items()
            if is_literal or not is_blank(value_node)
        }
    if isinstance(node, yaml.SequenceNode):
        return [convert_to_tree(item, (*key, ""), is_literal=is_literal) for item in node.value]
    return None if is_literal and is_blank(node) else node.value


def is_valid_tree(value: Any, remaining_depth: int = MAX_DEPTH) -> bool:
    """Return whether decoded JSON has only the types of a tree, nested no deeper than a file may be."""
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return remaining_depth > 0 and all(is_valid_tree(child, remaining_depth - 1) for child in children)
    return isinstance(value, str)


def format_tree(value: Any, *, is_flow_style: bool = False) -> str:
    """Return `value` as YAML without a final line break. With `is_flow_style` it is one line."""
    node = _convert_to_node(value, is_flow_style)
    if not isinstance(node, yaml.ScalarNode):
        text = yaml.serialize(node, Dumper=yaml.BaseDumper, allow_unicode=True, width=UNLIMITED_WIDTH)
        return str(text).rstrip("\n")
    # In brackets, a scalar gets the quotes that it needs in any context, and no document end marker.
    return format_tree([value])[1:-1]


def _convert_to_node(value: Any, is_flow_style: bool) -> yaml.Node:
    if isinstance(value, dict):
        entries = [
            (_convert_to_node(name, is_flow_style), _convert_to_node(child, is_flow_style))
            for name, child in value.items()
        ]
        return yaml.MappingNode(MAPPING_TAG, entries, flow_style=is_flow_style)
    if isinstance(value, list):
        items = [_convert_to_node(item, is_flow_style=True) for item in value]
        return yaml.SequenceNode(SEQUENCE_TAG, items, flow_style=True)
    if value is None:
        return yaml.ScalarNode(STRING_TAG, "null")
    node = yaml.ScalarNode(STRING_TAG, value)
    if is_blank(node) or not node.value.isprintable():
        node.style = '"'
    return node
