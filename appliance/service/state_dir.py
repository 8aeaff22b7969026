"""Exclusive use of the state directory."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transom.common.errors import TransomError

STATE_DIRECTORY_MODE = 0o750


@contextmanager
def lock_state_directory(state_dir: Path) -> Iterator[None]:
    """Create and lock `state_dir`. The lock is on the directory, so it works on a full or read-only disk.

    Raises:
        TransomError: `state_dir` is not an accessible directory, or another process has locked it.
    """
    descriptor = _open_directory(state_dir)
    if descriptor is None:
        yield
        return
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fix = "stop that process, or set a different `state_dir`"
            raise TransomError(f"{state_dir}: another `transom run` is using it; {fix}") from None
        yield
    finally:
        os.close(descriptor)


def _open_directory(state_dir: Path) -> int | None:
    """Return a file descriptor, or None if the disk is full or read-only, which the outbox reports."""
    try:
        state_dir.mkdir(STATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        return os.open(state_dir, os.O_RDONLY | os.O_DIRECTORY)
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        fix = "set `state_dir` to a directory that this user can write"
        raise TransomError(f"{state_dir}: {error.strerror}; {fix}") from None
    except OSError:
        return None
