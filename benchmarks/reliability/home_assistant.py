"""Runs the service with a real Home Assistant, and prints its entities before and after it restarts."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from transom.benchmarks.reliability.in_process_service import write_settings
from transom.benchmarks.waiting import wait_until
from transom.tools.local_broker import LocalBroker

CORE_SCRIPT_PATH = Path(__file__).with_name("home_assistant_core.py")
DISCOVERY_TIMEOUT_S = 90
POLL_INTERVAL_S = 3
DEVICE_SECTIONS = {
    "scene": {"shoulder_width": 0.13},
    "lines": {"Visitors' door": {"points": [[0, 0.5], [1, 0.5]], "inside": [0.5, 0.2], "one_way": "in"}},
    "zones": {"till": {"points": [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]], "capacity": 3}},
    "occupancy": {"shop": {"capacity": 40}},
    "home_assistant": True,
}


def read_entity_states(python_path: Path, config_directory: Path, broker_port: int) -> dict[str, str]:
    """Start Home Assistant, and return its states by entity name once all are available.

    Raises:
        TimeoutError: After `DISCOVERY_TIMEOUT_S` there are no entities, or one is unavailable.
    """
    command = [str(python_path), "-I", str(CORE_SCRIPT_PATH), str(config_directory), str(broker_port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        return wait_until(lambda: _request_available_states(process), DISCOVERY_TIMEOUT_S, POLL_INTERVAL_S)


def _request_available_states(process: "subprocess.Popen[str]") -> dict[str, str] | None:
    assert process.stdout is not None
    print(file=process.stdin, flush=True)
    states: dict[str, str] = json.loads(process.stdout.readline())
    return None if "unavailable" in states.values() else states


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "python", type=Path, help="the interpreter of an environment with homeassistant and paho-mqtt"
    )
    parser.add_argument("video", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name, LocalBroker(Path(directory_name)) as broker:
        directory = Path(directory_name)
        camera = {"source": "file", "path": arguments.video.resolve(), "loop": True}
        sections = DEVICE_SECTIONS | {"camera": camera, "mqtt": {"url": broker.url}}
        config_path = write_settings(directory / "device", sections)
        (directory / "configuration.yaml").touch()
        with subprocess.Popen(
            [sys.executable, "-m", "transom", "run", "--config", str(config_path)]
        ) as service:
            try:
                initial_states = read_entity_states(arguments.python, directory, broker.port)
                restarted_states = read_entity_states(arguments.python, directory, broker.port)
            finally:
                service.terminate()
    for name, state in initial_states.items():
        print(f"{name}: {state}, after the restart {restarted_states.get(name)}")
    return 0 if initial_states.keys() == restarted_states.keys() else 1


if __name__ == "__main__":
    sys.exit(main())
