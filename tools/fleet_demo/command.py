"""Stores the chain's history, starts the broker and the server, and publishes until it is stopped."""

import signal
import sys
import tempfile
import time
import webbrowser
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from paho.mqtt.client import Client

from transom.common.errors import TransomError
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import DAY_S
from transom.tools.fleet_demo.chain import HISTORY_DAYS, SHOPS, Chain
from transom.tools.fleet_demo.device import DeviceMessage, SimulatedDevice
from transom.tools.fleet_demo.input_files import format_estimates, format_sites_file, format_transactions
from transom.tools.fleet_demo.server import USERNAME, DemoServer, run_server
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_mosquitto

HISTORY_REPORT_INTERVAL_S = 300
LIVE_REPORT_INTERVAL_S = 10
PUBLISH_INTERVAL_S = 0.2
ALERTS_FILE = "grace_s: 2\n"


class HistoryBatch(NamedTuple):
    time_s: float
    messages: list[DeviceMessage]


HistoryWriter = Callable[[Path, Path, Iterable[HistoryBatch]], None]
"""Receives the paths of the database and of the sites file, and stores the batches."""


def run_fleet_demo(seed: int, store_history: HistoryWriter, *, opens_browser: bool) -> None:
    """Run until SIGINT or SIGTERM. All files are in a temporary directory."""
    if not find_mosquitto():
        raise TransomError("--fleet needs Mosquitto; on Debian or Ubuntu, run apt install mosquitto")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chain = Chain(time.time())
    devices = [SimulatedDevice(chain, shop, name, seed) for shop in SHOPS for name in shop.devices]
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="transom-demo-")))
        database_path = directory / "counts.db"
        sites_path = directory / "sites.yaml"
        sites_path.write_text(format_sites_file(chain))
        alerts_path = directory / "alerts.yaml"
        alerts_path.write_text(ALERTS_FILE)
        print(f"Simulating {HISTORY_DAYS} days of {len(SHOPS)} shops...", file=sys.stderr)
        store_history(database_path, sites_path, _generate_history(chain, devices))
        broker = stack.enter_context(LocalBroker(directory))
        arguments = [
            "--db",
            database_path,
            "--mqtt",
            broker.url,
            "--sites",
            sites_path,
            "--alerts",
            alerts_path,
        ]
        server = stack.enter_context(run_server(arguments, directory / "server.log"))
        server.import_file("transactions", format_transactions(chain, seed))
        server.import_file("corrections", format_estimates(chain, seed))
        client = stack.enter_context(_connect_client(broker))
        _print_login(server)
        if opens_browser:
            webbrowser.open(server.url)
        _publish_live_messages(devices, client, server)


def _generate_history(chain: Chain, devices: list[SimulatedDevice]) -> Iterator[HistoryBatch]:
    """Yield one batch for each past day, and one for each health report of today."""
    today_s = chain.get_hour_start(chain.today, 0)
    day_ends = range(chain.get_hour_start(chain.first_day, 0) + DAY_S, today_s, DAY_S)
    report_times = range(today_s, int(chain.start_s), HISTORY_REPORT_INTERVAL_S)
    for time_s in (*day_ends, *report_times, chain.start_s):
        messages = []
        for device in devices:
            messages += device.collect_events(time_s)
            messages += device.build_reports(time_s)
        yield HistoryBatch(time_s, messages)


@contextmanager
def _connect_client(broker: LocalBroker) -> Iterator[Client]:
    client = create_client(MqttSettings(broker.url), "demo-devices")
    client.connect(LOOPBACK, broker.port)
    client.loop_start()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def _print_login(server: DemoServer) -> None:
    print(f"Dashboard: {server.url}")
    print(f"Username:  {USERNAME}")
    print(f"Password:  {server.password}")
    print(f"Sign:      {server.create_sign_url(SHOPS[0].site)}", flush=True)
    print("Press Ctrl+C to stop. Nothing is kept.", file=sys.stderr)


def _publish_live_messages(devices: list[SimulatedDevice], client: Client, server: DemoServer) -> None:
    next_report_s = 0.0
    while True:
        server.check_running()
        now_s = time.time()
        messages = [message for device in devices for message in device.collect_events(now_s)]
        if now_s >= next_report_s:
            messages += [message for device in devices for message in device.build_reports(now_s)]
            next_report_s = now_s + LIVE_REPORT_INTERVAL_S
        for message in messages:
            client.publish(message.topic, message.payload, qos=1)
        time.sleep(PUBLISH_INTERVAL_S)
