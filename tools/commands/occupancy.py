"""Correct an area's occupancy in the running service."""

import argparse

from transom.tools.arguments import add_config_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("area", nargs="?", help="a name under `occupancy`; required if there are several")
    parser.add_argument("--set", type=int, required=True, metavar="N", help="the number of people inside")
    add_config_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from transom.appliance.control.client import ServiceClient

    client = ServiceClient(arguments.config)
    result = client.send_request("set_occupancy", area=arguments.area, count=arguments.set)
    print(f"{result['area']}: {arguments.set} inside (was {result['was']})")
    return 0
