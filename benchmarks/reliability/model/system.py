"""Devices, a broker and a collector on one `EventLoop`, with the means to advance and to recover them."""

import logging
import tempfile
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

from transom.benchmarks.reliability.model.broker import Broker
from transom.benchmarks.reliability.model.collector import SimulatedCollector
from transom.benchmarks.reliability.model.device import DirectorySnapshot, SimulatedDevice
from transom.benchmarks.reliability.model.event_loop import EventLoop
from transom.benchmarks.reliability.model.oracle import find_violations, read_view_crossings
from transom.benchmarks.reliability.model.traffic import MIN_ARRIVAL_INTERVAL_S, Person, find_person
from transom.benchmarks.reliability.model.transports import CollectorSubscriber, DeviceConnection
from transom.benchmarks.reliability.model.virtual_modules import substitute_modules
from transom.benchmarks.reliability.outbox_files import TMPFS_DIRECTORY
from transom.server.db.base import open_database

TICK_S = 0.25
RECOVERY_TICK_S = 10.0
MIN_HEALTHY_TICKS = 3
"""A late message could still make correct views wrong, so the checks start after this many ticks."""
MAX_RECOVERY_TICKS = 60


class DeliverySystem:
    """Only one may exist at a time, because it patches modules until `close`."""

    def __init__(self) -> None:
        self.loop = EventLoop()
        self.broker = Broker()
        self.devices: list[SimulatedDevice] = []
        self.people: list[Person] = []
        self.are_clocks_honest = True
        self._stack = ExitStack()
        self._directory = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir=TMPFS_DIRECTORY)))
        self.collector = SimulatedCollector(self.loop, self._directory)
        self._stack.enter_context(substitute_modules(self.loop))
        substitutes = {
            "transom.appliance.mqtt.uplink.Connection": partial(DeviceConnection, self.loop, self.broker),
            "transom.server.ingest.service.Subscriber": partial(CollectorSubscriber, self.loop, self.broker),
            # Parallel workers would otherwise compete for the same client ID on this host.
            "transom.server.ingest.service.reserve_client_id": lambda address, ids: nullcontext(next(ids)),
            "transom.appliance.storage.disk_reserve.RESERVE_BYTES": 1,
            # The objects of earlier sequences must stay collectable.
            "gc.freeze": lambda: None,
        }
        for target, substitute in substitutes.items():
            self._stack.enter_context(mock.patch(target, substitute))
        logging.disable(logging.ERROR)
        self._stack.callback(logging.disable, logging.NOTSET)
        self._stack.callback(self.collector.kill)
        self.collector.start()

    def close(self) -> None:
        self._stack.close()

    def add_device(self, name: str, state: DirectorySnapshot) -> None:
        directory = self._directory / f"board-{len(self.devices)}"
        self.devices.append(SimulatedDevice(self.loop, directory, name, self._stack, state))

    def add_person(self, device: SimulatedDevice) -> None:
        while self.people and self.loop.now_s < self.people[-1].start_time_s + MIN_ARRIVAL_INTERVAL_S:
            self.run_steps(1)
        person = Person(len(self.people), self.loop.now_s)
        self.people.append(person)
        device.people.append(person)

    def run_steps(self, step_count: int) -> None:
        """In each step, run one ready task, or else advance the clock by `TICK_S`."""
        for _ in range(step_count):
            if not self.loop.run_next_task():
                self.loop.now_s += TICK_S

    def stop_device(self, device: SimulatedDevice) -> None:
        device.request_stop()
        while device.is_running:
            self.run_steps(1)

    def list_stored_people(self, device: SimulatedDevice) -> set[Person]:
        return {find_person(self.people, crossing) for crossing in device.read_stored_crossings()}

    def list_collected_people(self) -> set[Person]:
        with open_database(self.collector.database.url) as database:
            return {crossing.person for crossing in read_view_crossings(database, self.people)}

    def recover(self) -> list[str]:
        """End all faults, and return the violations that remain after up to `MAX_RECOVERY_TICKS`."""
        surviving_people = self.list_collected_people()
        self.broker.is_running = True
        self.collector.start()
        for device in self.devices:
            device.is_disk_full = False
            device.disk.is_sync_failing = False
            device.clock.error_s = 0
            device.clock.claims_synchronized = True
        while self.people and self.people[-1].is_walking(self.loop.now_s):
            self.run_steps(1)
        self.loop.run_until_idle()
        healthy_tick_count = 0
        violations = ["stuck: a device has not recovered"]
        for _ in range(MAX_RECOVERY_TICKS):
            self._run_recovery_tick()
            if all(device.has_recovered for device in self.devices):
                healthy_tick_count += 1
            if healthy_tick_count >= MIN_HEALTHY_TICKS:
                violations = self._find_violations(surviving_people)
                if not violations:
                    break
        return violations

    def _run_recovery_tick(self) -> None:
        # The second, short tick lets the collector store what the devices have sent in the first.
        for duration_s in (RECOVERY_TICK_S, 1):
            self.loop.now_s += duration_s
            self.loop.run_until_idle()

    def _find_violations(self, collected_people: set[Person]) -> list[str]:
        surviving_people = collected_people.union(*map(self.list_stored_people, self.devices))
        with open_database(self.collector.database.url) as database:
            return find_violations(
                database, self.people, surviving_people, are_clocks_honest=self.are_clocks_honest
            )
