"""Decides whether a stored epoch may be resumed.

A store that was restored from a backup, or cloned, cannot be told from the original by its content. The
lease therefore keeps the highest assigned sequence number in volatile memory, which no backup contains.
"""

from contextlib import suppress
from pathlib import Path

from transom.appliance.storage.epoch_state import EpochState
from transom.appliance.storage.runtime_directory import prepare_runtime_directory


class EpochLease:
    """A file at `path`, on a tmpfs, with an epoch id and its `last_seq`. One process may use it at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def acquire(self, state: EpochState) -> bool:
        """Return whether `state` has every sequence number that has ever been assigned in its epoch."""
        try:
            content = self._path.read_bytes()
            # A lease that this process cannot replace would become stale.
            self._path.unlink()
        except OSError:
            return False
        return content == _encode_lease(state)

    def renew(self, state: EpochState) -> None:
        """Record `state`. Call it before its messages are committed. On an error the lease is given up."""
        try:
            self._path.write_bytes(_encode_lease(state))
        except OSError:
            with suppress(OSError):
                self._path.unlink()


def create_epoch_lease(state_dir: Path, runtime_directory: Path) -> EpochLease | None:
    """Return the lease of `state_dir`, which the caller must have locked.

    Return None if either directory is unusable, or another user controls `runtime_directory`.
    """
    if not prepare_runtime_directory(runtime_directory):
        return None
    try:
        state_status = state_dir.stat()
    except OSError:
        return None
    # The lock is on the inode, so this name has one user even if `state_dir` is replaced while in use.
    return EpochLease(runtime_directory / f"lease-{state_status.st_dev}-{state_status.st_ino}")


def _encode_lease(state: EpochState) -> bytes:
    return f"{state.epoch} {state.last_seq}\n".encode()
