"""A temporary Mosquitto broker on loopback, for the demo, the benchmarks and the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from transom.common.errors import TransomError

LOOPBACK = "127.0.0.1"
START_TIMEOUT_S = 20
POLL_INTERVAL_S = 0.01


def find_mosquitto() -> str | None:
    """Return the path of the executable, or None. Debian installs it in /usr/sbin, outside a user's PATH."""
    return shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


def find_free_port() -> int:
    """Return a TCP port that is currently unused on loopback."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


class LocalBroker:
    """A Mosquitto process that runs for the duration of a `with` block.

    Args:
        directory: Receives the configuration file and the log.
        extra_config: Lines of mosquitto.conf that follow the listener.
    """

    def __init__(self, directory: Path, extra_config: str = "allow_anonymous true") -> None:
        self.port = find_free_port()
        self.url = f"mqtt://{LOOPBACK}:{self.port}"
        self.log_path = directory / "mosquitto.log"
        self._config_path = directory / "mosquitto.conf"
        self._config_path.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} {LOOPBACK}\n{extra_config}\n"
        )
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> "LocalBroker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start the broker and wait until it accepts connections. Raises `TransomError` if it fails."""
        with self.log_path.open("ab") as log_file:
            command = [find_mosquitto() or "mosquitto", "-c", str(self._config_path)]
            self._process = subprocess.Popen(command, stdout=log_file, stderr=log_file)
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while self._process.poll() is None and time.monotonic() < deadline_s:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, self.port)) == 0:
                    return
            time.sleep(POLL_INTERVAL_S)
        self.stop(kill=True)
        raise TransomError(f"Mosquitto did not start: {self.log_path.read_text().strip()}")

    def stop(self, *, kill: bool = False) -> None:
        """Stop the broker. With `kill`, it gets SIGKILL and cannot save its state."""
        if self._process is None:
            return
        if kill:
            self._process.kill()
        else:
            self._process.terminate()
        self._process.wait()
        self._process = None
