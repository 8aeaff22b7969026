import random
import re
from pathlib import Path

import pytest

from transom.common.config.editing import edit_document
from transom.common.config.tree import convert_to_tree, format_tree
from transom.common.config.yaml_loader import get_document_text, parse_document

PATH = Path("site.yaml")
SCALARS = ["1", "0.5", "no", "null", "", "a: b", "x # y", "it's", "{", "*a", "- 1", "\u00e9", "a\nb", "a, b"]


def edit_text(text, target):
    return get_document_text(edit_document(parse_document(text, PATH), target, PATH))


def create_value(rng, depth):
    kind = rng.choice(["scalar", "list", "tree", "tree"]) if depth else "scalar"
    if kind == "tree":
        return {name: create_value(rng, depth - 1) for name in rng.sample("abcd", rng.randint(0, 3))}
    return rng.choice(SCALARS) if kind == "scalar" else rng.sample(SCALARS, rng.randint(0, 2))


def format_commented_lines(rng, tree, parent_key=""):
    """Each comment names its key."""
    for name, value in tree.items():
        key = parent_key + name
        indentation = "   " * len(parent_key)
        yield f"{indentation}# above-{key}"
        if isinstance(value, dict) and value and rng.random() < 0.7:
            yield f"{indentation}{name}:  # beside-{key}"
            yield from format_commented_lines(rng, value, key)
        else:
            yield f"{indentation}{name}: {format_tree(value, is_flow_style=True)}  # beside-{key}"


def has_key(tree, key):
    return not key or (isinstance(tree, dict) and key[0] in tree and has_key(tree[key[0]], key[1:]))


def test_random_edit_gives_target_and_keeps_comments_of_remaining_keys():
    rng = random.Random(0)
    for _ in range(100):
        original, target = ({name: create_value(rng, 2) for name in rng.sample("abcd", 3)} for _ in range(2))
        text = "\n".join(format_commented_lines(rng, original))
        edited = edit_text(text, target)
        assert convert_to_tree(parse_document(edited, PATH)) == target
        for comment, key in re.findall(r"(# \w+-(\w+))$", text, re.MULTILINE):
            if has_key(target, key):
                assert len(re.findall(f"{comment}$", edited, re.MULTILINE)) == 1


@pytest.mark.parametrize(
    ("text", "target", "expected_text"),
    [
        ("a: &x {b: 1}\nc: *x", {"a": {"b": "2"}, "c": {"b": "1"}}, "a: &x {b: 2}\nc: {b: 1}"),
        ("a:\nb: 1", {"a": "2", "b": "1"}, "a: 2\nb: 1"),
        ("a: {b: }", {"a": {"c": "1"}}, "a: {b: , c: 1 }"),
        ("a:\n- 1  # left\n- 2\nb: 1", {"a": ["3"], "b": "1"}, "# left\na: [3]\nb: 1"),
        ('{"a":1}', {"a": "2", "b": "3"}, '{"a": 2, b: 3}'),
        ("a: |\n  x\nb: 1", {"a": "y", "b": "1"}, "a: y\nb: 1"),
    ],
)
def test_edit_of_less_common_syntax(text, target, expected_text):
    assert edit_text(text, target) == expected_text
