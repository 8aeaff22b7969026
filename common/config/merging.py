"""Merges a device's settings by key. It works on nodes, so that errors keep their line numbers."""

import yaml

from transom.common.config.decoder import KeyPath
from transom.common.config.scalars import normalize_key
from transom.common.config.tree import MAPPING_TAG, get_key_name
from transom.common.config.yaml_loader import is_blank

METHOD_KEY = "method"


def merge_nodes(base: yaml.Node | None, patch: yaml.Node, key: KeyPath = ()) -> yaml.Node:
    """Return `base` with the values of `patch`.

    Mappings are merged, and a scalar or a list is replaced. A blank value removes its key. A mapping that
    selects another `method` is replaced, because options belong to one method.
    """
    if not isinstance(patch, yaml.MappingNode):
        return patch
    if isinstance(base, yaml.ScalarNode) and _is_method_choice(key) and not is_blank(base):
        method_key = yaml.ScalarNode(base.tag, METHOD_KEY, base.start_mark, base.end_mark)
        base = yaml.MappingNode(MAPPING_TAG, [(method_key, base)])
    is_mergeable = isinstance(base, yaml.MappingNode) and not _changes_method(base, patch)
    base_entries = base.value if base and is_mergeable else []
    entries = list(base_entries)
    indices = {get_key_name(key_node, key).casefold(): index for index, (key_node, _) in enumerate(entries)}
    removed_indices = set()
    for key_node, value_node in patch.value:
        name = get_key_name(key_node, key)
        # A key that `patch` repeats is appended, for the decoder to report.
        index = indices.pop(name.casefold(), None)
        if is_blank(value_node):
            removed_indices.add(index)
        elif index is None:
            entries.append((key_node, merge_nodes(None, value_node, (*key, name))))
        else:
            base_key, base_value = entries[index]
            # Counts are stored by name, so a line keeps its spelling.
            merged_key = yaml.ScalarNode(key_node.tag, base_key.value, key_node.start_mark, key_node.end_mark)
            entries[index] = (merged_key, merge_nodes(base_value, value_node, (*key, name)))
    kept_entries = [entry for index, entry in enumerate(entries) if index not in removed_indices]
    return yaml.MappingNode(MAPPING_TAG, kept_entries, patch.start_mark, patch.end_mark)


def _is_method_choice(key: KeyPath) -> bool:
    return key == ("detector",) or (len(key) == 2 and key[0] == "tracker")


def _changes_method(base: yaml.Node, patch: yaml.Node) -> bool:
    base_method = _find_method_name(base)
    patch_method = _find_method_name(patch)
    return None not in (base_method, patch_method) and base_method != patch_method


def _find_method_name(node: yaml.Node) -> str | None:
    for key_node, value_node in node.value:
        if normalize_key(str(key_node.value)) == METHOD_KEY and isinstance(value_node, yaml.ScalarNode):
            return normalize_key(value_node.value)
    return None
