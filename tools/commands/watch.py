"""Show the running service's tracks and counts in the terminal, for a walk test.

It receives positions and events, and no images.
"""

import argparse
import math

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument(
        "--seconds",
        type=parse_positive_number,
        default=math.inf,
        help="end after this long (default: at Ctrl-C)",
    )
    parser.add_argument("--bell", action="store_true", help="ring the terminal's bell at each crossing")


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.watch import run_walk_test

    run_walk_test(arguments.config, arguments.seconds, ring_bell=arguments.bell)
    return 0
