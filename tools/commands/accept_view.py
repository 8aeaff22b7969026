"""Accept the camera's current view, after the camera was moved.

This clears the alert `camera_knocked`. Check the lines first, with `transom snapshot` or `transom preview`.
"""

import argparse

from transom.tools.arguments import add_config_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from transom.appliance.control.client import ServiceClient

    ServiceClient(arguments.config).send_request("accept_view")
    print("The current view is now the camera's reference.")
    return 0
