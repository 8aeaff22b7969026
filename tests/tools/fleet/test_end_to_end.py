"""The operator's commands, with a real server, broker, agent and service. The tests run in order."""

import queue
import subprocess
from contextlib import contextmanager

import pytest
from paho.mqtt.subscribeoptions import SubscribeOptions

from tests.support.commands import require_or_skip
from transom.appliance.settings.load import load_settings
from transom.benchmarks.reliability.fleet.board import SimulatedBoard
from transom.benchmarks.reliability.fleet.local_fleet import LocalFleet
from transom.benchmarks.waiting import wait_until
from transom.common.fleet.messages import MAX_PAYLOAD_BYTES
from transom.common.mqtt.access_list import DEVICE_ACCESS_BY_CHANNEL
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.tools.fleet.credentials import CredentialStore
from transom.tools.local_broker import find_mosquitto

pytestmark = [pytest.mark.slow, pytest.mark.broker]

FRONT = "shop-01/front"
BACK = "shop-01/back"
TIMEOUT_S = 120


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Only FRONT runs."""
    require_or_skip(find_mosquitto(), "Mosquitto")
    with LocalFleet(tmp_path_factory.mktemp("fleet"), device_count=2) as fleet:
        fleet.set_value("rollout.trial_s", "0.2")
        fleet.boards[FRONT].start()
        fleet.wait_for_status([FRONT], agent="online", state="in_sync")
        yield fleet


@contextmanager
def connect_as(fleet, username):
    """Yield a client, and a queue of its publications' reason codes and the topics that it receives."""
    password_path = CredentialStore(fleet.fleet_path).get_password_path(username)
    settings = MqttSettings(fleet.broker_url, username, password_path, ca_file=fleet.certificate_path)
    client = create_client(settings, client_id="")
    results = queue.Queue()
    client.on_publish = lambda _client, _data, _id, reason, _properties: results.put(str(reason))
    client.on_message = lambda _client, _data, message: results.put(message.topic)
    client.connect(settings.address.host, settings.address.port)
    client.loop_start()
    try:
        yield client, results
    finally:
        client.disconnect()
        client.loop_stop()


def test_apply_changes_online_device_and_leaves_offline_one_pending(fleet):
    fleet.set_value("defaults.counts.interval_s", "300")
    assert f"take it when they return: {BACK}" in fleet.run_action("apply")
    assert load_settings(fleet.boards[FRONT].config_path).counts.interval_s == 300
    assert {name: status["state"] for name, status in fleet.get_statuses().items()} == {
        FRONT: "in_sync",
        BACK: "never_seen",
    }


def test_login_of_device_neither_reads_nor_writes_topics_of_another(fleet):
    with connect_as(fleet, BACK) as (client, results):
        for topic in [*(f"{FRONT}/{channel}" for channel in DEVICE_ACCESS_BY_CHANNEL), f"{BACK}/desired"]:
            client.publish(f"transom/{topic}", b"x", qos=1)
            assert results.get(timeout=TIMEOUT_S) == "Not authorized"
        # Retained messages arrive in the order of the subscriptions.
        client.subscribe([(f"transom/{name}/#", SubscribeOptions(qos=1)) for name in (FRONT, BACK)])
        assert results.get(timeout=TIMEOUT_S) == f"transom/{BACK}/desired"


def test_oversized_command_from_broker_shows_in_status(fleet):
    with connect_as(fleet, "collector") as (client, results):
        client.publish(f"transom/{FRONT}/desired", bytes(10 * MAX_PAYLOAD_BYTES), qos=1)
        assert results.get(timeout=TIMEOUT_S) == "Success"
    wait_until(lambda: "larger than the limit" in fleet.get_statuses()[FRONT]["note"], TIMEOUT_S, 0.3)


def test_drift_is_skipped_until_it_is_adopted(fleet, tmp_path):
    config_path = fleet.boards[FRONT].config_path
    config_path.write_text(config_path.read_text().replace("inside: [0.5, 0.2]", "inside: [0.5, 0.9]"))
    fleet.wait_for_status([FRONT], state="drift")
    assert "Skipped for drift" in fleet.run_action("apply", expected_status=3)
    assert "lines.door.inside: [0.5, 0.2] -> [0.5, 0.9]" in fleet.run_action("adopt")
    assert fleet.fleet_path.read_text().startswith("# A device's settings")
    fleet.run_action("apply")
    fleet.wait_for_status([FRONT], state="in_sync")
    assert load_settings(config_path).lines["door"].inside == (0.5, 0.9)


def test_replacement_has_lines_that_only_dead_device_had_and_new_password(fleet, tmp_path):
    old_board = fleet.boards[FRONT]
    old_board.config_path.write_text(old_board.config_path.read_text().replace("0.5, 0.9", "0.5, 0.8"))
    fleet.wait_for_status([FRONT], state="drift")
    old_board.stop()
    fleet.run_action("replace", FRONT)
    fleet.broker.stop()
    fleet.broker.start()
    new_board = fleet.boards[FRONT] = SimulatedBoard(tmp_path)
    new_board.install_bundle(fleet.fleet_path.with_name("bundles") / f"{FRONT}.tar")
    old_settings, new_settings = (load_settings(board.config_path) for board in (old_board, new_board))
    assert (new_settings.device, new_settings.lines) == (old_settings.device, old_settings.lines)
    assert new_settings.mqtt.password_file.read_text() != old_settings.mqtt.password_file.read_text()
    assert new_settings.fleet.provisioned_serial == old_board.read_agent_state().serial
    command = [new_board.layout.kept_link / "bin/transom", "agent", "--self-test"]
    subprocess.run(command, env=new_board.environment, check=True, capture_output=True)
