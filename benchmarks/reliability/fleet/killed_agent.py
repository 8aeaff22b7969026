"""Runs the agent on its pending state, and sends itself SIGKILL before the step whose number is the argument.

A step is the renaming of a file or link, which is how the agent changes anything, or the start of a program.
"""

import itertools
import os
import signal
import sys

from transom.appliance.agent.layout import BoardLayout
from transom.appliance.agent.main_loop import Agent

STEP_EVENTS = ("os.rename", "subprocess.Popen")


def main() -> None:
    fatal_step = int(sys.argv[1])
    step_numbers = itertools.count(1)

    def kill_before_step(event: str, _: object) -> None:
        if event in STEP_EVENTS and next(step_numbers) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    agent = Agent(BoardLayout.from_environment(), camera="")
    assert agent.enrolment
    payload = sys.stdin.buffer.read()
    sys.dont_write_bytecode = True
    sys.addaudithook(kill_before_step)
    agent.receive_payload(payload)
    agent.install_pending_state(agent.enrolment)


if __name__ == "__main__":
    main()
