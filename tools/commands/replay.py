"""Count the people in a recording.

Runs as fast as possible, gives the same events on every run, and does not touch the service's state.
"""

import argparse
import re
from pathlib import Path

from transom.tools.arguments import add_config_argument, parse_fraction, parse_positive_number

MIN_FPS = 4
MAX_FPS = 240
MIN_SIDE_PIXELS = 16
MAX_SIDE_PIXELS = 8192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", type=Path, metavar="INPUT", help="a video, a directory of images, or detections"
    )
    add_config_argument(parser)
    parser.add_argument("--events", type=Path, metavar="PATH", help="write JSON Lines; - is standard output")
    parser.add_argument("--stats", type=Path, metavar="PATH", help="write time, memory and totals as JSON")
    parser.add_argument("--render", type=Path, metavar="OUT.mp4", help="draw lines, tracks and counts")
    parser.add_argument(
        "--slowdown",
        type=parse_positive_number,
        metavar="N",
        help="shed work and drop frames like a board N times slower",
    )
    parser.add_argument(
        "--fps", type=_parse_fps, metavar="RATE", help="the frame rate of an input that has no timestamps"
    )
    parser.add_argument("--publish", metavar="URL", help="publish the events to this MQTT broker")

    mot_group = parser.add_argument_group("MOTChallenge text")
    mot_group.add_argument(
        "--detections", type=Path, metavar="FILE", help="use these instead of the detector"
    )
    mot_group.add_argument(
        "--size", type=_parse_size, metavar="WIDTHxHEIGHT", help="the image size, if there is no video"
    )
    mot_group.add_argument("--mot", type=Path, metavar="PATH", help="write the tracks; - is standard output")

    evaluation_group = parser.add_argument_group("evaluation")
    evaluation_group.add_argument(
        "--truth", type=Path, metavar="FILE", help="compare with a ground-truth CSV of time and direction"
    )
    evaluation_group.add_argument(
        "--truth-kind",
        choices=("tally", "totals"),
        help="whether a row is people who crossed together, or a clicker's total (default: detected)",
    )
    evaluation_group.add_argument(
        "--accuracy",
        type=parse_fraction,
        default=0.95,
        metavar="FRACTION",
        help="the target accuracy for --truth (default: %(default)s)",
    )
    evaluation_group.add_argument(
        "--report",
        type=Path,
        metavar="OUT.html",
        help="with --truth: write a certificate that shows each error",
    )
    evaluation_group.add_argument(
        "--against",
        type=Path,
        metavar="OTHER.yaml",
        help="list the crossings that these settings gain and lose",
    )
    evaluation_group.add_argument(
        "--explain", action="store_true", help="print why each track was or was not counted"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.replay.command import run_replay

    if not (arguments.truth or arguments.report or arguments.against or arguments.explain):
        return run_replay(arguments)

    from transom.tools.evaluation.runner import ReplayEvaluator

    return run_replay(arguments, ReplayEvaluator)


def _parse_fps(text: str) -> float:
    fps = parse_positive_number(text)
    if not MIN_FPS <= fps <= MAX_FPS:
        raise argparse.ArgumentTypeError(f"{text!r} is not from {MIN_FPS} to {MAX_FPS} frames per second")
    return fps


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r" *([0-9]{1,5}) *[xX,\N{MULTIPLICATION SIGN}] *([0-9]{1,5}) *", text)
    if not match or not all(MIN_SIDE_PIXELS <= int(side) <= MAX_SIDE_PIXELS for side in match.groups()):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a size like 1920x1080, with sides from {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS}"
        )
    return int(match[1]), int(match[2])
