"""Kills the agent and the service before each step of a change or an update, and checks that both recover."""

import math
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import msgspec

from transom.appliance.agent.releases import PINS_FILE_NAME, install_bundle, read_release_version
from transom.benchmarks.reliability.fleet import killed_agent
from transom.benchmarks.reliability.fleet.board import CHECKOUT
from transom.benchmarks.reliability.fleet.local_fleet import POLL_INTERVAL_S, TIMEOUT_S, LocalFleet, require
from transom.benchmarks.reliability.fleet.release_builder import build_bundle
from transom.benchmarks.reliability.fleet.rollout import FAULTY_VERSION, GOOD_VERSION
from transom.benchmarks.waiting import wait_until
from transom.common.fleet.managed_settings import (
    compute_settings_digest,
    read_settings_tree,
    replace_value,
    select_managed_settings,
)
from transom.common.fleet.messages import FLEET_PROTOCOL_VERSION, DesiredState, Release, Target
from transom.common.fleet.release_bundle import read_bundle_version
from transom.common.fleet.signing import sign_state
from transom.common.version import VERSION
from transom.tools.fleet.credentials import CredentialStore
from transom.tools.fleet.fleet_file import load_fleet_file
from transom.tools.fleet.server_client import ServerClient
from transom.tools.local_broker import LOOPBACK, find_free_port

TRIAL_S = 1
FAULTY_TIMEOUT_S = 4
SECOND_GOOD_VERSION = f"{VERSION}.3"
INSTALLATION_STEP_COUNT = 6
"""Up to the self-test. The scenario `update` has the later steps, and skips the slow installation."""
SCENARIOS = ("settings", "faulty-settings", "installation", "update", "faulty-update")


class _RunningState(NamedTuple):
    version: str
    settings_digest: str


def prove_kills(directory: Path, bundle_directory: Path, scenario: str) -> None:
    """Raises `AssertionError` or `TimeoutError` if the device does not count with the expected state."""
    with LocalFleet(directory, device_count=1) as fleet:
        fleet.start_boards()
        trial = _KillTrial(fleet, is_faulty=scenario.startswith("faulty"))
        create_target: Callable[[int], Target] = trial.create_settings_target
        if scenario == "installation":
            create_target = trial.prepare_installations(bundle_directory)
        if scenario.endswith("update"):
            create_target = trial.prepare_switches(bundle_directory)
        last_step = INSTALLATION_STEP_COUNT if scenario == "installation" else math.inf
        kill_count = 0
        while kill_count < last_step and trial.run_with_kill(kill_count + 1, create_target(kill_count + 1)):
            kill_count += 1
            print(f"{scenario}: recovered from a kill before step {kill_count}", flush=True)
    require(kill_count, "the agent was never killed")
    print(f"{scenario}: the device counts after a kill before each of {kill_count} steps")


class _KillTrial:
    def __init__(self, fleet: LocalFleet, *, is_faulty: bool) -> None:
        self._fleet = fleet
        self._is_faulty = is_faulty
        self._board = fleet.boards[fleet.names[0]]
        self._client = ServerClient(load_fleet_file(fleet.fleet_path))

    def create_settings_target(self, step: int) -> Target:
        settings = select_managed_settings(read_settings_tree(self._board.config_path))
        if self._is_faulty:
            return Target(replace_value(settings, ("mqtt", "url"), f"mqtts://{LOOPBACK}:{find_free_port()}"))
        return Target(replace_value(settings, ("budget", "max_tracks"), str(step)))

    def prepare_installations(self, bundle_directory: Path) -> Callable[[int], Target]:
        """Return a function that gives a release which the board must download and install."""
        bundles = [build_bundle(bundle_directory, version) for version in (GOOD_VERSION, SECOND_GOOD_VERSION)]
        releases = [Release(read_bundle_version(path), self._client.upload_release(path)) for path in bundles]

        def create_target(step: int) -> Target:
            self._board.layout.previous_link.unlink(missing_ok=True)
            return Target(release=releases[step % len(releases)])

        return create_target

    def prepare_switches(self, bundle_directory: Path) -> Callable[[int], Target]:
        """Return a function that gives the board's other release, which is already installed."""
        layout = self._board.layout
        version = FAULTY_VERSION if self._is_faulty else GOOD_VERSION
        directory = layout.releases_directory / version
        directory.mkdir()
        (directory / PINS_FILE_NAME).touch()
        bundle_path = build_bundle(bundle_directory, version, is_faulty=self._is_faulty)
        with patch.dict(os.environ, self._board.environment):
            install_bundle(layout.python_path, bundle_path, directory, version)
        layout.previous_link.symlink_to(directory)
        return lambda _: Target(release=Release(str(read_release_version(layout.previous_link))))

    def run_with_kill(self, step: int, target: Target) -> bool:
        """Return whether the agent was killed. It is not if the change has fewer steps."""
        board = self._board
        expected = wait_until(self._get_running_state, TIMEOUT_S, POLL_INTERVAL_S)
        if target.release and not self._is_faulty:
            expected = expected._replace(version=target.release.version)
        if target.settings and not self._is_faulty:
            expected = expected._replace(settings_digest=compute_settings_digest(target.settings))
        site, device = self._fleet.names[0].split("/")
        timeout_s = FAULTY_TIMEOUT_S if self._is_faulty else TIMEOUT_S
        state = DesiredState(
            FLEET_PROTOCOL_VERSION, site, device, step, "test", target, Target(), TRIAL_S, timeout_s
        )
        signed = sign_state(state, CredentialStore(self._fleet.fleet_path).read_signing_key())
        board.agent.stop()
        self._client.send_state(signed)
        command = [sys.executable, "-m", killed_agent.__name__, str(step)]
        payload = msgspec.json.encode(signed)
        process = subprocess.run(
            command, input=payload, env=board.environment, cwd=CHECKOUT, capture_output=True
        )
        require(process.returncode in (0, -signal.SIGKILL), process.stderr.decode())
        board.service.stop(kill=True)
        board.service.start()
        if not self._is_faulty:
            # A sound change must not need the agent.
            wait_until(self._get_running_state, TIMEOUT_S, POLL_INTERVAL_S)
        board.agent.start()
        wait_until(lambda: self._has_finished(step), TIMEOUT_S, POLL_INTERVAL_S)
        outcome = board.read_agent_state().outcome
        require(
            outcome == ("failed" if self._is_faulty else "applied"),
            f"step {step}: {board.read_agent_state()}",
        )
        wait_until(lambda: self._get_running_state() == expected, TIMEOUT_S, POLL_INTERVAL_S)
        return process.returncode != 0

    def _has_finished(self, serial: int) -> bool:
        state = self._board.read_agent_state()
        return state.serial == serial and state.outcome != "applying"

    def _get_running_state(self) -> _RunningState | None:
        status = self._board.get_counting_status()
        if status is None or not status.health["connected"]:
            return None
        return _RunningState(status.health["version"], status.health["settings_digest"])
