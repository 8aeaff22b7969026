"""Parses a YAML file into a node tree that keeps line numbers.

Scalars stay strings. The decoder converts them by the schema, so `no`, `010` and `8:30` are not
reinterpreted by YAML's implicit typing.
"""

from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import yaml

from transom.common.config.default_paths import format_read_error
from transom.common.errors import SettingsError

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUE_COUNT = 50_000
"""Counted with every alias expanded."""
TYPOGRAPHIC_TO_ASCII = str.maketrans("\u00a0\u2018\u2019\u201c\u201d\u2212", " ''\"\"-")
"""Non-breaking spaces, curly quotes and minus signs, as found in text pasted from a web page."""


class _OpenCollection(NamedTuple):
    anchor: str | None
    initial_value_count: int


def read_document(path: Path) -> yaml.Node:
    """Return the root node of the YAML file at `path`, which must be UTF-8 or UTF-16.

    Raises:
        SettingsError: The file is unreadable, empty, over a size limit or not valid YAML.
    """
    try:
        with path.open("rb") as file:
            return read_stream(file, path)
    except OSError as error:
        raise SettingsError(format_read_error(path, error)) from None


def read_stream(file: BinaryIO, path: Path) -> yaml.Node:
    """Like `read_document`, for an open `file`. `path` is used only in error messages."""
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise SettingsError(
            f"{path}: larger than {MAX_FILE_BYTES // 1024} KiB; is it the configuration file?"
        )
    try:
        return parse_document(_decode_text(content), path)
    except yaml.reader.ReaderError as error:
        line_number = content.count(b"\n", 0, error.position) + 1
        raise SettingsError(f"{path}:{line_number}: not UTF-8 text; save the file as UTF-8") from None


def parse_document(text: str, path: Path) -> yaml.Node:
    """Return the root node of `text`. `path` is used only in error messages."""
    lines = text.translate(TYPOGRAPHIC_TO_ASCII).splitlines()
    text = "\n".join(_replace_tabs_outside_indentation(line) for line in lines)
    try:
        _check_size_limits(text, path)
        documents = [node for node in yaml.compose_all(text, yaml.BaseLoader) if node.value]
    except yaml.MarkedYAMLError as error:
        raise SettingsError(_format_syntax_error(error, text, path)) from None
    if not documents:
        raise SettingsError(f"{path}:1: the file is empty, or contains only comments")
    if len(documents) > 1:
        line_number = documents[1].start_mark.line + 1
        raise SettingsError(f"{path}:{line_number}: a second document starts here; remove the `---` above it")
    root: yaml.Node = documents[0]
    return root


def is_blank(node: yaml.Node) -> bool:
    """Return whether `node` is an unquoted empty value, `~` or `null`."""
    is_plain_scalar = isinstance(node, yaml.ScalarNode) and not node.style
    return is_plain_scalar and node.value.casefold() in ("", "~", "null")


def is_block_mapping(node: yaml.Node) -> bool:
    return isinstance(node, yaml.MappingNode) and not node.flow_style


def get_document_text(document: yaml.Node) -> str:
    """Return the normalized text that `document` was parsed from. The nodes' marks index into it."""
    return str(document.start_mark.buffer).rstrip("\0")


def find_end_index(node: yaml.Node) -> int:
    """Return the index after the last character of `node`. A block's end mark is after the next comments."""
    if is_block_mapping(node):
        return find_end_index(node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return find_end_index(node.value[-1])
    return len(get_document_text(node)[: node.end_mark.index].rstrip())


def _decode_text(content: bytes) -> str:
    reader: Any = yaml.reader.Reader(content)
    return str(reader.buffer).strip("\ufeff\0")


def _replace_tabs_outside_indentation(line: str) -> str:
    """A tab in the indentation has no defined width, so it stays for the parser to reject."""
    content = line.lstrip()
    if not content or content.startswith("#"):
        return line.replace("\t", " ").rstrip()
    indentation = line[: -len(content)]
    return indentation + content.replace("\t", " ")


def _check_size_limits(text: str, path: Path) -> None:
    """Enforce `MAX_DEPTH` and `MAX_VALUE_COUNT` on the event stream, before any recursion."""
    value_count = 0
    open_collections: list[_OpenCollection] = []
    value_counts_by_anchor: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append(_OpenCollection(event.anchor, value_count))
            # An alias inside its own anchor expands without end.
            value_counts_by_anchor[event.anchor] = MAX_VALUE_COUNT
        elif isinstance(event, yaml.CollectionEndEvent):
            collection = open_collections.pop()
            value_counts_by_anchor[collection.anchor] = value_count - collection.initial_value_count
        if isinstance(event, yaml.AliasEvent):
            value_count += value_counts_by_anchor.get(event.anchor, 1)
        else:
            value_count += 1
        if len(open_collections) > MAX_DEPTH or value_count > MAX_VALUE_COUNT:
            line_number = event.start_mark.line + 1 if event.start_mark else 1
            raise SettingsError(
                f"{path}:{line_number}: over {MAX_DEPTH} levels or {MAX_VALUE_COUNT} values; simplify it"
            )


def _format_syntax_error(error: yaml.MarkedYAMLError, text: str, path: Path) -> str:
    context = error.context or ""
    is_unterminated = any(word in context for word in ("flow", "quoted", "simple key"))
    mark = error.context_mark if is_unterminated else error.problem_mark
    line_index = mark.line if mark else 0
    lines = [*text.split("\n"), ""]
    if lines[line_index].lstrip(" ").startswith("\t"):
        hint = "indented with a tab; use spaces"
    elif lines[line_index].startswith("```"):
        hint = "this is a Markdown code fence; remove the lines that start with ```"
    elif "flow" in context:
        hint = "a bracket that opens here is not closed, or a comma is missing"
    elif "quoted" in context:
        hint = "a quotation mark that opens here is not closed, or a backslash is inside double quotes"
    else:
        hint = "write `key: value` with a space after the colon, and indent the keys of a section equally"
    return f"{path}:{line_index + 1}: not valid YAML ({error.problem or ''}): {hint}"
