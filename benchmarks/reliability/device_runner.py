"""Starts, stops and queries the process of one board in the fault benchmark."""

import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.benchmarks.reliability.in_process_service import write_settings
from transom.benchmarks.reliability.released_device import DeviceProgram
from transom.benchmarks.reliability.world import BOOT_LOG_FILE_NAME, World, write_world
from transom.benchmarks.waiting import wait_until
from transom.common.errors import TransomError

RECOVERY_TIMEOUT_S = 180.0
STANDBY_SCRIPT = """
import pathlib, sys, {module}
if sys.stdin.read():
    {module}.main(pathlib.Path(sys.argv[1]))
"""
"""Imports the program, and starts it on any input. A restart then does not wait for the imports."""


class FrameRecord(NamedTuple):
    """Both are world times."""

    capture_time_s: float
    completion_time_s: float


@dataclass
class ProcessRun:
    frame_log_path: Path
    kill_time_s: float | None = None
    """The world time of SIGKILL, or None after a clean stop."""

    def read_frames(self) -> list[FrameRecord]:
        *complete_lines, _ = self.frame_log_path.read_text().split("\n")
        return [FrameRecord(*map(float, line.split())) for line in complete_lines]


class DeviceRunner:
    def __init__(
        self,
        program: DeviceProgram,
        directory: Path,
        sections: dict[str, Any],
        world: World,
        log_file: BinaryIO,
    ) -> None:
        """Write the configuration and the world file into the new `directory`."""
        self.world = world
        self.sections = sections
        self.runs: list[ProcessRun] = []
        self._program = program
        self._directory = directory
        self._runtime_directory = directory / "run"
        self._log_file = log_file
        self._boot_times_s = {world.boot_id: world.boot_time_s}
        self._process: subprocess.Popen[bytes] | None = None
        self._standby_process: subprocess.Popen[bytes] | None = None
        self._client = ServiceClient(write_settings(directory, sections))
        self.state_dir = self._client.state_dir
        write_world(directory, world)
        (directory / BOOT_LOG_FILE_NAME).touch()

    def start(self) -> None:
        self._process = self._standby_process or self._spawn_standby_process()
        self.runs.append(ProcessRun(self._get_frame_log_path()))
        assert self._process.stdin is not None
        with self._process.stdin as stdin:
            stdin.write(b"start")
        # Only the board with people restarts often.
        self._standby_process = self._spawn_standby_process() if self.world.has_people else None

    def close(self) -> None:
        self.kill()
        if self._standby_process is not None:
            self._standby_process.kill()
            self._standby_process.communicate()

    def stop(self) -> None:
        """Stop with SIGTERM, once the service has started.

        Raises:
            TransomError: The exit status is not 0.
        """
        self.wait_until_counting()
        process = self._get_running_process()
        process.terminate()
        exit_status = process.wait(RECOVERY_TIMEOUT_S)
        if exit_status:
            raise TransomError(
                f"{self._directory} exited with status {exit_status}; see {self._log_file.name}"
            )

    def kill(self) -> None:
        if self._process is not None and self._process.poll() is None:
            self.runs[-1].kill_time_s = self.world.now()
            self._process.kill()
            self._process.wait()

    def reboot(self) -> None:
        """Clear volatile memory, and restart the boot clock. The process must have ended."""
        if self._runtime_directory.exists():
            shutil.rmtree(self._runtime_directory)
        boot_id = f"{self.world.machine_id}-{len(self._boot_times_s)}"
        self._boot_times_s[boot_id] = round(self.world.now(), 3)
        self.update_world(boot_id=boot_id, boot_time_s=self._boot_times_s[boot_id])

    def reload(self) -> None:
        self._get_running_process().send_signal(signal.SIGHUP)

    def update_config(self, **sections: object) -> None:
        self.sections = self.sections | sections
        write_settings(self._directory, self.sections)

    def update_world(self, **changes: object) -> None:
        self.world = msgspec.structs.replace(self.world, **changes)
        write_world(self._directory, self.world)

    def free_disk(self) -> None:
        """End a full-disk fault, and wait until the outbox has moved its messages from memory to the disk."""
        self.update_world(is_disk_full=False)
        # The second check catches a write that was failing during the first.
        for _ in range(2):
            time.sleep(0.1)
            wait_until(lambda: self.get_health().get("outbox") == "card", RECOVERY_TIMEOUT_S)

    def wait_until_counting(self) -> None:
        wait_until(self.get_health, RECOVERY_TIMEOUT_S)

    def get_health(self) -> dict[str, Any]:
        """Return the `health` payload, or {} until the first frame has been processed."""
        self._get_running_process()
        try:
            status = self._client.get_status()
        except ServiceUnavailableError:
            return {}
        return status.health if status.frame_count else {}

    def read_boot_times(self) -> dict[str, float]:
        """Return the world time of `t = 0` for each value of `boot` that this board has sent."""
        entries = map(str.split, (self._directory / BOOT_LOG_FILE_NAME).read_text().splitlines())
        return self._boot_times_s | {boot: float(boot_time_s) for boot, boot_time_s in entries}

    def _get_frame_log_path(self) -> Path:
        """Return the path for the next run."""
        return self._directory / f"frames-{len(self.runs)}"

    def _spawn_standby_process(self) -> "subprocess.Popen[bytes]":
        script = STANDBY_SCRIPT.format(module=self._program.module)
        with self._get_frame_log_path().open("wb") as frame_log:
            return subprocess.Popen(
                [sys.executable, "-c", script, str(self._directory)],
                cwd=self._program.source_directory,
                env=os.environ | {"RUNTIME_DIRECTORY": str(self._runtime_directory)},
                stdin=subprocess.PIPE,
                stdout=frame_log,
                stderr=self._log_file,
            )

    def _get_running_process(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self._process.poll() is not None:
            raise TransomError(f"{self._directory} is not running; see {self._log_file.name}")
        return self._process
