"""Measure time and memory on this board, with a simulated doorway that needs no camera."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="use this configuration's methods and budget"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.diagnostics.board_benchmark import run_board_benchmark

    for line in run_board_benchmark(arguments.config):
        print(line, flush=True)
    return 0
