"""Updates of a board with two real services. The tests share it, and the last one changes its release."""

import json

import msgspec
import pytest

from tests.support.fleet_states import build_signed_state
from transom.appliance.agent.main_loop import Agent
from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.benchmarks.waiting import wait_until
from transom.common.fleet.managed_settings import read_settings_tree
from transom.common.fleet.messages import Release
from transom.common.version import VERSION

pytestmark = [pytest.mark.slow, pytest.mark.broker]

CAMERA = "back"


def wait_for_version(board, version):
    def has_version(camera):
        try:
            status = ServiceClient(board.layout.get_config_path(camera)).get_status()
        except ServiceUnavailableError:
            return False
        return status.frame_count and status.health.get("version") == version

    wait_until(lambda: all(map(has_version, board.layout.list_cameras())), 120, 0.1)


def build_exit_statement(command):
    """Return a statement that ends `transom COMMAND` for the second camera only."""
    return (
        f"if sys.argv[1] == {command!r} and '/cameras/' in sys.argv[-1]: sys.exit('second camera rejected')"
    )


@pytest.fixture(scope="module")
def second_service(board):
    config_path = board.layout.get_config_path(CAMERA)
    config_path.parent.mkdir(parents=True)
    settings = read_settings_tree(board.config_path) | {"device": {"site": "shop", "id": CAMERA}}
    config_path.write_text(json.dumps(settings))
    service = board.create_service(CAMERA)
    service.start()
    try:
        wait_for_version(board, VERSION)
        yield service
    finally:
        service.stop()


def test_release_that_rejects_settings_of_other_camera_is_not_started(board, second_service):
    pids = (board.service.pid, second_service.pid)
    report = board.send_release("2", build_exit_statement("check"))
    assert "second camera rejected" in report.detail
    assert (board.service.pid, second_service.pid) == pids


@pytest.mark.usefixtures("second_service")
def test_release_that_stops_other_camera_is_rolled_back_on_both(board):
    report = board.send_release("3", build_exit_statement("run"), timeout_s=15)
    assert "the service stopped" in report.detail
    wait_for_version(board, VERSION)


def test_update_restarts_each_camera_once(board, second_service):
    assert board.send_release("4", "", timeout_s=120).outcome == "applied"
    wait_for_version(board, "4")
    pids = (board.service.pid, second_service.pid)
    agent = Agent(board.layout, CAMERA)
    agent.receive_payload(msgspec.json.encode(build_signed_state(device=CAMERA, release=Release("4"))))
    agent.install_pending_state(agent.enrolment)
    report = agent.build_report(agent.enrolment)
    assert (report.serial, report.outcome) == (1, "applied")
    assert (board.service.pid, second_service.pid) == pids
    assert board.layout.previous_link.resolve().name == VERSION
