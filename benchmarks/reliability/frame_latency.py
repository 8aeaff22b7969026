"""Frame latency of the service on real footage: normally, with a stalled disk, with a backlog."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from transom.algorithms.types import Image
from transom.appliance.service.main_loop import Service
from transom.appliance.settings.load import load_settings
from transom.benchmarks.reliability.fake_camera import FakeCamera
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.benchmarks.reliability.in_process_service import create_service
from transom.common.percentile import compute_percentile
from transom.hal.camera.base import Capture
from transom.hal.clock import BootClock

FPS = 15
WARM_UP_FRAME_COUNT = 15
STALL_S = 5.0
STARTUP_SYNC_COUNT = 7
"""These syncs create the database before the first frame, and are not stalled."""


def measure_p99_ms(config_path: Path, images: Sequence[Image]) -> float:
    """Return the p99 frame latency over one pass through `images`."""
    return _run_service(config_path, images, lambda service, frame_count: frame_count >= len(images))


def measure_p99_ms_with_stalled_disk(config_path: Path, images: Sequence[Image]) -> float:
    with FaultyDisk(load_settings(config_path).state_dir) as disk:
        disk.before_sync = lambda: time.sleep(STALL_S if disk.sync_count > STARTUP_SYNC_COUNT else 0)
        return measure_p99_ms(config_path, images)


def measure_p99_ms_until_backlog_is_sent(config_path: Path, images: Sequence[Image]) -> float:
    return _run_service(
        config_path, images, lambda service, frame_count: not service.dispatcher.outbox.backlog
    )


def _run_service(
    config_path: Path, images: Sequence[Image], is_finished: Callable[[Service, int], bool]
) -> float:
    """Return the p99 of the milliseconds from a frame's arrival to the request for the next frame.

    Args:
        is_finished: Called once a second with the service and the number of processed frames.
    """
    clock = BootClock()
    latencies_ms: list[float] = []

    def record_latency(capture: Capture) -> None:
        latencies_ms.append(1000 * (clock.now() - capture.arrival_time_s))

    def generate_frame_times() -> Iterator[float]:
        # The first frames load the model, so the fixed schedule starts after them.
        for _ in range(WARM_UP_FRAME_COUNT):
            yield clock.now()
        for t in itertools.count(clock.now(), 1 / FPS):
            if len(latencies_ms) % FPS == 0 and is_finished(service, len(latencies_ms)):
                service.stop()
            yield t

    service = create_service(
        lambda: FakeCamera(images, generate_frame_times(), clock, record_latency), config_path
    )
    service.run()
    return compute_percentile(latencies_ms[WARM_UP_FRAME_COUNT:], 99)
