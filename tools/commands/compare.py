"""Run every method on a recording, and rank them by accuracy, time and memory.

Each run replaces one method and keeps the other settings.
"""

import argparse
from pathlib import Path

from transom.tools.arguments import add_config_argument

ROLES = ("detector", "motion", "association", "follower", "recognition")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="a video, or a directory of images")
    add_config_argument(parser)
    parser.add_argument("--truth", type=Path, metavar="FILE", help="a ground-truth CSV of time and direction")
    parser.add_argument(
        "--only", nargs="+", choices=ROLES, default=ROLES, metavar="ROLE", help=", ".join(ROLES)
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.evaluation.ranking import rank_methods

    print(rank_methods(arguments.recording, arguments.config, arguments.truth, arguments.only))
    return 0
