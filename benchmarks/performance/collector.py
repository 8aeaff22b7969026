"""Measures the ingest rate of `transom collect` from simulated devices, through Mosquitto.

Exits with status 1 if a burst is stored more slowly than the goal.
"""

import argparse
import itertools
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from transom.benchmarks.temporary_postgres import iterate_empty_databases
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol import messages
from transom.common.protocol.events import Crossing, Event, LineCounts, TrackEnd, TrackPath, TrackStart
from transom.server.db.base import Database, open_database
from transom.server.db.site_filter import ALL_SITES
from transom.server.ingest.subscriber import Subscriber
from transom.tools.local_broker import LOOPBACK, LocalBroker

BROKER_CONFIG = "allow_anonymous true\nmax_queued_messages 1000000"
GOAL_PER_S = 20_000
WINDOW_GOAL_PER_S = 3000
DEVICES_PER_SITE = 4
VISIT_INTERVAL_S = 5.0
VISITS_PER_MINUTE = 12
CONNECT_HEADER = 0x10
PUBLISH_QOS_1_HEADER = 0x32
CONNECT_OPTIONS = b"\4\2\0\0"
"""Protocol level 4 (MQTT 3.1.1), a clean session and no keepalive."""
MAX_PACKET_ID = 0xFFFF
PACING_INTERVAL_S = 0.01
POLL_INTERVAL_S = 0.05
CATCH_UP_TIMEOUT_S = 300
PROBE_WINDOW_COUNT = 20
WINDOW_LAUNCHER = """
from transom.server.ingest import subscriber
from transom.tools.cli import main
subscriber.RECEIVE_MAXIMUM = {}
raise SystemExit(main())
"""


class IngestResult(NamedTuple):
    messages_per_s: float
    lag_s: float
    """From the last message being sent to its being stored."""
    messages_per_cpu_s: float


def _encode_packet(header: int, body: bytes) -> bytes:
    """Encode an MQTT packet whose body is under 16 KiB."""
    length_high, length_low = divmod(len(body), 128)
    length = [length_low | 128, length_high] if length_high else [length_low]
    return bytes([header, *length]) + body


def _encode_string(text: str) -> bytes:
    encoded = text.encode()
    return len(encoded).to_bytes(2, "big") + encoded


def _generate_events() -> Iterator[Event]:
    for track in itertools.count():
        t = track * VISIT_INTERVAL_S
        yield TrackStart(t, track, 0.41, 0.97)
        yield Crossing(t + 1.2, "door", "out" if track % 2 else "in", track, 0.39, 0.5)
        yield TrackPath(t + 2, track, [(t + index / 2, 0.41, 0.875 - index / 8) for index in range(5)])
        yield TrackEnd(t + 2.5, track, 0.37, 0.02)
        if (track + 1) % VISITS_PER_MINUTE == 0:
            start_t = t + VISIT_INTERVAL_S - 60
            yield LineCounts(
                start_t, "door", int(start_t), 60, entered=6, left=6, observed_s=60.0, revision=0
            )


class SimulatedDevice:
    """Writes MQTT to its own socket, because a thousand paho clients use more CPU than the collector."""

    def __init__(self, index: int, port: int) -> None:
        self._site = f"site-{index // DEVICES_PER_SITE}"
        self._name = f"device-{index}"
        self._events = enumerate(_generate_events(), 1)
        self._boot_time_s = int(time.time())
        self.connection = socket.create_connection((LOOPBACK, port))
        body = _encode_string("MQTT") + CONNECT_OPTIONS + _encode_string(self._name)
        self.connection.sendall(_encode_packet(CONNECT_HEADER, body))

    def build_next_packet(self) -> bytes:
        seq, event = next(self._events)
        ts = self._boot_time_s + event.t
        envelope = messages.Envelope(messages.PROTOCOL_VERSION, "5f3a9c1e", seq, "b7d2e4a0", ts, synced=True)
        topic = messages.format_topic(
            self._site, self._name, messages.get_channel(messages.get_event_type(event))
        )
        packet_id = (seq % MAX_PACKET_ID + 1).to_bytes(2, "big")
        body = _encode_string(topic) + packet_id + messages.encode_stored_message(event, envelope)
        return _encode_packet(PUBLISH_QOS_1_HEADER, body)


def _read_cpu_time_s(pids: list[int]) -> float:
    tick_count = 0
    for pid in pids:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        user_ticks, system_ticks = fields[11:13]
        tick_count += int(user_ticks) + int(system_ticks)
    return tick_count / os.sysconf("SC_CLK_TCK")


def _count_stored_messages(database: Database) -> int:
    return int(database.fetch_value("SELECT COALESCE(SUM(last_seq - missing), 0) FROM epochs"))


def _send_messages(
    devices: list[SimulatedDevice], message_count: int, rate_per_s: float, database: Database, pids: list[int]
) -> IngestResult:
    """The devices send in round-robin order, which is the worst case for the collector."""
    packets = [
        (device.connection, device.build_next_packet())
        for _ in range(message_count // len(devices))
        for device in devices
    ]
    expected_count = _count_stored_messages(database) + len(packets)
    start_s = time.monotonic()
    start_cpu_s = _read_cpu_time_s(pids)
    for sent_count, (connection, packet) in enumerate(packets):
        while sent_count > rate_per_s * (time.monotonic() - start_s):
            time.sleep(PACING_INTERVAL_S)
        connection.sendall(packet)
    sent_s = time.monotonic()
    wait_until(
        lambda: _count_stored_messages(database) >= expected_count, CATCH_UP_TIMEOUT_S, POLL_INTERVAL_S
    )
    stored_s = time.monotonic()
    stale_sql = "SELECT 1 FROM stale_hours LIMIT 1"
    wait_until(lambda: not database.fetch_all(stale_sql), CATCH_UP_TIMEOUT_S, POLL_INTERVAL_S)
    cpu_s = _read_cpu_time_s(pids) - start_cpu_s
    row_count = database.fetch_value("SELECT COUNT(*) FROM messages")
    if row_count != expected_count:
        raise SystemExit(f"the database has {row_count} messages, expected {expected_count}")
    return IngestResult(len(packets) / (stored_s - start_s), stored_s - sent_s, len(packets) / cpu_s)


def _check_window(broker_window: int) -> None:
    """Exit if Mosquitto sends more unacknowledged messages than the client allows."""
    with ExitStack() as stack:
        stack.enter_context(mock.patch("transom.server.ingest.subscriber.RECEIVE_MAXIMUM", broker_window))
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(LocalBroker(directory, BROKER_CONFIG))
        subscriber = stack.enter_context(closing(Subscriber(MqttSettings(broker.url), "probe", ALL_SITES)))
        subscriber.connect(lambda: False)
        while not subscriber.is_subscribed:
            subscriber.receive_batch(POLL_INTERVAL_S)
        device = SimulatedDevice(0, broker.port)
        stack.enter_context(closing(device.connection))
        remaining_count = PROBE_WINDOW_COUNT * broker_window
        device.connection.sendall(b"".join(device.build_next_packet() for _ in range(remaining_count)))
        while remaining_count:
            batch_length = len(subscriber.receive_batch(POLL_INTERVAL_S))
            if batch_length > broker_window:
                raise SystemExit(
                    f"Mosquitto sent {batch_length} unacknowledged messages in a window of {broker_window}, "
                    "as release 2.0.11 does; put a newer one on PATH"
                )
            subscriber.acknowledge_batch()
            remaining_count -= batch_length


@contextmanager
def _run_collector(broker_url: str, target: str, broker_window: int | None) -> Iterator[int]:
    """Yield the process ID once the collector has subscribed."""
    # Mosquitto sends as many messages as the client allows, so a small window is simulated on the client.
    launcher = ["-c", WINDOW_LAUNCHER.format(broker_window)] if broker_window else ["-m", "transom"]
    command = [sys.executable, *launcher, "collect", "--mqtt", broker_url, "--db", target]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            first_line = process.stderr.readline() if process.stderr else ""
            if "collecting from" not in first_line:
                raise SystemExit(first_line)
            yield process.pid
        finally:
            process.terminate()


def measure_ingest(
    target: str, device_count: int, rate_per_s: int, duration_s: float, broker_window: int | None
) -> Iterator[tuple[str, IngestResult]]:
    """Yield a label and the result for a steady rate, then for the same messages as one burst."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(LocalBroker(directory, BROKER_CONFIG))
        pids = [stack.enter_context(_run_collector(broker.url, target, broker_window))]
        database = stack.enter_context(open_database(target))
        if "://" in target:
            pids += database.fetch_column(
                """SELECT pid FROM pg_stat_activity
                WHERE pid <> pg_backend_pid() AND backend_type NOT LIKE 'autovacuum w%'"""
            )
        devices = [SimulatedDevice(index, broker.port) for index in range(device_count)]
        for device in devices:
            stack.enter_context(closing(device.connection))
        message_count = round(rate_per_s * duration_s)
        yield f"{rate_per_s:,}/s", _send_messages(devices, message_count, rate_per_s, database, pids)
        yield "burst", _send_messages(devices, message_count, sys.maxsize, database, pids)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--rate", type=int, default=5000, help="messages per second from the whole fleet")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--window", type=int, help="the limit on unacknowledged messages (default: none)")
    arguments = parser.parse_args()
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_open_files, max_open_files))
    if arguments.window:
        _check_window(arguments.window)
    print("CPU time is that of the collector and the database server, including rollups.")
    print("database       offered stored/s     lag, s  stored/CPU second")
    goal_per_s = WINDOW_GOAL_PER_S if arguments.window else GOAL_PER_S
    is_goal_missed = False
    for name, target in iterate_empty_databases():
        for label, result in measure_ingest(
            target, arguments.devices, arguments.rate, arguments.seconds, arguments.window
        ):
            figures = f"{result.messages_per_s:9,.0f}{result.lag_s:11.1f}{result.messages_per_cpu_s:19,.0f}"
            print(f"{name:10}{label:>12}{figures}", flush=True)
            is_goal_missed |= label == "burst" and result.messages_per_s < goal_per_s
    print(f"goal for a burst: {goal_per_s:,}/s")
    return int(is_goal_missed)


if __name__ == "__main__":
    sys.exit(main())
