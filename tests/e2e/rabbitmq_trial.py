"""The uplink and the collector through RabbitMQ's MQTT plug-in, on loopback. Run by `make trial-rabbitmq`."""

import os
import signal
import subprocess
from contextlib import closing

import pytest

from tests.server.collector_process import CollectorProcess
from tests.server.database_helpers import fetch_visits_by_site
from tests.support.outbox_helpers import IDENTITY, make_visitor_events
from transom.appliance.mqtt.uplink import BrokerTarget, MqttUplink
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import IN_MEMORY
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.settings import MqttSettings
from transom.tools.local_broker import LOOPBACK, find_free_port

TIMEOUT_S = 240
VISITOR_COUNT = 500


@pytest.fixture(scope="module")
def broker_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("rabbitmq")
    port = find_free_port()
    (directory / "rabbitmq.conf").write_text(
        f"listeners.tcp = none\nmqtt.listeners.tcp.1 = {LOOPBACK}:{port}\n"
        f"distribution.listener.interface = {LOOPBACK}\nlog.console = true\n"
    )
    (directory / "plugins").write_text("[rabbitmq_mqtt].")
    environment = os.environ | {
        "HOME": str(directory),
        "ERL_EPMD_ADDRESS": LOOPBACK,
        "ERL_EPMD_PORT": str(find_free_port()),
        "RABBITMQ_CONFIG_FILE": str(directory / "rabbitmq.conf"),
        "RABBITMQ_DIST_PORT": str(find_free_port()),
        "RABBITMQ_ENABLED_PLUGINS_FILE": str(directory / "plugins"),
        "RABBITMQ_LOG_BASE": str(directory),
        "RABBITMQ_MNESIA_BASE": str(directory / "data"),
        "RABBITMQ_NODENAME": "trial@localhost",
    }
    log_path = directory / "output.log"
    # The server would start its own epmd, which would outlive it.
    with subprocess.Popen(["epmd"], env=environment) as epmd, log_path.open("w") as log_file:
        server = subprocess.Popen(
            ["rabbitmq-server"], env=environment, stdout=log_file, start_new_session=True
        )
        try:
            wait_until(lambda: "Server startup complete" in log_path.read_text() or server.poll(), TIMEOUT_S)
            assert server.poll() is None, log_path.read_text()
            yield f"mqtt://{LOOPBACK}:{port}"
        finally:
            epmd.kill()
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_every_visit_is_stored_once(broker_url, tmp_path, protocol):
    target = str(tmp_path / "counts.db")

    def run_collector():
        return CollectorProcess(
            tmp_path / "collector.log", "--db", target, "--mqtt", broker_url, "--client-id", protocol
        )

    with (
        closing(Outbox(IN_MEMORY, IDENTITY)) as outbox,
        closing(MqttUplink(outbox, {"health": lambda: b"{}"})) as uplink,
    ):

        def publish_visitors():
            outbox.append(make_visitor_events(VISITOR_COUNT))
            uplink.wake()
            wait_until(lambda: not outbox.backlog, TIMEOUT_S)

        def wait_for_visits(expected_count):
            wait_until(lambda: fetch_visits_by_site(target) == {IDENTITY.site: expected_count}, TIMEOUT_S)

        uplink.set_target(BrokerTarget(MqttSettings(broker_url, protocol=protocol)))
        # The collector has no session yet, so it must request these messages again.
        publish_visitors()
        with run_collector():
            publish_visitors()
            wait_for_visits(2 * VISITOR_COUNT)
        # The broker queues these in the collector's session.
        publish_visitors()
        uplink.set_target(None)
        wait_until(lambda: not uplink.is_connected)
        with run_collector():
            wait_for_visits(3 * VISITOR_COUNT)
