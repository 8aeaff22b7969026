"""Write the foreground mask of each frame of a video from a fixed camera.

Each mask is a PNG file of the frame's size, named by frame number, with 255 for foreground.
"""

import argparse
from pathlib import Path

from transom.tools.method_arguments import add_method_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, metavar="VIDEO", help="a video file or a directory of images")
    parser.add_argument("output_directory", type=Path, metavar="DIRECTORY", help="a new or empty directory")
    add_method_arguments(parser, "gaussian-mixture", "a background model")


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.masks import write_masks

    mask_count = write_masks(
        arguments.video, arguments.output_directory, arguments.method, dict(arguments.options)
    )
    print(f"Wrote {mask_count} masks to {arguments.output_directory}")
    return 0
