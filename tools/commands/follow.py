"""Track one target through any video, from its box in the first frame.

Prints MOTChallenge text: frame, 1, left, top, width, height and confidence.
"""

import argparse
import re
from pathlib import Path

from transom.tools.method_arguments import add_method_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a video file or a directory of images")
    parser.add_argument(
        "--box",
        type=_parse_box,
        required=True,
        metavar="X,Y,W,H",
        help="left, top, width and height, in pixels",
    )
    add_method_arguments(parser, "wsl", "a follower method")
    parser.add_argument(
        "--render", type=Path, metavar="OUT.mp4", help="write a video with the box and contours drawn"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.follow import follow_video

    follow_video(arguments.video, arguments.box, arguments.method, dict(arguments.options), arguments.render)
    return 0


def _parse_box(text: str) -> list[float]:
    values = re.split(r"[\s,;]+", text.strip("[]() "))
    if len(values) != 4 or not all(re.fullmatch(r"-?\d{1,6}(\.\d*)?", value) for value in values):
        raise argparse.ArgumentTypeError(f"{text!r} is not four numbers, as in 120,80,40,60")
    return [float(value) for value in values]
