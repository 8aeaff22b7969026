"""A simulated board that runs the real `Service` on an `EventLoop`."""

import itertools
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

from transom.appliance.service.main_loop import Service
from transom.appliance.settings.load import settings_from_dict
from transom.appliance.storage.disk_reserve import RESERVE_FILE_NAME
from transom.appliance.storage.epoch_state import decode_crossings
from transom.benchmarks.oracle_detector import OracleDetector
from transom.benchmarks.reliability.fake_camera import (
    DOORWAY_SECTIONS,
    IMAGE_SIZE,
    OPTIONAL_ZONES,
    create_floor_images,
)
from transom.benchmarks.reliability.faulty_disk import FaultyDisk
from transom.benchmarks.reliability.in_process_service import create_service, write_settings
from transom.benchmarks.reliability.model.event_loop import EventLoop, Process, Task
from transom.benchmarks.reliability.model.traffic import Emission, Person, locate_people, match_person
from transom.benchmarks.reliability.model.virtual_modules import START_UTC_S
from transom.benchmarks.reliability.outbox_files import read_outbox_messages
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture
from transom.hal.identity import generate_random_id

SITE_NAME = "shop"
INTERVAL_S = 5
MAX_UNCOMMITTED_S = 1.0
"""On a working disk, a crossing must be committed within this time."""
BROKER_URL = "mqtt://127.0.0.1"
"""Never contacted: the transports are substituted."""
FIXED_SECTIONS = DOORWAY_SECTIONS | {
    "mqtt": {"url": BROKER_URL},
    "counts": {"interval_s": INTERVAL_S},
    "budget": {"memory_mb": 16_384},
}
FLOOR_IMAGES = create_floor_images()
VIEW = settings_from_dict(DOORWAY_SECTIONS).scene.create_view(IMAGE_SIZE)

DirectorySnapshot = dict[str, bytes]


class BoardClock:
    """The boot clock and the wall clock of one boot."""

    def __init__(self, loop: EventLoop) -> None:
        self.boot_id = generate_random_id()
        self.boot_time_s = loop.now_s
        self.error_s = 0.0
        self.claims_synchronized = True
        self._loop = loop

    def now(self) -> float:
        return self._loop.now_s - self.boot_time_s

    def sleep(self, seconds: float) -> None:
        self._loop.block_until(lambda: False, seconds)

    def read_offset_s(self) -> float:
        return START_UTC_S + self.boot_time_s + self.error_s

    def is_synchronized(self) -> bool:
        return self.claims_synchronized


class TickCamera:
    """Delivers one frame each time that the virtual clock has advanced."""

    dropped_frames = 0

    def __init__(self, loop: EventLoop, clock: BoardClock) -> None:
        self._loop = loop
        self._clock = clock
        self._images = itertools.cycle(FLOOR_IMAGES)
        self._last_time_s = loop.now_s

    def read(self, timeout_s: float) -> Capture:
        self._loop.block_until(lambda: self._loop.now_s > self._last_time_s)
        self._last_time_s = self._loop.now_s
        return Capture(self._clock.now(), next(self._images), self._clock.now())

    def close(self) -> None:
        pass


class SimulatedDevice:
    """Between the calls of its methods, the service is running.

    Attributes:
        people: Those who have walked under this board's camera.
        is_disk_full: Writes fail, unless the service is stopping and has released its reserve.
    """

    def __init__(
        self, loop: EventLoop, directory: Path, name: str, stack: ExitStack, state: DirectorySnapshot
    ) -> None:
        """Boot with `state` as the content of the state directory. `stack` kills the service."""
        self.name = name
        self.people: list[Person] = []
        self.clock = BoardClock(loop)
        self.is_disk_full = False
        self._loop = loop
        self._directory = directory
        self._state_dir = directory / "state"
        self._runtime_directory = directory / "run"
        self._has_zone = False
        self._state_dir.mkdir(parents=True)
        self._runtime_directory.mkdir()
        self.restore_state(state)
        self.disk = stack.enter_context(FaultyDisk(self._state_dir))
        self.disk.is_full = self._has_no_space
        self.start()
        stack.callback(self.kill)

    def __repr__(self) -> str:
        return self._directory.name

    @property
    def is_running(self) -> bool:
        return self._task.is_alive

    @property
    def has_recovered(self) -> bool:
        """Whether the service is connected, writes to its disk, and has nothing left to send."""
        dispatcher = self._get_service().dispatcher
        has_unsent_messages = any(dispatcher.outbox.count_unsent().values())
        return dispatcher.uplink.is_connected and not dispatcher.outbox.disk_error and not has_unsent_messages

    def start(self) -> None:
        """Start the service, and run it up to its first wait for a frame."""
        self._is_stopping = False
        self._process = Process()
        self._service: Service | None = None
        self._emitted_people: list[Person] = []
        self._interrupt_walks()
        self._task: Task = self._loop.start_task(self._run_service, self._process)
        while self._service is None:
            self._loop.run_next_task()

    def request_stop(self) -> None:
        self._is_stopping = True
        self._interrupt_walks()
        self._get_service().stop()

    def kill(self) -> None:
        """End the service as SIGKILL does: the files stay exactly as they are."""
        if not self.is_running:
            return
        self._interrupt_walks()
        outbox = self._get_service().dispatcher.outbox
        for person in self._emitted_people:
            is_recent = self._loop.now_s - person.emissions[-1].time_s < MAX_UNCOMMITTED_S
            person.is_loss_allowed |= is_recent or outbox.disk_error is not None
        state = self.read_state()
        lease = _read_directory(self._runtime_directory)
        self._loop.kill_process(self._process)
        outbox.close()
        self.restore_state(state)
        _write_directory(self._runtime_directory, lease)

    def reboot(self) -> None:
        """Clear volatile memory and start a new boot. The service must have ended."""
        _write_directory(self._runtime_directory, {})
        self.clock = BoardClock(self._loop)

    def reload(self) -> None:
        """Add or remove a zone, which changes the pipeline's settings."""
        self._has_zone = not self._has_zone
        self._write_config()
        self._get_service().reload()

    def overflow_outbox(self) -> None:
        """Make the outbox evict one batch, as it does when it exceeds `device.outbox_mb`."""
        outbox = self._get_service().dispatcher.outbox
        # A store without messages cannot exceed its capacity.
        if not outbox.current_epoch.is_empty:
            outbox.used_bytes = sys.maxsize

    def read_state(self) -> DirectorySnapshot:
        return _read_directory(self._state_dir)

    def restore_state(self, state: DirectorySnapshot) -> None:
        """Replace the files of the state directory. The service must have ended."""
        _write_directory(self._state_dir, state)

    def read_stored_crossings(self) -> list[Crossing]:
        return decode_crossings(read_outbox_messages(self._state_dir))

    def _get_service(self) -> Service:
        if self._service is None:
            raise RuntimeError("the service has not started")
        return self._service

    def _has_no_space(self) -> bool:
        has_released_reserve = self._is_stopping and not (self._state_dir / RESERVE_FILE_NAME).exists()
        return self.is_disk_full and not has_released_reserve

    def _interrupt_walks(self) -> None:
        for person in self.people:
            if person.is_walking(self._loop.now_s):
                person.is_observed = False

    def _write_config(self) -> Path:
        sections: dict[str, Any] = {"device": {"site": SITE_NAME, "id": self.name, "timezone": "UTC"}}
        if self._has_zone:
            sections["zones"] = OPTIONAL_ZONES
        return write_settings(self._directory, FIXED_SECTIONS | sections)

    def _run_service(self) -> None:
        clock = self.clock
        control_server = NullControlServer(self._record_event)
        with mock.patch.object(Service, "_create_control_server", return_value=control_server):
            self._service = create_service(
                lambda: TickCamera(self._loop, clock),
                self._write_config(),
                clock=clock,
                wall_clock=clock,
                boot_id=clock.boot_id,
                machine_id=self._directory.name,
                runtime_directory=self._runtime_directory,
                detector=OracleDetector(VIEW, lambda t: locate_people(self.people, t + clock.boot_time_s)),
            )
        try:
            self._service.run()
        except TransomError:
            # Only a disk that cannot be written even with the reserve may lose messages at an orderly stop.
            if not (self._service.dispatcher.data_loss and self.disk.is_sync_failing):
                raise
        if self.disk.is_sync_failing:
            for person in self._emitted_people:
                person.is_loss_allowed = True

    def _record_event(self, event: Event) -> None:
        if isinstance(event, Crossing) and not self._process.is_killed:
            person = match_person(self.people, event.x, event.t + self.clock.boot_time_s)
            boot = self._get_service().dispatcher.clock_state.boot
            person.emissions.append(Emission(self.name, self._loop.now_s, boot, self.clock.now(), event))
            self._emitted_people.append(person)


class NullControlServer:
    """Opens no socket, and passes the service's events to `on_event`."""

    def __init__(self, on_event: Callable[[Event], None]) -> None:
        self.broadcaster = self
        self.publish_event = on_event

    def __enter__(self) -> "NullControlServer":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def publish_frame(self, *_: object, **__: object) -> None:
        pass


def _read_directory(directory: Path) -> DirectorySnapshot:
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def _write_directory(directory: Path, snapshot: DirectorySnapshot) -> None:
    for path in directory.iterdir():
        if path.is_file():
            path.unlink()
    for name, content in snapshot.items():
        (directory / name).write_bytes(content)
