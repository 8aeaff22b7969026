"""Measure how large people appear, and suggest a position for the line.

It observes people walking, or maps the floor in metres from your measurements. It changes nothing: the draft
for `transom apply` goes to standard output.
"""

import argparse
from pathlib import Path

from transom.tools.arguments import add_config_argument, parse_positive_number


def parse_floor_mark(text: str) -> tuple[tuple[float, float], tuple[float, float]]:
    """Parse `X,Y=MX,MY` into a position in the image and a position on the floor."""
    try:
        x, y, floor_x_m, floor_y_m = (
            float(number) for point in text.split("=") for number in point.split(",")
        )
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not in the form 0.2,0.8=0,1.5") from None
    return (x, y), (floor_x_m, floor_y_m)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument(
        "--seconds",
        type=parse_positive_number,
        help="how long to observe (default: 60, or 0 when mapping)",
    )
    parser.add_argument("--from", dest="clip", type=Path, metavar="CLIP", help="observe a recording")
    parser.add_argument(
        "--inside",
        type=str.lower,
        choices=("top", "bottom", "left", "right"),
        help="the edge of the image towards which people enter (default: the line's current inside)",
    )
    floor_group = parser.add_argument_group("mapping the floor")
    floor_group.add_argument(
        "--height", type=parse_positive_number, metavar="METRES", help="from the floor to the lens"
    )
    floor_group.add_argument(
        "--lens", type=parse_positive_number, metavar="DEGREES", help="the horizontal field of view"
    )
    floor_group.add_argument(
        "--tilt", type=float, metavar="DEGREES", help="from straight down, towards the top"
    )
    floor_group.add_argument("--fisheye", action="store_true", help="the lens bends straight edges")
    floor_group.add_argument(
        "--mark",
        type=parse_floor_mark,
        action="append",
        default=[],
        metavar="X,Y=MX,MY",
        help="instead of --lens, at least four times: a floor mark, in the image and in metres",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.calibrate import MountGeometry, create_calibration_draft

    mount = MountGeometry(
        height_m=arguments.height,
        lens_degrees=arguments.lens,
        tilt_degrees=arguments.tilt,
        is_fisheye=arguments.fisheye,
        floor_marks=arguments.mark,
    )
    draft = create_calibration_draft(
        arguments.config,
        mount,
        duration_s=arguments.seconds,
        clip_path=arguments.clip,
        inside_edge=arguments.inside,
    )
    print(draft, end="")
    return 0
