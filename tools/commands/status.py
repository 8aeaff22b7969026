"""Show the running service's health and totals.

The exit status is 0 while it is counting, 1 if it is not running or receives no frames, and 3 if the image is
dark, covered or frozen, or the camera has moved.
"""

import argparse

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument(
        "--wait",
        type=parse_positive_number,
        default=0,
        metavar="SECONDS",
        help="timeout for the service to start counting",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.appliance.control.client import ServiceClient
    from transom.tools.commissioning.status import (
        format_status,
        format_status_json,
        get_exit_status,
        wait_for_counting,
    )

    status = wait_for_counting(ServiceClient(arguments.config), arguments.wait)
    print(format_status_json(status) if arguments.json else format_status(status, arguments.config))
    return get_exit_status(status)
