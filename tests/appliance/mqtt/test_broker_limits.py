"""The settings and messages for brokers with limits, against a real Mosquitto."""

import time

import pytest

from tests.support.commands import require_or_skip
from transom.appliance.mqtt.connection import Connection
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.client import MqttError
from transom.common.mqtt.settings import MqttSettings
from transom.tools.local_broker import LocalBroker, find_mosquitto

pytestmark = [pytest.mark.broker, pytest.mark.slow]


def test_uplink_connects_with_configured_client_id(broker, start_uplink):
    _, outbox = start_uplink(broker.url, client_id="front-door-thing")
    wait_until(lambda: not outbox.backlog)
    assert " as front-door-thing (" in broker.log_path.read_text()


def test_backlog_is_sent_no_faster_than_the_rate_limit(broker, start_uplink):
    start_time_s = time.monotonic()
    _, outbox = start_uplink(broker.url, 20, max_messages_per_s=100)
    wait_until(lambda: not outbox.backlog)
    assert time.monotonic() - start_time_s > 40 / 100


def test_error_gives_the_reason_of_the_brokers_disconnect(tmp_path):
    pytest.importorskip("paho.mqtt", minversion="2.2", reason="paho 2.1 discards the reason code")
    require_or_skip(find_mosquitto(), "Mosquitto")
    with LocalBroker(tmp_path, "allow_anonymous true\nretain_available false") as broker:
        connection = Connection(MqttSettings(broker.url), "door", will=None)
        connection.publish("topic", b"payload", print, retain=True)
        with pytest.raises(MqttError, match=r"the broker closed it \(Retain not supported\)"):
            wait_until(lambda: connection.poll(0.1))
