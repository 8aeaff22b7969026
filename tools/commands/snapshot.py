"""Save one image, overlaid with the lines, zones, a grid and the size of a person.

The image comes from the running service or, if that is stopped, from the camera.
"""

import argparse
from pathlib import Path

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "output", type=Path, nargs="?", default=Path("snapshot.jpg"), help="(default: %(default)s)"
    )
    add_config_argument(parser)
    parser.add_argument("--draft", type=Path, metavar="FILE", help="draw these sections before applying them")
    parser.add_argument("--from", dest="clip", type=Path, metavar="CLIP", help="use a recording")
    parser.add_argument(
        "--after",
        type=parse_positive_number,
        default=0,
        metavar="SECONDS",
        help="a delay, to step into view",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.snapshot import save_snapshot

    save_snapshot(arguments.config, arguments.output, arguments.draft, arguments.clip, arguments.after)
    print(f"Wrote {arguments.output}.")
    return 0
