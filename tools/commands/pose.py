"""Track one person's 3D pose, with a model trained on your motion capture.

Prints each frame's joint positions as JSON Lines, in metres: right of the camera, away from it, and up.
"""

import argparse
from pathlib import Path

from transom.tools.arguments import add_config_argument, make_integer_parser


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", type=Path, metavar="RECORDING", help="a recording that starts with an empty scene"
    )
    add_config_argument(parser)
    parser.add_argument(
        "--motion",
        type=Path,
        nargs="+",
        required=True,
        metavar="FILE.amc",
        help="motion capture files, each in the directory of its .asf skeleton",
    )
    parser.add_argument(
        "--motion-fps",
        type=make_integer_parser(10, 1000),
        default=120,
        metavar="N",
        help="frame rate of the motion files (default: %(default)s)",
    )
    parser.add_argument(
        "--method", default="gcmfa-pose", metavar="NAME", help="a pose method (default: %(default)s)"
    )
    parser.add_argument(
        "--evaluations",
        type=make_integer_parser(50, 100_000),
        default=600,
        metavar="N",
        help="poses evaluated per frame (default: %(default)s)",
    )
    parser.add_argument(
        "--render", type=Path, metavar="OUT.mp4", help="write a video with the skeleton drawn"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.pose.command import track_pose

    track_pose(arguments)
    return 0
