"""Copies comments from one YAML document to another, by the key that each comment belongs to."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from transom.common.config.decoder import KeyPath
from transom.common.config.tree import get_key_name
from transom.common.config.yaml_loader import get_document_text, parse_document


class _Comment(NamedTuple):
    text: str
    line_index: int
    is_alone_on_line: bool


def copy_comments(source: yaml.Node, destination: yaml.Node, path: Path) -> yaml.Node:
    """Return `destination` with each comment of `source` that it lacks, above the key of that comment.

    A comment belongs to the last key before it or, if it is alone on its line, to the next key. It is not
    copied if `destination` lacks that key.
    """
    source_keys = list(_list_keys(source, ()))
    source_line_indices = [line_index for _, line_index in source_keys]
    destination_line_indices = dict(_list_keys(destination, ()))
    present_counts = Counter(comment.text for comment in _list_comments(destination))
    comments_by_line_index = defaultdict(list)
    for comment in _list_comments(source):
        next_key_index = bisect.bisect_right(source_line_indices, comment.line_index)
        key_index = next_key_index if comment.is_alone_on_line else max(next_key_index - 1, 0)
        key, _ = source_keys[min(key_index, len(source_keys) - 1)] if source_keys else ((), 0)
        if present_counts[comment.text]:
            present_counts[comment.text] -= 1
        elif key in destination_line_indices:
            comments_by_line_index[destination_line_indices[key]].append(comment.text)
    if not comments_by_line_index:
        return destination
    lines = []
    for line_index, line in enumerate(get_document_text(destination).split("\n")):
        indentation = line[: len(line) - len(line.lstrip())]
        lines += [indentation + text for text in comments_by_line_index[line_index]]
        lines.append(line)
    return parse_document("\n".join(lines), path)


def _list_keys(node: yaml.Node, parent_key: KeyPath) -> Iterator[tuple[KeyPath, int]]:
    """Yield each key outside lists with its line index, in the order of the text."""
    if isinstance(node, yaml.MappingNode):
        for key_node, value_node in node.value:
            key = (*parent_key, get_key_name(key_node, parent_key))
            yield key, key_node.start_mark.line
            is_alias = value_node.start_mark.index < key_node.start_mark.index
            if not is_alias:
                yield from _list_keys(value_node, key)


def _list_comments(document: yaml.Node) -> Iterator[_Comment]:
    """The scanner skips comments, so they are the text between its tokens."""
    text = get_document_text(document)
    gap_start_index = 0
    tokens: Iterator[Any] = yaml.scan(text, yaml.BaseLoader)
    for token in tokens:
        gap = text[gap_start_index : token.start_mark.index]
        for match in re.finditer("#.*", gap):
            index = gap_start_index + match.start()
            line_prefix = text[text.rfind("\n", 0, index) + 1 : index]
            yield _Comment(match[0], text.count("\n", 0, index), not line_prefix.strip())
        gap_start_index = max(gap_start_index, token.end_mark.index)
