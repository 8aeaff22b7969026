"""The clocks, identity and camera that the service runs on. Tests and benchmarks substitute their own."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from transom.algorithms.interfaces import Detector
from transom.appliance.service.camera_factory import open_camera
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.storage.runtime_directory import get_runtime_directory
from transom.hal.camera.base import Camera
from transom.hal.clock import BootClock, Clock, LockstepClock
from transom.hal.identity import generate_random_id, read_boot_id, read_machine_id
from transom.hal.wall_clock import WallClock


class WallClockSource(Protocol):
    def read_offset_s(self) -> float:
        """Return Unix time minus the time of the platform's `clock`."""

    def is_synchronized(self) -> bool: ...


class RecordingWallClock:
    """Dates a recording as if it started when this object was created."""

    def __init__(self) -> None:
        self._start_time_s = time.time()

    def read_offset_s(self) -> float:
        return self._start_time_s

    def is_synchronized(self) -> bool:
        return True


@dataclass(frozen=True)
class Platform:
    """The defaults are those of the board."""

    clock: Clock = field(default_factory=BootClock)
    wall_clock: WallClockSource = field(default_factory=WallClock)
    boot_id: str = field(default_factory=read_boot_id)
    machine_id: str = field(default_factory=read_machine_id)
    runtime_directory: Path = field(default_factory=get_runtime_directory)
    """Survives a restart of the service, but not a reboot."""
    open_camera: Callable[[CameraSettings, Clock], Camera] = open_camera
    detector: Detector | None = None
    """Replaces the configured detector."""

    @property
    def is_real_time(self) -> bool:
        """False if the clock stops while the frame thread works or waits, so that no frame is missed."""
        return not isinstance(self.clock, LockstepClock)


def create_platform(camera: CameraSettings) -> Platform:
    return create_lockstep_platform() if is_lockstep(camera) else Platform()


def create_lockstep_platform() -> Platform:
    """Return a platform on the time of a recording. That time starts at 0, so it has its own boot id."""
    return Platform(clock=LockstepClock(), wall_clock=RecordingWallClock(), boot_id=generate_random_id())


def is_lockstep(camera: CameraSettings) -> bool:
    return camera.source == "file" and camera.lockstep
