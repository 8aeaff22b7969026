"""The simulated conditions of a device process in the fault benchmark, shared with it through a file."""

import time
from pathlib import Path

import msgspec

WORLD_FILE_NAME = "world.json"
BOOT_LOG_FILE_NAME = "boots"
"""Each device process appends a line with its messages' `boot` and the world time of that boot."""


class World(msgspec.Struct):
    """World time is seconds since the start of the benchmark. The simulated people move on it.

    The encoded names are those that the device process of the first release reads.
    """

    start_monotonic_s: float = msgspec.field(name="began")
    start_utc_s: float = msgspec.field(name="began_utc")
    machine_id: str = "board"
    boot_id: str = msgspec.field(default="board-0", name="boot")
    boot_time_s: float = msgspec.field(default=0.0, name="booted")
    """The world time of the boot."""
    clock_error_s: float = 0.0
    """The error of the wall clock, which reports that it is synchronized only if this is 0."""
    is_disk_full: bool = msgspec.field(default=False, name="card_is_full")
    has_people: bool = True

    def now(self) -> float:
        return time.monotonic() - self.start_monotonic_s


def write_world(directory: Path, world: World) -> None:
    temporary_path = directory / f"{WORLD_FILE_NAME}.new"
    temporary_path.write_bytes(msgspec.json.encode(world))
    temporary_path.replace(directory / WORLD_FILE_NAME)


def read_world(directory: Path) -> World:
    return msgspec.json.decode((directory / WORLD_FILE_NAME).read_bytes(), type=World)
