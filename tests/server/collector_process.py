"""Runs `transom collect` as a process, and connects a `FakeDevice` to a real broker."""

import signal
import subprocess
from contextlib import contextmanager

import msgspec

from tests.support.commands import TRANSOM
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol import messages

TIMEOUT_S = 60


class CollectorProcess:
    """A context manager that waits for the subscription on entry, and expects exit status 0 on exit."""

    def __init__(self, log_path, *arguments):
        self._log_path = log_path
        self._command = [*TRANSOM, "collect", *map(str, arguments)]

    @property
    def log(self):
        return self._log_path.read_text()

    def __enter__(self):
        with self._log_path.open("w") as log_file:
            self.process = subprocess.Popen(self._command, stderr=log_file)
        wait_until(lambda: "collecting from" in self.log or self.process.poll() is not None, TIMEOUT_S)
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(TIMEOUT_S) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def connect_device(broker, device, *, serves_resends=True, settings=None):
    """Yield a function that publishes `RawMessage`s and waits for the broker's acknowledgements."""

    def publish_messages(*raw_messages, retain=False):
        results = [client.publish(raw.topic, raw.payload, qos=1, retain=retain) for raw in raw_messages]
        for result in results:
            result.wait_for_publish(TIMEOUT_S)

    def serve_resend(_client, _data, message):
        for raw in device.serve_resend(msgspec.json.decode(message.payload, type=messages.Resend)):
            client.publish(raw.topic, raw.payload, qos=1)

    client = create_client(settings or MqttSettings(broker.url), "")
    client.on_message = serve_resend if serves_resends else None
    client.connect("127.0.0.1", broker.port)
    client.subscribe(messages.format_topic(device.site, device.name, "command"))
    client.loop_start()
    try:
        yield publish_messages
    finally:
        client.disconnect()
        client.loop_stop()
