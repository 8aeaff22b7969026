import subprocess
from contextlib import closing

import pytest
from paho.mqtt.client import Client

from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.settings import MqttSettings
from transom.server.db.site_filter import SiteFilter
from transom.server.ingest.subscriber import Subscriber
from transom.tools.local_broker import LOOPBACK


@pytest.mark.slow
def test_several_sites_are_subscribed_with_at_most_8_filters_per_packet(broker, monkeypatch):
    filter_counts = []
    subscribe = Client.subscribe

    def record_subscribe(client, filters):
        filter_counts.append(len(filters))
        return subscribe(client, filters)

    monkeypatch.setattr(Client, "subscribe", record_subscribe)
    with closing(
        Subscriber(MqttSettings(broker.url), "collector", SiteFilter(("a", "b", "c")))
    ) as subscriber:
        subscriber.connect(lambda: False)
        wait_until(lambda: subscriber.receive_batch(0.01) or subscriber.is_subscribed)
        topic = "transom/c/door/status"
        subprocess.run(
            ["mosquitto_pub", "-h", LOOPBACK, "-p", str(broker.port), "-t", topic, "-n"], check=True
        )
        assert [message.topic for message in wait_until(lambda: subscriber.receive_batch(0.01))] == [topic]
    assert max(filter_counts) == 8
