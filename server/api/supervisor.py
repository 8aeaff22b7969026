"""Runs the HTTP server and the background services together."""

import signal
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Protocol


class Service(Protocol):
    def run(self) -> None:
        """Block until `stop` is called."""

    def stop(self) -> None:
        """Make `run` return. It can be called more than once, and before `run`, from another thread."""


def run_services(services: Sequence[Service]) -> None:
    """Run each service in a thread until SIGTERM or SIGINT. If one fails, stop all and raise its error."""

    def stop_services(*_: object) -> None:
        for service in services:
            service.stop()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, stop_services)
    with ThreadPoolExecutor(len(services)) as executor:
        futures = [executor.submit(service.run) for service in services]
        wait(futures, return_when=FIRST_COMPLETED)
        stop_services()
    for future in futures:
        future.result()
