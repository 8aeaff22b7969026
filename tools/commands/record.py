"""Record the running service's frames, for `transom replay`.

An OUTPUT that ends in .mkv gets a video with each frame's capture time. One that ends in .jsonl gets only
the detections, with no images. Counting continues meanwhile.
"""

import argparse
from pathlib import Path

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="NAME.mkv or NAME.jsonl")
    add_config_argument(parser)
    parser.add_argument(
        "--seconds", type=parse_positive_number, default=60, help="the duration (default: %(default)s)"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.record import record_frames

    print(record_frames(arguments.config, arguments.output, arguments.seconds))
    return 0
