"""The device process of the fault benchmark: the real service with a fake camera, detector, clock and disk.

The argument of `main` is a directory with the configuration and the world file. For each processed frame,
the process prints the frame's world time and the current world time.
"""

import itertools
import logging
import math
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from transom.algorithms.interfaces import Detector
from transom.appliance.settings.load import load_settings
from transom.appliance.storage.disk_reserve import RESERVE_FILE_NAME
from transom.benchmarks.oracle_detector import OracleDetector
from transom.benchmarks.reliability.fake_camera import (
    IMAGE_SIZE,
    FakeCamera,
    FakeDetector,
    create_floor_images,
)
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.benchmarks.reliability.in_process_service import CONFIG_FILE_NAME, create_service
from transom.benchmarks.reliability.world import BOOT_LOG_FILE_NAME, read_world
from transom.hal.camera.base import Capture
from transom.hal.clock import BootClock

FPS = 15
ARRIVAL_INTERVAL_S = 0.5


class WorldClock(BootClock):
    """Both the boot clock and the wall clock of the device, as the world file defines them."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._initial_world = read_world(directory)

    def now(self) -> float:
        return self._initial_world.now() - self._initial_world.boot_time_s

    def read_offset_s(self) -> float:
        world = read_world(self._directory)
        return world.start_utc_s + world.boot_time_s + world.clock_error_s

    def is_synchronized(self) -> bool:
        return not read_world(self._directory).clock_error_s


def main(directory: Path) -> None:
    logging.basicConfig(level=logging.INFO)
    config_path = directory / CONFIG_FILE_NAME
    settings = load_settings(config_path)
    world = read_world(directory)
    clock = WorldClock(directory)

    def print_frame_times(capture: Capture) -> None:
        print(capture.t + world.boot_time_s, world.now(), flush=True)

    def generate_frame_times() -> Iterator[float]:
        # Frames lie on a fixed grid of world time, so every process sees the frames of the reference run.
        first_world_time_s = math.ceil(world.now() * FPS) / FPS
        yield from itertools.count(first_world_time_s - world.boot_time_s, 1 / FPS)

    view = settings.scene.create_view(IMAGE_SIZE)
    detector: Detector = OracleDetector(view, lambda t: np.empty((0, 2)))
    if world.has_people:
        detector = FakeDetector(view, ARRIVAL_INTERVAL_S, world.boot_time_s)
    stop_requested = threading.Event()

    def has_no_space() -> bool:
        has_released_reserve = (
            stop_requested.is_set() and not (settings.state_dir / RESERVE_FILE_NAME).exists()
        )
        return read_world(directory).is_disk_full and not has_released_reserve

    def request_stop(*_: object) -> None:
        stop_requested.set()
        service.stop()

    with FaultyDisk(settings.state_dir, can_lose_power=True) as disk:
        disk.is_full = has_no_space
        service = create_service(
            lambda: FakeCamera(create_floor_images(), generate_frame_times(), clock, print_frame_times),
            config_path,
            clock=clock,
            wall_clock=clock,
            boot_id=world.boot_id,
            machine_id=world.machine_id,
            detector=detector,
        )
        with (directory / BOOT_LOG_FILE_NAME).open("a") as boot_log:
            print(service.dispatcher.clock_state.boot, world.boot_time_s, file=boot_log)
        signal.signal(signal.SIGTERM, request_stop)
        signal.signal(signal.SIGHUP, lambda *_: service.reload())
        service.run()
