"""Rejects the words that always have a standard technical term. CONTRIBUTING.md has the rule."""

import re

import pytest

from tests.support.commands import ROOT

REPLACEMENTS = {
    r"patience": "timeout",
    r"sureness|surer|surest": "confidence",
    r"heirs?|bequeath\w*": "successor",
    r"mend(?:s|ed|ing)?": "fix, repair",
    r"wanted": "expected, requested",
    r"eventually": "wait_until",
    r"refusals?": "error",
    r"couriers?": "dispatcher",
    r"eyesight": "camera monitor",
    r"upkeep": "background update",
    r"sightings?": "observation",
    r"newborns?": "tentative track",
    r"folders?": "directory",
    r"pictures?": "image",
}
# Keys of released formats, and names that other programs define.
RELEASED_NAMES = re.compile(
    r"""WantedBy|TRACKER\w+_FOLDER|folder_fps|cells_wanted|upkeep_deferred|upkeep_ms|floor\[\]\.picture|\bpicture:|mark\.picture"""
    r"""|["'`](?:pictures?|picture_shape|refusals|sightings|upkeep)["'`]"""
)
DIRECTORIES = [
    "algorithms",
    "appliance",
    "benchmarks",
    "common",
    "docs",
    "hal",
    "library",
    "server",
    "systemd",
    "tests",
    "tools",
    "training",
]
SUFFIXES = {".css", ".html", ".js", ".md", ".py", ".service", ".sh", ".sql"}


def find_rejected_words(line):
    """Return (word, replacement) for each rejected word, in prose, snake_case or CamelCase."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", RELEASED_NAMES.sub("", line)).lower()
    return [
        (match, replacement)
        for pattern, replacement in REPLACEMENTS.items()
        for match in re.findall(rf"\b(?:{pattern})\b", words)
    ]


@pytest.mark.parametrize("line", ["max_patience_s = 1", "class OutputFolder:", "# Mends the file."])
def test_find_rejected_words_sees_every_naming_style(line):
    assert len(find_rejected_words(line)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("directory", DIRECTORIES)
def test_directory_has_no_rejected_word(directory):
    paths = [
        path
        for path in (ROOT / directory).rglob("*")
        if path.suffix in SUFFIXES and "vendor" not in path.parts
    ]
    findings = [
        f"{path.relative_to(ROOT)}:{line_number}: {word} -> {replacement}"
        for path in paths
        if path.name != "test_vocabulary.py"
        for line_number, line in enumerate([path.name, *path.read_text().splitlines()])
        for word, replacement in find_rejected_words(line)
    ]
    assert not findings, "\n".join(findings)
