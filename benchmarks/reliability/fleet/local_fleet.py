"""A provisioned fleet on loopback: Mosquitto with TLS and the generated files, the server, and the boards."""

import io
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from transom.benchmarks.reliability.fleet.board import SimulatedBoard, SupervisedProcess
from transom.benchmarks.reliability.tcp_proxy import TcpProxy
from transom.benchmarks.waiting import wait_until
from transom.common.config.editing import edit_document
from transom.common.config.tree import convert_to_tree
from transom.common.config.yaml_loader import read_document
from transom.common.fleet.managed_settings import replace_value
from transom.tools.cli import main
from transom.tools.fleet.device_bundle import get_bundle_path
from transom.tools.fleet.file_editing import save_document
from transom.tools.fleet.fleet_file import load_fleet_file
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_free_port
from transom.tools.simulator import scripted

FPS = 4
IMAGE_SIZE = (128, 96)
LOOP_DURATION_S = 30
RENDERED_DURATION_S = 7
TIMEOUT_S = 600
POLL_INTERVAL_S = 0.5
DOORS = ("front", "back")
REMOTE_GROUP = "remote"
"""Its devices connect through a proxy, which can cut them off while they count."""
CERTIFICATE_COMMAND = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker "
    f"-addext subjectAltName=IP:{LOOPBACK} -keyout broker.key -out broker.crt"
)


class CommandResult(NamedTuple):
    exit_status: int
    output: str


def write_frames(directory: Path) -> Path:
    """Write a loop in which one person crosses the default line."""
    scene = scripted(
        [[(0.5, 0.5, -0.3), (5.5, 0.5, 1.3)]], seed=1, size=IMAGE_SIZE, duration_s=LOOP_DURATION_S
    )
    directory.mkdir()
    images = [scene.render(index / FPS) for index in range(RENDERED_DURATION_S * FPS)]
    for index in range(LOOP_DURATION_S * FPS):
        # The last second shows the empty doorway. It repeats with its noise, so it is not a frozen image.
        image = images[index] if index < len(images) else images[index % FPS - FPS]
        cv2.imwrite(str(directory / f"{index}.bmp"), image)
    return directory


def run_command(*arguments: object) -> CommandResult:
    """Run `transom` in this process."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        exit_status = main([str(argument) for argument in arguments])
    return CommandResult(exit_status, output.getvalue())


def require(is_met: object, description: str) -> None:
    if not is_met:
        raise AssertionError(description)


class LocalFleet:
    """A context manager. The boards are provisioned on entry, and start with `start_boards`."""

    def __init__(self, directory: Path, device_count: int, remote_count: int = 0) -> None:
        self.directory = directory
        self.fleet_path = directory / "fleet/fleet.yaml"
        self.database_path = directory / "counts.db"
        self.names = [f"shop-{index // 2 + 1:02}/{DOORS[index % 2]}" for index in range(device_count)]
        self.remote_names = self.names[device_count - remote_count :]
        self.boards: dict[str, SimulatedBoard] = {}
        self.server_url = f"https://{LOOPBACK}:{find_free_port()}"
        self.certificate_path = directory / "broker.crt"
        self._key_path = directory / "broker.key"
        generated = self.fleet_path.with_name("broker")
        self.broker = LocalBroker(
            directory,
            f"certfile {self.certificate_path}\nkeyfile {self._key_path}\nallow_anonymous false\n"
            f"password_file {generated / 'passwords'}\nacl_file {generated / 'access'}\n"
            "max_packet_size 4000000",
        )
        self.broker_url = f"mqtts://{LOOPBACK}:{self.broker.port}"

    def __enter__(self) -> "LocalFleet":
        with ExitStack() as stack:
            self.proxy = stack.enter_context(TcpProxy(self.broker.port))
            self._provision()
            stack.enter_context(self.broker)
            stack.callback(self._start_server().stop)
            stack.callback(self.stop_boards)
            for entry in load_fleet_file(self.fleet_path).devices:
                self.boards[entry.name] = SimulatedBoard(self.directory / "boards" / entry.name)
                self.boards[entry.name].install_bundle(get_bundle_path(self.fleet_path, entry))
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def start_boards(self) -> None:
        for board in self.boards.values():
            board.start()
        self.wait_for_status(self.names, agent="online", state="in_sync")
        for board in self.boards.values():
            wait_until(board.get_counting_status, TIMEOUT_S, POLL_INTERVAL_S)

    def stop_boards(self) -> None:
        with ThreadPoolExecutor(len(self.names)) as executor:
            list(executor.map(SimulatedBoard.stop, self.boards.values()))

    def run_action(self, *arguments: object, expected_status: int = 0) -> str:
        """Run `transom fleet` and return its output."""
        result = run_command("fleet", *arguments, "--file", self.fleet_path)
        require(result.exit_status == expected_status, f"fleet {arguments} gave {result}")
        return result.output

    def set_value(self, key: str, value: Any) -> None:
        """Set the dotted `key` in the fleet file."""
        document = read_document(self.fleet_path)
        target = replace_value(convert_to_tree(document, is_literal=True), tuple(key.split(".")), value)
        save_document(self.fleet_path, edit_document(document, target, self.fleet_path, is_literal=True))

    def get_statuses(self) -> dict[str, dict[str, str]]:
        """Return `transom fleet status` by device, or nothing while the server does not answer."""
        result = run_command("fleet", "status", "--json", "--file", self.fleet_path)
        return {} if result.exit_status == 1 else {item["device"]: item for item in json.loads(result.output)}

    def wait_for_status(self, names: list[str], **expected_values: str) -> None:
        def has_expected_values() -> bool:
            statuses = self.get_statuses()
            return all(statuses.get(name, {}).items() >= expected_values.items() for name in names)

        wait_until(has_expected_values, TIMEOUT_S, POLL_INTERVAL_S + len(self.names) / 10)

    def _provision(self) -> None:
        subprocess.run(CERTIFICATE_COMMAND.split(), cwd=self.directory, check=True, capture_output=True)
        rows = [
            f"{name.replace('/', ';')};Europe/Berlin;{REMOTE_GROUP if name in self.remote_names else ''}"
            for name in self.names
        ]
        table_path = self.directory / "doors.csv"
        table_path.write_text("\n".join(["Shop;Door;Time zone;Group", *rows]))
        addresses = ("--mqtt", self.broker_url, "--server", self.server_url)
        self.run_action("provision", table_path, *addresses, "--ca-file", self.certificate_path)
        frames_directory = str(write_frames(self.directory / "frames"))
        camera = {"source": "file", "path": frames_directory, "loop": "true", "fps": str(FPS)}
        self.set_value("defaults.camera", camera)
        self.set_value(f"groups.{REMOTE_GROUP}.mqtt.url", self.proxy.url.replace("mqtt:", "mqtts:"))
        self.set_value(
            "rollout",
            {"stages": ["1", "25%"], "trial_s": "2", "timeout_s": "300", "wait_s": str(3 * TIMEOUT_S)},
        )
        self.run_action("provision")

    def _start_server(self) -> SupervisedProcess:
        token = run_command("token", "create", "--db", self.database_path, "--role", "admin").output
        self.fleet_path.with_name("admin.token").write_text(token)
        command: list[str | Path] = [
            *(sys.executable, "-m", "transom", "serve", "--db", self.database_path),
            *(
                "--listen",
                self.server_url.removeprefix("https://"),
                "--releases",
                self.directory / "releases",
            ),
            *("--tls-cert", self.certificate_path, "--tls-key", self._key_path),
            *("--sites", self.fleet_path.with_name("sites.yaml"), "--ca-file", self.certificate_path),
            *("--mqtt", self.broker_url, "--username", "collector"),
            *("--password-file", self.fleet_path.with_name("secrets") / "collector.secret"),
        ]
        server = SupervisedProcess(command, dict(os.environ), self.directory / "server.pid")
        server.start()
        return server
