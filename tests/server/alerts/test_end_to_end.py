"""Two `transom serve` processes on one PostgreSQL database, with Mosquitto and two real devices."""

import json
import subprocess
import time
from contextlib import ExitStack
from datetime import datetime, timezone

import cv2
import numpy as np
import pytest

from tests.server.database_helpers import fetch_all
from tests.server.server_process import ServerProcess
from tests.support.commands import TRANSOM, write_config
from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.benchmarks.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

GRACE_S = 1
TIMEOUT_S = 90
IMAGE_SIZE = (160, 120)
FPS = 5


class DeviceProcess:
    """`transom run` on a looped recording of an empty floor."""

    def __init__(self, directory, site, broker, *, is_dark):
        directory.mkdir()
        floor = create_texture(0, IMAGE_SIZE, grain=8)
        clip_path = directory / "floor.avi"
        writer = cv2.VideoWriter(str(clip_path), cv2.VideoWriter_fourcc(*"MJPG"), FPS, IMAGE_SIZE)
        for seed in range(23):
            writer.write(add_sensor_noise(np.zeros_like(floor) if is_dark else floor, seed))
        writer.release()
        self._config_path = write_config(
            directory,
            device={"site": site, "id": "front"},
            camera={"source": "file", "path": clip_path, "loop": True, "fps": FPS},
            mqtt={"url": broker.url},
            state_dir="state",
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def start(self):
        self._process = subprocess.Popen([*TRANSOM, "run", "--config", self._config_path])

    def kill(self):
        self._process.kill()
        self._process.wait()


def write_json(path, content):
    path.write_text(json.dumps(content))
    return path


def test_each_fault_and_recovery_is_notified_exactly_once(tmp_path, postgres, broker, smtp_server, webhook):
    expected_titles = []

    def expect_notification(title):
        expected_titles.append(f"[Transom] {title}")
        wait_until(
            lambda: min(len(smtp_server.titles), len(webhook.titles)) >= len(expected_titles), TIMEOUT_S
        )
        assert smtp_server.titles == webhook.titles == expected_titles

    def wait_for_cameras(expected):
        sql = "SELECT site, camera FROM device_health WHERE status = 'online'"
        wait_until(lambda: expected.items() <= dict(fetch_all(target, sql)).items(), TIMEOUT_S, 0.2)

    target = postgres.create_database()
    opening_hour = (datetime.now(timezone.utc).hour + 6) % 23
    closed_hours = {"daily": f"{opening_hour:02d}:00-{opening_hour + 1:02d}:00"}
    sites = {"sites": {"closed-shop": {"timezone": "UTC", "opening_hours": closed_hours}}}
    destinations = {"mail": {"url": smtp_server.format_url()}, "hook": {"url": webhook.url}}
    arguments = [
        *("--db", target, "--mqtt", broker.url),
        *("--sites", write_json(tmp_path / "sites.yaml", sites)),
        *(
            "--alerts",
            write_json(tmp_path / "alerts.yaml", {"grace_s": GRACE_S, "destinations": destinations}),
        ),
    ]
    with ExitStack() as stack:
        device = stack.enter_context(DeviceProcess(tmp_path / "lit", "shop", broker, is_dark=False))
        stack.enter_context(DeviceProcess(tmp_path / "dark", "closed-shop", broker, is_dark=True))
        servers = [stack.enter_context(ServerProcess(tmp_path, *arguments)) for _ in range(2)]
        wait_for_cameras({"shop": "ok", "closed-shop": "dark"})

        device.kill()
        expect_notification("Offline: shop, front")
        device.start()
        expect_notification("Resolved (offline): shop, front")

        broker.stop()
        expect_notification("Broker outage")
        broker.start()
        expect_notification("Resolved (broker outage)")

        # The camera that has been dark throughout is a fault as soon as its site is open.
        write_json(tmp_path / "sites.yaml", {"sites": {"closed-shop": {"timezone": "UTC"}}})
        expect_notification("Camera blind: closed-shop, front")
        # A duplicate would follow within one delivery interval.
        time.sleep(1)
        assert all(server.process.poll() is None for server in servers)
        assert smtp_server.titles == webhook.titles == expected_titles
    assert [payload["type"] for payload in webhook.payloads[:2]] == ["failure", "success"]
