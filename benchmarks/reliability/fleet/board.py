"""A board in a directory: the paths of install.sh, and the service and the agent as supervised processes."""

import os
import shutil
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import transom
from transom.appliance.agent.journal import AgentState, Journal
from transom.appliance.agent.layout import BoardLayout, get_unit_name
from transom.appliance.agent.releases import EXECUTABLE_MODE, PINS_FILE_NAME
from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.control.trial import has_recent_frame
from transom.common.version import VERSION

CHECKOUT = Path(transom.__file__).parents[1]
RESTART_DELAY_S = 0.5
LAUNCHER = f"""#!{sys.executable}
import sys
sys.path.insert(0, {str(CHECKOUT)!r})
from transom.tools.cli import main
sys.exit(main())
"""
SYSTEMCTL = """#!/bin/sh
[ "$1 $2" = "restart --no-block" ] || { echo "unexpected arguments: $*" >&2; exit 1; }
shift 2
for unit; do
    pid_path=$TRANSOM_ROOT/run/$unit.pid
    if [ -s "$pid_path" ]; then kill "$(cat "$pid_path")" || true; fi
done
"""


class SupervisedProcess:
    """Restarts a command whenever it exits, as systemd does."""

    def __init__(self, command: Sequence[str | Path], environment: dict[str, str], pid_path: Path) -> None:
        self.log_path = pid_path.with_suffix(".log")
        self._command = command
        self._environment = environment
        self._pid_path = pid_path
        self._lock = threading.Lock()
        self._stop_event = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None

    @property
    def pid(self) -> int:
        return int(self._pid_path.read_text())

    def start(self) -> None:
        self._stop_event.clear()
        self._thread = threading.Thread(target=self._supervise, daemon=True)
        self._thread.start()

    def stop(self, *, kill: bool = False) -> None:
        with self._lock:
            self._stop_event.set()
            if self._process:
                (self._process.kill if kill else self._process.terminate)()
        if self._thread:
            self._thread.join()

    def _supervise(self) -> None:
        while True:
            with self._lock, self.log_path.open("ab") as log_file:
                if self._stop_event.is_set():
                    return
                process = subprocess.Popen(
                    self._command, env=self._environment, stdout=log_file, stderr=log_file
                )
                self._process = process
                self._pid_path.write_text(str(process.pid))
            process.wait()
            self._pid_path.write_text("")
            self._stop_event.wait(RESTART_DELAY_S)


class SimulatedBoard:
    """Its first release runs this checkout. Later ones are real environments, which share its libraries."""

    def __init__(self, root: Path) -> None:
        self.layout = BoardLayout(root.resolve())
        self.config_path = self.layout.get_config_path("")
        self.config_path.parent.mkdir(parents=True)
        (root / "run").mkdir()
        _write_program(self.layout.python_path.with_name("systemctl"), SYSTEMCTL)
        self.layout.python_path.symlink_to(sys.executable)
        release = self.create_release(VERSION)
        self.layout.current_link.symlink_to(release)
        self.layout.kept_link.symlink_to(release)
        self.environment = os.environ | {
            "TRANSOM_ROOT": str(root),
            "PATH": f"{self.layout.python_path.parent}:{os.environ['PATH']}",
            "PYTHONPATH": sysconfig.get_path("purelib"),
        }
        self.service = self.create_service("")
        agent_command = (self.layout.kept_link / "bin/transom", "agent")
        self.agent = SupervisedProcess(agent_command, self.environment, root / "run/agent.pid")

    def create_service(self, camera: str) -> SupervisedProcess:
        config_path = self.layout.get_config_path(camera)
        command = (self.layout.current_link / "bin/transom", "run", "--config", config_path)
        pid_path = self.layout.root / f"run/{get_unit_name(camera)}.pid"
        return SupervisedProcess(command, self.environment, pid_path)

    def create_release(self, version: str, launcher: str = LAUNCHER) -> Path:
        directory = self.layout.releases_directory / version
        _write_program(directory / "bin/transom", launcher)
        (directory / f"lib/python3/site-packages/transom-{version}.dist-info").mkdir(parents=True)
        (directory / PINS_FILE_NAME).touch()
        return directory

    def install_bundle(self, bundle_path: Path) -> None:
        shutil.unpack_archive(bundle_path, self.config_path.parent)

    def start(self) -> None:
        self.service.start()
        self.agent.start()

    def stop(self) -> None:
        self.agent.stop()
        self.service.stop()

    def read_agent_state(self) -> AgentState:
        return Journal(self.layout.get_journal_path("")).state

    def get_counting_status(self) -> ServiceStatus | None:
        """Return the service's status if it is processing frames."""
        with suppress(ServiceUnavailableError):
            status = ServiceClient(self.config_path).get_status()
            if has_recent_frame(status) and status.health.get("settings_digest"):
                return status
        return None


def _write_program(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(EXECUTABLE_MODE)
