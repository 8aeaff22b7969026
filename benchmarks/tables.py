"""Markdown tables that a benchmark prints and writes into a documentation page."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2


class CheckedTable(NamedTuple):
    text: str
    missed_goals: Sequence[str] = ()
    """One message for each goal of `benchmarks.goals` that the measurements exceed."""


TableBuilder = Callable[[Path], str | CheckedTable]


def format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def write_table(page_path: Path, name: str, text: str) -> None:
    """Replace the lines between `<!-- name -->` and the next `<!-- end -->` in the page with `text`.

    Raises:
        ValueError: The page does not have exactly one such pair of markers.
    """
    parts = re.split(f"(?s)<!-- {name} -->.*?<!-- end -->", page_path.read_text())
    if len(parts) != 2:
        raise ValueError(f"{page_path} must have one `<!-- {name} -->` marker, found {len(parts) - 1}")
    page_path.write_text(f"<!-- {name} -->\n{text}\n<!-- end -->".join(parts))


def run_tables(
    description: str | None,
    builders: Mapping[str, TableBuilder],
    input_help: str = "the directory that contains `benchmarks` and `footage`",
) -> None:
    """Parse the command line, and print the table of each selected builder, which gets the input path.

    Exits with status 1 after the last table if any goal was missed.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("input", type=Path, help=input_help)
    parser.add_argument("--only", nargs="+", choices=builders, default=builders)
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="also write the tables into this page")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    missed_goals: list[str] = []
    for name in arguments.only:
        result = builders[name](arguments.input)
        table = CheckedTable(result) if isinstance(result, str) else result
        print(table.text, end="\n\n", flush=True)
        if arguments.page:
            write_table(arguments.page, name, table.text)
        missed_goals += table.missed_goals
    if missed_goals:
        sys.exit("\n".join(missed_goals))
