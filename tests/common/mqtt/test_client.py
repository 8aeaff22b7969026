import subprocess
import tracemalloc

import pytest

from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import MIB

pytestmark = [pytest.mark.broker, pytest.mark.slow]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_client_reads_past_oversized_message_in_bounded_memory(broker, tmp_path, protocol):
    payload_path = tmp_path / "payload"
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-r"]
    for topic, payload in (("large", bytes(20 * MIB)), ("small", b"intact")):
        payload_path.write_bytes(payload)
        subprocess.run([*publish, "-t", topic, "-f", payload_path], check=True)
    payloads = []
    client = create_client(MqttSettings(broker.url, protocol=protocol), "reader", max_inbound_bytes=1000)
    client.on_connect = lambda *_: client.subscribe([("large", 1), ("small", 1)])
    client.on_message = lambda _client, _userdata, message: payloads.append(message.payload)
    client.connect("127.0.0.1", broker.port)
    tracemalloc.start()
    try:
        while len(payloads) < 2:
            assert client.loop() == 0
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        client.disconnect()
    assert payloads[1] == b"intact"
    assert peak_bytes < 2 * MIB
