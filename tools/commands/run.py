"""Run the service: count, store and publish until stopped.

SIGTERM stops it cleanly. SIGHUP reloads the configuration, and keeps the old one if the new one is invalid.
"""

import argparse
import signal
import sys

from transom.tools.arguments import add_config_argument

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    from transom.appliance.control.settings_file import SettingsFile
    from transom.appliance.service.main_loop import Service
    from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
    from transom.hal.camera.live import CameraStuckError

    # A signal during start-up is delivered once there is a service to handle it.
    early_signals: list[int] = []
    for signal_number in (signal.SIGHUP, *STOP_SIGNALS):
        signal.signal(signal_number, lambda number, _: early_signals.append(number))
    service = Service(SettingsFile(arguments.config, SERVICE_REQUIREMENTS))
    signal.signal(signal.SIGHUP, lambda *_: service.reload())
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, lambda *_: service.stop())
    for early_signal in early_signals:
        signal.raise_signal(early_signal)
    try:
        service.run()
    except CameraStuckError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0
