import json

import msgspec
import pytest

from tests.support.commands import build_config, require_or_skip
from tests.support.fleet_states import PUBLIC_KEY, build_signed_state
from transom.appliance.agent.main_loop import Agent
from transom.appliance.agent.releases import replace_link
from transom.benchmarks.reliability.fleet.board import LAUNCHER, SimulatedBoard
from transom.benchmarks.reliability.fleet.local_fleet import write_frames
from transom.benchmarks.waiting import wait_until
from transom.common.fleet.managed_settings import (
    compute_settings_digest,
    read_settings_tree,
    select_managed_settings,
)
from transom.common.fleet.messages import Release
from transom.tools.local_broker import LocalBroker, find_mosquitto


class EnrolledBoard(SimulatedBoard):
    """Its agent runs in the test's process, one call at a time."""

    def __init__(self, root, **sections):
        super().__init__(root)
        self.write_config(build_config(device={"site": "shop", "id": "front"}, **sections))

    def write_config(self, config):
        self.config_path.write_text(json.dumps(config, default=str))
        fleet = {
            "public_key": PUBLIC_KEY,
            "provisioned_digest": compute_settings_digest(self.read_settings()),
        }
        self.config_path.write_text(f"# Mine.\n{json.dumps(config | {'fleet': fleet}, default=str)}")

    def read_settings(self):
        return select_managed_settings(read_settings_tree(self.config_path))

    def wait_for_counting(self):
        return wait_until(self.get_counting_status, 120, 0.1)

    def send_state(self, **fields):
        """Have a new agent install the next state, and return its report."""
        agent = Agent(self.layout, "")
        signed = build_signed_state(serial=self.read_agent_state().serial + 1, **fields)
        agent.receive_payload(msgspec.json.encode(signed))
        agent.install_pending_state(agent.enrolment)
        return agent.build_report(agent.enrolment)

    def send_release(self, version, modification, **fields):
        """Send a release that is on the board: this checkout, with the Python statement `modification`."""
        prologue = (
            f"import transom.common.version as version; version.VERSION = {version!r}\n{modification}\n"
        )
        launcher = LAUNCHER.replace("from transom", f"{prologue}from transom")
        replace_link(self.layout.previous_link, self.create_release(version, launcher))
        return self.send_state(release=Release(version), **fields)


@pytest.fixture
def idle_board(tmp_path):
    """A board on which no service runs."""
    return EnrolledBoard(tmp_path, mqtt={"url": "mqtt://broker.test"})


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    require_or_skip(find_mosquitto(), "Mosquitto")
    directory = tmp_path_factory.mktemp("board")
    camera = {"source": "file", "path": write_frames(directory / "frames"), "loop": True, "fps": 4}
    with LocalBroker(directory) as broker, pytest.MonkeyPatch.context() as monkeypatch:
        board = EnrolledBoard(directory, camera=camera, mqtt={"url": broker.url})
        for name in ("PATH", "TRANSOM_ROOT"):
            monkeypatch.setenv(name, board.environment[name])
        board.service.start()
        try:
            board.wait_for_counting()
            yield board
        finally:
            board.stop()
