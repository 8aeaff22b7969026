"""Shell completion. The script is static, so pressing Tab starts no Python process."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import shtab


def format_completion_script(parser: argparse.ArgumentParser, shell: str) -> str:
    for action in _list_actions(parser):
        if action.type is Path or "FILE" in str(action.metavar):
            action.complete = shtab.FILE  # type: ignore[attr-defined]
    return str(shtab.complete(parser, shell))


def _list_actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    # argparse has no public list of a parser's arguments.
    for action in parser._actions:
        yield action
        if isinstance(action, argparse._SubParsersAction):
            for subparser in action.choices.values():
                yield from _list_actions(subparser)
