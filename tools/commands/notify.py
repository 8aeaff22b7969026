"""Validate the server's alerts file, and send a test notification to each of its destinations."""

import argparse
import sys
from pathlib import Path

from transom.common.errors import SettingsError, TransomError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--alerts", required=True, type=Path, metavar="FILE", help="as for `transom serve`")


def run(arguments: argparse.Namespace) -> int:
    try:
        from transom.server.alerts.destinations import DeliveryError, Notification
    except ModuleNotFoundError as error:
        raise TransomError(f"{error}; in the checkout, run pip install '.[server]'") from None
    from transom.server.alerts.settings import load_alert_settings

    destinations = load_alert_settings(arguments.alerts).create_destinations()
    if not destinations:
        raise SettingsError(f"{arguments.alerts}: destinations: is empty; add at least one")
    notification = Notification("[Transom] Test", "This destination receives Transom's notifications.")
    exit_status = 0
    for destination in destinations:
        try:
            destination.send_notification(notification)
        except DeliveryError as error:
            print(error, file=sys.stderr)
            exit_status = error.exit_status
        else:
            print(f"notified {destination.name}")
    return exit_status
