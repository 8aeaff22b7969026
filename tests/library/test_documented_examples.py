"""Runs the examples of docs/library.md."""

import re

import pytest

from tests.support.commands import ROOT


@pytest.mark.slow
def test_examples_print_what_their_comments_say(capsys):
    page = (ROOT / "docs" / "library.md").read_text()
    program = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page))
    expected_lines = re.findall(r"(?m)^print\(.*\)  # (.*)$", program)
    exec(program, {})
    assert len(expected_lines) >= 3
    assert capsys.readouterr().out.splitlines() == expected_lines
