"""Disk space that is set aside so that a service that stops on a full disk can save what is in memory."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from transom.common.units import MIB

RESERVE_FILE_NAME = "outbox.reserve"
RESERVE_BYTES = 10 * MIB
"""The outbox's capacity in memory, plus the overhead of the write-ahead log."""


class DiskReserve:
    """A preallocated file at `path`. Disk errors are ignored, because the outbox reports them."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def allocate(self) -> None:
        """Extend the file towards `RESERVE_BYTES`, by at most half of the free space."""
        with suppress(OSError), self._path.open("ab") as file:
            size_bytes = min(RESERVE_BYTES, file.tell() + shutil.disk_usage(self._path).free // 2)
            os.posix_fallocate(file.fileno(), 0, size_bytes)

    def release(self) -> None:
        with suppress(OSError):
            self._path.unlink()
