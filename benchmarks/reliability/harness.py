"""Devices, Mosquitto and a collector as separate processes, with fault injection."""

import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec

from transom.benchmarks.reliability.database_backup import RestorableDatabase
from transom.benchmarks.reliability.device_runner import DeviceRunner
from transom.benchmarks.reliability.fake_camera import DOORWAY_SECTIONS, OPTIONAL_ZONES
from transom.benchmarks.reliability.faulty_disk import discard_unsynced_writes
from transom.benchmarks.reliability.outbox_files import copy_outbox
from transom.benchmarks.reliability.released_device import CURRENT_DEVICE, DeviceProgram
from transom.benchmarks.reliability.tcp_proxy import TcpProxy
from transom.benchmarks.reliability.world import World
from transom.common.errors import TransomError
from transom.server.db.base import open_database
from transom.tools.local_broker import LocalBroker

MAX_CLOCK_ERROR_S = 1.7e9
"""Enough to set the clock back to about 1970."""
FULL_DISK_BEFORE_STOP_S = 0.7
"""Long enough for a crossing to fail its commit."""
DEVICE_NAMES = ("front", "side", "back")
DEVICE_SECTIONS = DOORWAY_SECTIONS | {
    "device": {"id": DEVICE_NAMES[0]},
    "counts": {"interval_s": 5},
    # Prevents load shedding, so that the reference run processes the same frames.
    "budget": {"latency_ms": 1e4},
}

Recovery = Callable[[], None]
"""Ends a fault."""
Fault = Callable[[], Recovery | None]


class FaultHarness:
    """Each fault is a method. It returns a `Recovery` if the fault persists after the call.

    Attributes:
        device: The board under which people walk.
        spare_boards: Boards with an empty doorway, each with a cloned outbox or one that a restore replaced.
    """

    def __init__(
        self,
        directory: Path,
        database: RestorableDatabase,
        program: DeviceProgram,
        rng: random.Random,
        stack: ExitStack,
    ) -> None:
        """Start the processes. `stack` ends them."""
        self.spare_boards: list[DeviceRunner] = []
        self._directory = directory
        self._backup_directory = directory / "backup"
        self._database = database
        self._program = program
        self._rng = rng
        self._stack = stack
        self._collector: subprocess.Popen[bytes] | None = None
        self._log_file = stack.enter_context((directory / "log").open("ab"))
        self._broker = stack.enter_context(LocalBroker(directory))
        self.proxy = stack.enter_context(TcpProxy(self._broker.port))
        with open_database(database.url, write=True):
            pass  # Creates the schema, which the first backup needs.
        database.back_up()
        self._start_collector()
        stack.callback(self._end_collector)
        world = World(time.monotonic(), round(time.time(), 3))
        sections = DEVICE_SECTIONS | {"mqtt": {"url": self.proxy.url}}
        self.device = DeviceRunner(program, directory / "device", sections, world, self._log_file)
        self.device.start()
        stack.callback(self.device.close)

    @property
    def faults(self) -> list[Fault]:
        """The released device gets only the faults that its own code survives."""
        faults: list[Fault] = [
            self.kill_device,
            self.cut_power,
            self.kill_broker,
            self.kill_collector,
            self.restore_collector,
            self.cut_network,
            self.fill_disk,
            self.step_clock,
        ]
        if self._program == CURRENT_DEVICE:
            faults += [
                self.restore_device,
                self.clone_device,
                self.rename_device,
                self.reload_device,
                self.stop_on_full_disk,
            ]
        return faults

    def kill_device(self) -> None:
        """Also takes the backup that `restore_device` and `clone_device` use."""
        # Messages that are only in memory cannot survive SIGKILL, so a full disk is freed first.
        self.device.free_disk()
        self.device.kill()
        copy_outbox(self.device.state_dir, self._backup_directory)
        self.device.start()

    def cut_power(self) -> Recovery:
        """Discard the unsynced writes, and reboot with an unsynchronized clock."""
        self.device.free_disk()
        self.device.kill()
        discard_unsynced_writes(self.device.state_dir)
        self.device.reboot()
        synchronize_clock = self.step_clock()
        self.device.start()
        return synchronize_clock

    def restore_device(self) -> None:
        """Replace the outbox with the backup, with or without a reboot. A spare board keeps the old one."""
        self.device.stop()
        self._add_spare_board(self.device.state_dir)
        copy_outbox(self._backup_directory, self.device.state_dir)
        if self._rng.random() < 0.5:
            self.device.reboot()
        self.device.start()

    def clone_device(self) -> Recovery:
        """Run a copy of the backup on another board, under the same name or another."""
        clone = self._add_spare_board(self._backup_directory)
        clone.update_config(device={"id": self._rng.choice(DEVICE_NAMES)})
        clone.start()
        return clone.kill

    def rename_device(self) -> None:
        self.device.stop()
        other_names = [name for name in DEVICE_NAMES if name != self.device.sections["device"]["id"]]
        self.device.update_config(device={"id": self._rng.choice(other_names)})
        self.device.start()

    def reload_device(self) -> None:
        """Add or remove a zone, which changes the pipeline's settings."""
        self.device.update_config(zones={} if self.device.sections.get("zones") else OPTIONAL_ZONES)
        self.device.reload()

    def stop_on_full_disk(self) -> None:
        free_disk = self.fill_disk()
        time.sleep(FULL_DISK_BEFORE_STOP_S)
        self.device.stop()
        free_disk()
        self.device.start()

    def kill_broker(self) -> Recovery:
        """The broker loses its sessions, its retained messages and the messages that it has acknowledged."""
        self._broker.stop(kill=True)
        return self._broker.start

    def kill_collector(self) -> Recovery:
        """Also takes the backup that `restore_collector` uses."""
        self._end_collector()
        self._database.back_up()
        return self._start_collector

    def restore_collector(self) -> Recovery:
        self._end_collector()
        self._database.restore()
        return self._start_collector

    def cut_network(self) -> Recovery:
        self.proxy.mode = "disconnect" if self._rng.random() < 0.5 else "discard"
        return self._restore_network

    def fill_disk(self) -> Recovery:
        self.device.update_world(is_disk_full=True)
        return lambda: self.device.update_world(is_disk_full=False)

    def step_clock(self) -> Recovery:
        error_s = self._rng.choice((-1, 1)) * MAX_CLOCK_ERROR_S ** self._rng.random()
        self.device.update_world(clock_error_s=round(error_s, 3))
        return lambda: self.device.update_world(clock_error_s=0.0)

    def restart_collector(self) -> None:
        self._end_collector()
        self._start_collector()

    def _add_spare_board(self, outbox_directory: Path) -> DeviceRunner:
        name = f"spare-{len(self.spare_boards)}"
        world = msgspec.structs.replace(
            self.device.world, machine_id=name, clock_error_s=0.0, is_disk_full=False, has_people=False
        )
        board = DeviceRunner(
            self._program, self._directory / name, self.device.sections, world, self._log_file
        )
        board.reboot()
        copy_outbox(outbox_directory, board.state_dir)
        self.spare_boards.append(board)
        self._stack.callback(board.close)
        return board

    def _restore_network(self) -> None:
        self.proxy.mode = "forward"

    def _start_collector(self) -> None:
        if self._collector is None:
            arguments = ["collect", "--mqtt", self._broker.url, "--db", self._database.url]
            self._collector = subprocess.Popen(
                [sys.executable, "-m", "transom", *arguments], stderr=self._log_file
            )

    def _end_collector(self) -> None:
        """Send SIGKILL.

        Raises:
            TransomError: The collector has exited by itself.
        """
        collector = self._collector
        self._collector = None
        if collector is None:
            return
        if collector.poll() is not None:
            raise TransomError(
                f"the collector exited with status {collector.returncode}; see {self._log_file.name}"
            )
        collector.kill()
        collector.wait()
