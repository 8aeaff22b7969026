"""Runs the service through a simulated day, and builds a backlog of many such days."""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from transom.appliance.service.platform import create_lockstep_platform
from transom.appliance.settings.load import load_settings
from transom.appliance.storage.epoch_state import ClockState, DeviceIdentity, StoredMessage
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME, Outbox
from transom.benchmarks.reliability.fake_camera import (
    DOORWAY_SECTIONS,
    IMAGE_SIZE,
    FakeCamera,
    FakeDetector,
    create_floor_images,
)
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.benchmarks.reliability.in_process_service import create_service, write_settings
from transom.benchmarks.reliability.outbox_files import read_outbox_messages
from transom.common.protocol.event_types import EVENT_TYPES
from transom.common.units import DAY_S, HOUR_S
from transom.hal.camera.base import Capture
from transom.hal.identity import generate_random_id, read_machine_id
from transom.hal.memory import read_memory_usage

CROSSINGS_PER_DAY = 10_000
"""5,000 people enter and leave. They are evenly spaced, which maximises the number of commits."""
FPS = 5
BACKLOG_DAY_COUNT = 30


class SimulatedDay(NamedTuple):
    messages: list[StoredMessage]
    written_bytes: int
    sync_count: int
    memory_growth_mb: float
    """From the end of the first hour to the end of the day."""


class Backlog(NamedTuple):
    message_count: int
    used_bytes: int


def simulate_day(directory: Path, broker_url: str) -> SimulatedDay:
    config_path = write_settings(directory, DOORWAY_SECTIONS | {"mqtt": {"url": broker_url}})
    settings = load_settings(config_path)
    hourly_rss_mb: list[float] = []

    def record_memory(capture: Capture) -> None:
        if capture.t % HOUR_S == 0:
            hourly_rss_mb.append(read_memory_usage().rss_mb)

    platform = create_lockstep_platform()
    times = (index / FPS for index in range(DAY_S * FPS + 1))
    camera = FakeCamera(create_floor_images(), times, platform.clock, record_memory)
    detector = FakeDetector(settings.scene.create_view(IMAGE_SIZE), DAY_S / CROSSINGS_PER_DAY)
    with FaultyDisk(settings.state_dir) as disk:
        create_service(lambda: camera, config_path, platform, detector=detector).run()
    messages = read_outbox_messages(settings.state_dir)
    return SimulatedDay(messages, disk.written_bytes, disk.sync_count, hourly_rss_mb[-1] - hourly_rss_mb[1])


def store_backlog(config_path: Path, day_messages: list[StoredMessage]) -> Backlog:
    """Fill the outbox of `config_path` with `BACKLOG_DAY_COUNT` copies of a day's events, all unsent."""
    events = [
        msgspec.json.decode(message.body, type=EVENT_TYPES[message.event_type]) for message in day_messages
    ]
    settings = load_settings(config_path)
    settings.state_dir.mkdir()
    identity = DeviceIdentity(settings.device.site, settings.device.id, read_machine_id())
    clock_state = ClockState(
        generate_random_id(), round(time.time()) - BACKLOG_DAY_COUNT * DAY_S, synced=True
    )
    with closing(Outbox(settings.state_dir / OUTBOX_FILE_NAME, identity)) as outbox:
        for day_index in range(BACKLOG_DAY_COUNT):
            day_events = [
                msgspec.structs.replace(event, t=round(event.t + day_index * DAY_S, 3)) for event in events
            ]
            outbox.append([(event, clock_state) for event in day_events])
        return Backlog(outbox.backlog, outbox.used_bytes)
