"""Combine several cameras on one floor plan: entrance counts, journeys and visit durations.

Reads tracks from one business day of the collector's database, or from the events of `transom replay`.
"""

import argparse
import math
from pathlib import Path

from transom.common.errors import SettingsError
from transom.tools.arguments import parse_date

MAX_START_TIME_S = 2**32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        type=Path,
        nargs="*",
        metavar="CAMERA.jsonl",
        help="replay events, named after the camera",
    )
    parser.add_argument(
        "--plan", type=Path, required=True, metavar="FILE", help="the site plan: cameras and entrances"
    )
    parser.add_argument(
        "--db", metavar="FILE_OR_URL", help="read the collector's database instead of recordings"
    )
    parser.add_argument(
        "--day",
        type=parse_date,
        metavar="DATE",
        help="business day for --db (default: the latest with tracks)",
    )
    parser.add_argument(
        "--began",
        type=_parse_start_time,
        action="append",
        default=[],
        metavar="CAMERA=SECONDS",
        help="start time of a recording, relative to the others; may be repeated",
    )
    parser.add_argument(
        "--store", action="store_true", help="fuse the day's stored counts again, after a change of the plan"
    )
    parser.add_argument("--events", type=Path, metavar="PATH", help="write JSON Lines; - is standard output")


def run(arguments: argparse.Namespace) -> int:
    from transom.server.multicamera.command import run_site
    from transom.tools.outputs import check_output_paths

    if bool(arguments.db) == bool(arguments.recordings):
        raise SettingsError("give either --db, or one file of replay events for each camera")
    if arguments.day and not arguments.db:
        raise SettingsError("--day requires --db; recordings are always read in full")
    if arguments.store and not arguments.db:
        raise SettingsError("--store requires --db")
    if arguments.began and arguments.db:
        raise SettingsError("--began cannot be used with --db; the database has each device's clock")
    input_paths = arguments.recordings or [Path(arguments.db)]
    check_output_paths([arguments.plan, *input_paths], [arguments.events])
    run_site(arguments)
    return 0


def _parse_start_time(text: str) -> tuple[str, float]:
    camera, _, number = text.partition("=")
    try:
        start_time_s = float(number)
    except ValueError:
        start_time_s = math.nan
    if not abs(start_time_s) < MAX_START_TIME_S:
        raise argparse.ArgumentTypeError(
            f"expected CAMERA=SECONDS with SECONDS below {MAX_START_TIME_S}, such as left=3.5; got {text!r}"
        )
    return camera.strip(), start_time_s
