"""Check the camera, clock, broker, permissions, disk and this board's speed.

Each problem is printed with its fix. It changes nothing, publishes nothing, and can run beside the service.
"""

import argparse

from transom.tools.arguments import add_config_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.diagnostics.runner import run_checks

    has_failure = False
    for result in run_checks(arguments.config):
        print(result, flush=True)
        has_failure |= result.status == "FAIL"
    return int(has_failure)
