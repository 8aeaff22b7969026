"""Measures the dashboard's queries and the live stream on PostgreSQL, while the collector stores messages.

Each device is its own site, which is the worst case for the overview. Each open dashboard is a live stream
of all topics and all sites. The lag runs from publishing a crossing to its arrival in a stream.
Exits with status 1 if a goal is missed.
"""

import argparse
import asyncio
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import date, timedelta
from pathlib import Path

import httpx2
import msgspec

from transom.benchmarks.performance.fleet_history import create_history
from transom.benchmarks.temporary_postgres import TemporaryPostgres
from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.percentile import compute_percentile
from transom.common.protocol import messages
from transom.common.protocol.events import Crossing
from transom.common.units import MIB
from transom.server.db.base import open_database
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_free_port

TRANSOM = [sys.executable, "-m", "transom"]
BROKER_CONFIG = "allow_anonymous true\nmax_queued_messages 1000000"
QUERY_GOAL_S = 0.3
LAG_GOAL_S = 2
GOAL_PERCENTILE = 95
HEALTH_INTERVAL_S = 10
WARM_UP_S = 20
"""Every device has reported, and the server has answered each query, before the measurement starts."""
START_TIMEOUT_S = 300
PROBE_SITE = "site-1"
PROBE_PATTERN = re.compile(rb'\{"site":"site-1",[^}]*"entered":(\d+)')
PROBE_INTERVAL_S = 1.0
PROBE_TIMEOUT_S = 10
PACING_INTERVAL_S = 0.01
QUERY_PAUSE_S = 0.05
MAX_EVENT_BYTES = 16 * MIB
LIVE_PATH = "/api/v1/live?topic=overview&topic=occupancy&topic=devices&topic=alerts"
QUERIES = (
    "sites",
    "overview",
    "ranking?from={week}&to={today}",
    "ranking?from={month}&to={yesterday}",
    "totals?from={month}&to={yesterday}",
    "devices",
    "occupancy",
    "alerts",
    "counts?site={site}&interval=15m",
    "counts?site={site}&interval=hour&from={week}&to={today}",
    "counts?site={site}&interval=day&from={year}&to={today}",
    "counts?site={site}&interval=month&from={year}&to={today}",
    "weekday-hours?site={site}&from={year}&to={today}",
    "busiest-hour?site={site}&from={year}&to={today}",
    "zones?site={site}&from={year}&to={today}",
    "heat-maps?site={site}&from={week}&to={today}",
    "conversion?site={site}&from={year}&to={today}",
    "completeness?site={site}",
    "health-history?site={site}&from={week}&to={today}",
)


class FleetPublisher:
    def __init__(self, broker: LocalBroker) -> None:
        self._last_seqs: dict[str, int] = defaultdict(int)
        self._boot = uuid.uuid4().hex[:8]
        self._boot_time_s = time.time()
        self._client = create_client(MqttSettings(broker.url), "")
        self._client.connect(LOOPBACK, broker.port)
        self._client.loop_start()

    def publish_crossing(self, site: str) -> None:
        self._last_seqs[site] += 1
        seq = self._last_seqs[site]
        now_s = time.time()
        crossing = Crossing(now_s - self._boot_time_s, "door", "in", seq, 0.5, 0.5)
        envelope = messages.Envelope(
            messages.PROTOCOL_VERSION, f"{self._boot}-{site}", seq, self._boot, now_s, synced=True
        )
        topic = messages.format_topic(site, "front", "events")
        self._client.publish(topic, messages.encode_stored_message(crossing, envelope), qos=1)

    def publish_health(self, site: str) -> None:
        now_s = time.time()
        health = messages.Health(
            epoch=f"{self._boot}-{site}",
            first_seq=1,
            last_seq=self._last_seqs[site],
            v=messages.PROTOCOL_VERSION,
            boot=self._boot,
            t=now_s - self._boot_time_s,
            ts=now_s,
            synced=True,
            machine=site,
            uptime_s=now_s - self._boot_time_s,
            problems={},
            camera="ok",
            fps=15,
            latency_ms_p99=9,
            dropped_frames=0,
            shed={},
            memory_mb=90,
            temperature_c=55,
            throttled=False,
            outbox="card",
            outbox_mb=1,
            backlog=0,
            dropped_events=0,
            connected=True,
            last_link_fault="",
            earlier_epochs=[],
        )
        topic = messages.format_topic(site, "front", "health")
        self._client.publish(topic, msgspec.json.encode(health), qos=1)

    def publish_load(self, site_count: int, rate_per_s: float, stop_event: threading.Event) -> int:
        """Publish at every site but `PROBE_SITE` until `stop_event` is set. Return the crossing count."""
        start_s = time.monotonic()
        sent_count = 0
        health_count = 0
        while not stop_event.wait(PACING_INTERVAL_S):
            while sent_count < rate_per_s * (time.monotonic() - start_s):
                self.publish_crossing(f"site-{2 + sent_count % (site_count - 1)}")
                sent_count += 1
            while health_count < site_count * (time.monotonic() - start_s) / HEALTH_INTERVAL_S:
                self.publish_health(f"site-{2 + health_count % (site_count - 1)}")
                health_count += 1
        return sent_count


def time_queries(
    client: httpx2.Client, site_count: int, stop_event: threading.Event
) -> dict[str, list[float]]:
    """Request each query in turn until `stop_event` is set, and return the durations in seconds."""
    rng = random.Random(0)
    today = date.today()
    ages_in_days = {"today": 0, "yesterday": 1, "week": 6, "month": 28, "year": 364}
    days = {name: today - timedelta(days=age) for name, age in ages_in_days.items()}
    durations_s = defaultdict(list)
    warm_s = time.monotonic() + WARM_UP_S
    while not stop_event.is_set():
        for query in QUERIES:
            path = query.format(site=f"site-{rng.randint(1, site_count)}", **days)
            start_s = time.monotonic()
            client.get(f"/api/v1/{path}").raise_for_status()
            if start_s >= warm_s:
                durations_s[query].append(time.monotonic() - start_s)
            time.sleep(QUERY_PAUSE_S)
    return durations_s


async def _record_arrivals(port: int, token: str, arrival_times_s: list[float]) -> None:
    """Append the time of the first overview, then one time for each further entry at `PROBE_SITE`."""
    # An HTTP library would use more CPU time on 100 streams than the server.
    reader, writer = await asyncio.open_connection(LOOPBACK, port, limit=MAX_EVENT_BYTES)
    writer.write(f"GET {LIVE_PATH} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n".encode())
    last_entered = None
    while True:
        match = PROBE_PATTERN.search(await reader.readuntil(b"\n\n"))
        if match:
            entered = int(match[1])
            arrival_times_s += [time.monotonic()] * (1 if last_entered is None else entered - last_entered)
            last_entered = entered


async def measure_lags(
    port: int, token: str, publisher: FleetPublisher, stream_count: int, duration_s: float
) -> tuple[list[float], int]:
    """Return the lag in seconds of each probe in each stream, and the number that never arrived."""
    streams: list[list[float]] = [[] for _ in range(stream_count)]
    tasks = [asyncio.create_task(_record_arrivals(port, token, stream)) for stream in streams]
    await asyncio.sleep(WARM_UP_S)
    await asyncio.to_thread(wait_until, lambda: all(streams), START_TIMEOUT_S)
    publish_times_s = []
    for _ in range(round(duration_s / PROBE_INTERVAL_S)):
        publish_times_s.append(time.monotonic())
        publisher.publish_crossing(PROBE_SITE)
        await asyncio.sleep(PROBE_INTERVAL_S)
    expected_count = 1 + len(publish_times_s)
    deadline_s = time.monotonic() + PROBE_TIMEOUT_S
    while min(map(len, streams)) < expected_count and time.monotonic() < deadline_s:
        await asyncio.sleep(PROBE_INTERVAL_S)
    for task in tasks:
        task.cancel()
    lags_s = [
        arrival_s - publish_s
        for stream in streams
        for publish_s, arrival_s in zip(publish_times_s, stream[1:], strict=False)
    ]
    return lags_s, stream_count * len(publish_times_s) - len(lags_s)


@contextmanager
def _run_command(log_path: Path, ready_text: str, *arguments: str) -> Iterator[None]:
    with (
        log_path.open("w") as log_file,
        subprocess.Popen([*TRANSOM, *arguments], stdout=log_file, stderr=log_file) as process,
    ):
        try:
            wait_until(lambda: ready_text in log_path.read_text() or process.poll(), START_TIMEOUT_S)
            if process.returncode:
                raise SystemExit(log_path.read_text())
            yield
        finally:
            process.terminate()


def _print_row(label: str, durations_s: list[float], goal_s: float) -> bool:
    """Return whether the goal is met."""
    figures = "".join(f"{1000 * compute_percentile(durations_s, percent):8.0f}" for percent in (50, 95, 100))
    print(f"{label:60}{len(durations_s):8}{figures}")
    return compute_percentile(durations_s, GOAL_PERCENTILE) < goal_s


def _run_measurement(arguments: argparse.Namespace, target: str, broker: LocalBroker, port: int) -> bool:
    """Return whether all goals are met."""
    token = subprocess.check_output([*TRANSOM, "token", "create", "--db", target], text=True).strip()
    headers = {"Authorization": f"Bearer {token}"}
    client = httpx2.Client(base_url=f"http://{LOOPBACK}:{port}", headers=headers, timeout=60, trust_env=False)
    publisher = FleetPublisher(broker)
    stop_event = threading.Event()
    with ThreadPoolExecutor() as executor:
        load = executor.submit(publisher.publish_load, arguments.devices, arguments.rate, stop_event)
        queries = executor.submit(time_queries, client, arguments.devices, stop_event)
        try:
            lags_s, lost_count = asyncio.run(
                measure_lags(port, token, publisher, arguments.dashboards, arguments.seconds)
            )
        finally:
            stop_event.set()
    print(f"{'':60}   count  p50 ms  p95 ms  max ms")
    are_goals_met = [_print_row(query, times_s, QUERY_GOAL_S) for query, times_s in queries.result().items()]
    are_goals_met.append(_print_row(f"lag in {arguments.dashboards} live streams", lags_s, LAG_GOAL_S))
    print(f"probes that never arrived: {lost_count}; crossings published as load: {load.result():,}")
    return all(are_goals_met) and not lost_count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=1000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--dashboards", type=int, default=100)
    parser.add_argument("--rate", type=float, default=100, help="crossings per second from the whole fleet")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument(
        "--db", help="a PostgreSQL URL that keeps the history for further runs (default: a temporary server)"
    )
    arguments = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        target = arguments.db or stack.enter_context(TemporaryPostgres()).create_database()
        with open_database(target, write=True) as database:
            if not database.fetch_all("SELECT 1 FROM sites LIMIT 1"):
                create_history(database, arguments.devices, arguments.days)
            elif not database.fetch_all("SELECT 1 FROM sites WHERE name = ?", f"site-{arguments.devices}"):
                raise SystemExit(f"--db has sites, but not the history of {arguments.devices} devices")
        broker = stack.enter_context(LocalBroker(directory, BROKER_CONFIG))
        port = find_free_port()
        collect_arguments = ["collect", "--db", target, "--mqtt", broker.url]
        stack.enter_context(_run_command(directory / "collect.log", "collecting from", *collect_arguments))
        serve_arguments = ["serve", "--db", target, "--listen", f"{LOOPBACK}:{port}"]
        stack.enter_context(_run_command(directory / "serve.log", "serving on", *serve_arguments))
        return int(not _run_measurement(arguments, target, broker, port))


if __name__ == "__main__":
    sys.exit(main())
