"""Run the fleet agent, which installs signed settings and releases on this device.

systemd starts it as root. Without `fleet.public_key` in the settings, it exits and connects to nothing.
"""

import argparse
import logging

from transom.common.errors import TransomError

EXIT_RESTART = 75
"""systemd then starts the agent of the release that has been kept."""

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--camera", default="", metavar="NAME", help="a further camera of this board")
    parser.add_argument(
        "--self-test", action="store_true", help="log in to the broker, print the store's format, and exit"
    )


def run(arguments: argparse.Namespace) -> int:
    import msgspec

    from transom.appliance.agent.layout import BoardLayout
    from transom.appliance.agent.main_loop import Agent
    from transom.appliance.agent.preflight import run_self_test

    agent = Agent(BoardLayout.from_environment(), arguments.camera)
    if arguments.self_test:
        if agent.enrolment is None:
            raise TransomError("fleet.public_key is not set")
        print(msgspec.json.encode(run_self_test(agent.enrolment)).decode())
        return 0
    agent.run()
    if agent.is_outdated:
        return EXIT_RESTART
    log.info("fleet.public_key is not set, so this device accepts no remote change")
    return 0
