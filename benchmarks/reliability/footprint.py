"""Start-up time and memory of `transom run`, measured on a separate process."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from transom.appliance.control.client import ServiceClient
from transom.benchmarks.waiting import wait_until
from transom.common.units import HOUR_S
from transom.hal.memory import MemoryUsage, read_memory_usage

START_COUNT = 5
READY_TIMEOUT_S = 300
WARM_UP_VIDEO_S = 300
TOTAL_VIDEO_S = HOUR_S
STATUS_POLL_INTERVAL_S = 0.5


class StartupTime(NamedTuple):
    elapsed_s: float
    cpu_s: float


def measure_startup_time(config_path: Path) -> StartupTime:
    """Return the medians over `START_COUNT` starts, from process start to the first processed frame."""
    elapsed_times_s = []
    cpu_times_s = []
    for _ in range(START_COUNT):
        start_time = time.monotonic()
        with run_service(config_path) as pid:
            elapsed_times_s.append(time.monotonic() - start_time)
            cpu_ns = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
            cpu_times_s.append(cpu_ns / 1e9)
    return StartupTime(statistics.median(elapsed_times_s), statistics.median(cpu_times_s))


def measure_memory(config_path: Path) -> tuple[MemoryUsage, MemoryUsage]:
    """Return the memory use after `WARM_UP_VIDEO_S` and `TOTAL_VIDEO_S` of a looped lockstep recording."""
    with run_service(config_path) as pid:
        client = ServiceClient(config_path)
        _wait_for_video_time(client, WARM_UP_VIDEO_S)
        initial_usage = read_memory_usage(pid)
        _wait_for_video_time(client, TOTAL_VIDEO_S)
        return initial_usage, read_memory_usage(pid)


def _wait_for_video_time(client: ServiceClient, t: float) -> None:
    # The timeout allows for a machine that processes the recording no faster than real time.
    wait_until(lambda: client.get_status().state["t"] >= t, timeout_s=t, interval_s=STATUS_POLL_INTERVAL_S)


@contextmanager
def run_service(config_path: Path) -> Iterator[int]:
    """Start the service, and yield its process ID once it has sent systemd's READY notification."""
    socket_path = config_path.with_name("notify")
    socket_path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.bind(str(socket_path))
        notify_socket.settimeout(READY_TIMEOUT_S)
        command = [sys.executable, "-m", "transom", "run", "--config", str(config_path)]
        with subprocess.Popen(command, env=os.environ | {"NOTIFY_SOCKET": str(socket_path)}) as process:
            try:
                while notify_socket.recv(64) != b"READY=1":
                    pass
                yield process.pid
            finally:
                process.terminate()
