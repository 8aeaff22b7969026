"""Real device processes and a browser, for the dashboard's tests and its latency benchmark."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import msgspec
from playwright.sync_api import Browser, sync_playwright

from transom.benchmarks.waiting import wait_until
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.messages import TOPIC_ROOT
from transom.tools.local_broker import LOOPBACK, LocalBroker
from transom.tools.simulator import scripted

FPS = 15
LOOP_DURATION_S = 4.2
IMAGE_SIZE = (256, 192)
SITE = "shop"


@contextmanager
def launch_browser() -> Iterator[Browser]:
    """Yield the Chromium that is on PATH."""
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=shutil.which("chromium"))) as browser,
    ):
        yield browser


def write_entry_clip(directory: Path) -> dict[str, object]:
    """Write frames in which one person enters, and return the sections of a device that loops them."""
    route = [(0.6, 0.5, -0.3), (3.8, 0.5, 1.3)]
    scene = scripted([route], seed=1, size=IMAGE_SIZE, duration_s=LOOP_DURATION_S)
    directory.mkdir()
    for index in range(round(LOOP_DURATION_S * FPS)):
        cv2.imwrite(str(directory / f"{index}.bmp"), scene.render(index / FPS))
    return {
        "camera": {"source": "file", "path": str(directory), "loop": True},
        "scene": {"shoulder_width": round(scene.shoulder_width, 3)},
        "lines": {"door": {"points": [[0, 0.5], [1, 0.5]], "inside": [0.5, 0.8]}},
    }


@contextmanager
def run_device(
    directory: Path, name: str, broker: LocalBroker, sections: dict[str, object]
) -> Iterator[subprocess.Popen[bytes]]:
    """Yield `transom run` as a device of `SITE`. The same `directory` and `name` resume its state."""
    config = sections | {
        "device": {"site": SITE, "id": name},
        "mqtt": {"url": broker.url},
        "state_dir": f"{name}-state",
    }
    config_path = directory / f"{name}.yaml"
    config_path.write_text(json.dumps(config))
    with subprocess.Popen([sys.executable, "-m", "transom", "run", "--config", config_path]) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def record_entries(broker: LocalBroker) -> Iterator[dict[tuple[str, int], float]]:
    """Yield a dict that receives the Unix time of each inward crossing on the broker, by topic and `seq`."""
    entry_times_s: dict[tuple[str, int], float] = {}
    subscriptions = []

    def record_message(topic: str, payload: bytes | bytearray) -> None:
        event = msgspec.json.decode(payload)
        if event["type"] == "crossing" and event["dir"] == "in":
            entry_times_s[topic, event["seq"]] = event["ts"]

    client = create_client(MqttSettings(broker.url), "entry-recorder")
    client.on_subscribe = lambda *_: subscriptions.append(True)
    client.on_message = lambda _, __, message: record_message(message.topic, message.payload)
    client.connect(LOOPBACK, broker.port)
    client.subscribe(f"{TOPIC_ROOT}/{SITE}/+/events", qos=1)
    client.loop_start()
    try:
        wait_until(lambda: subscriptions)
        yield entry_times_s
    finally:
        client.disconnect()
        client.loop_stop()
