"""The `boot` values that have been used with an unsynchronized clock since the system started.

They all refer to the same time origin, so one synchronized reading corrects the messages of all of them.
They are kept in the runtime directory, because a restored checkpoint does not have the newer ones.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

from transom.appliance.storage.epoch_state import DeviceName
from transom.appliance.storage.runtime_directory import prepare_runtime_directory


class UnsyncedBootAliases:
    """The values of one device name in one boot of the system. `boot_ids` lists them, oldest first."""

    def __init__(self, runtime_directory: Path, name: DeviceName, system_boot_id: str) -> None:
        self.boot_ids: list[str] = []
        self._path: Path | None = None
        if prepare_runtime_directory(runtime_directory):
            digest = hashlib.sha256(f"{name}/{system_boot_id}".encode()).hexdigest()[:16]
            self._path = runtime_directory / f"unsynced-boots-{digest}"
            with suppress(OSError):
                self.boot_ids = self._path.read_text().split()

    def add_boot_id(self, boot_id: str) -> None:
        if boot_id in self.boot_ids:
            return
        self.boot_ids.append(boot_id)
        if self._path:
            with suppress(OSError), self._path.open("a") as file:
                file.write(f"{boot_id}\n")
