"""Injects disk faults under this process's SQLite: no space, stalled or failed syncs, power loss.

It hooks xOpen of the default `sqlite3_vfs`, and xWrite and xSync of the outbox files' `sqlite3_io_methods`.
"""

import _sqlite3
import os
import shutil
from collections.abc import Callable
from ctypes import CDLL, CFUNCTYPE, POINTER, Structure, addressof, c_char_p, c_int, c_int64, c_void_p, cast
from pathlib import Path

from transom.appliance.storage.outbox import OUTBOX_FILE_NAME

SQLITE_OK = 0
SQLITE_FULL = 13
SQLITE_IOERR_FSYNC = 1034
BLOCK_BYTES = 4096
DATABASE_FILE_NAMES = (OUTBOX_FILE_NAME, f"{OUTBOX_FILE_NAME}-wal")
SYNCED_COPY_SUFFIX = ".synced"

_OpenFunction = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p)
_WriteFunction = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
_SyncFunction = CFUNCTYPE(c_int, c_void_p, c_int)


class _SqliteVfs(Structure):
    """The leading members of `sqlite3_vfs`."""

    _fields_ = (
        ("version", c_int),
        ("file_struct_size", c_int),
        ("max_path_length", c_int),
        ("next_vfs", c_void_p),
        ("name", c_void_p),
        ("application_data", c_void_p),
        ("open", c_void_p),
    )


class _SqliteIoMethods(Structure):
    """`sqlite3_io_methods`, version 3."""

    _fields_ = (
        ("version", c_int),
        ("close", c_void_p),
        ("read", c_void_p),
        ("write", _WriteFunction),
        ("truncate", c_void_p),
        ("sync", _SyncFunction),
        ("other_methods", c_void_p * 13),
    )


class FaultyDisk:
    """A context manager that affects the outbox in `state_dir`, which must be opened and closed inside it.

    Attributes:
        is_full: Called before each write, which fails if it returns True.
        before_sync: Called before each sync. It may block, to simulate a stall.
        is_sync_failing: Syncs fail, although the written data can be read back.
        written_bytes: The size of the synced writes, in whole file system blocks.
        sync_count: The number of successful syncs.
    """

    def __init__(self, state_dir: Path, *, can_lose_power: bool = False) -> None:
        """With `can_lose_power`, each sync saves the copy that `discard_unsynced_writes` restores."""
        self.is_full: Callable[[], bool] = lambda: False
        self.before_sync: Callable[[], object] = lambda: None
        self.is_sync_failing = False
        self.written_bytes = 0
        self.sync_count = 0
        self._state_dir = state_dir.resolve()
        self._can_lose_power = can_lose_power
        # SQLite holds raw pointers to these, so they must stay referenced.
        self._hooked_method_tables: list[_SqliteIoMethods] = []
        self._hooked_open = _OpenFunction(self._open_file)
        find_vfs = CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_vfs_find
        find_vfs.restype = POINTER(_SqliteVfs)
        self._vfs = find_vfs(None).contents
        self._original_open = self._vfs.open

    def __enter__(self) -> "FaultyDisk":
        self._vfs.open = cast(self._hooked_open, c_void_p)
        return self

    def __exit__(self, *_: object) -> None:
        self._vfs.open = self._original_open

    def _open_file(self, vfs: int, name: int | None, file: int, flags: int, out_flags: int | None) -> int:
        status: int = _OpenFunction(self._original_open)(vfs, name, file, flags, out_flags)
        path = Path(os.fsdecode(c_char_p(name).value or b""))
        if status == SQLITE_OK and path.parent == self._state_dir and path.name in DATABASE_FILE_NAMES:
            # The first member of `sqlite3_file` points to its method table.
            table_pointer = c_void_p.from_address(file)
            hooked_table = self._hook_methods(_SqliteIoMethods.from_address(table_pointer.value or 0), path)
            self._hooked_method_tables.append(hooked_table)
            table_pointer.value = addressof(hooked_table)
        return status

    def _hook_methods(self, original: _SqliteIoMethods, path: Path) -> _SqliteIoMethods:
        dirty_blocks: set[int] = set()

        def write_file(file: int, data: int, length: int, offset: int) -> int:
            if self.is_full():
                return SQLITE_FULL
            dirty_blocks.update(range(offset // BLOCK_BYTES, (offset + length - 1) // BLOCK_BYTES + 1))
            return int(original.write(file, data, length, offset))

        def sync_file(file: int, flags: int) -> int:
            self.before_sync()
            if self.is_sync_failing:
                return SQLITE_IOERR_FSYNC
            self.sync_count += 1
            self.written_bytes += BLOCK_BYTES * len(dirty_blocks)
            dirty_blocks.clear()
            if self._can_lose_power:
                Path(shutil.copy(path, f"{path}.copying")).replace(f"{path}{SYNCED_COPY_SUFFIX}")
            return int(original.sync(file, flags))

        hooked = _SqliteIoMethods.from_buffer_copy(original)
        hooked.write = _WriteFunction(write_file)
        hooked.sync = _SyncFunction(sync_file)
        return hooked


def discard_unsynced_writes(state_dir: Path) -> None:
    """Revert the outbox files to their last sync, as a power loss may. No process may have them open."""
    for name in DATABASE_FILE_NAMES:
        (state_dir / name).unlink(missing_ok=True)
        synced_copy_path = state_dir / f"{name}{SYNCED_COPY_SUFFIX}"
        if synced_copy_path.exists():
            shutil.copy(synced_copy_path, state_dir / name)
