"""A directory in volatile memory. It survives a restart of the service, and is in no backup."""

import os
import stat
from pathlib import Path

RUNTIME_DIRECTORY_MODE = 0o700


def get_runtime_directory() -> Path:
    """Return the unit's `RuntimeDirectory`, or else a directory for this user in /dev/shm."""
    return Path(os.environ.get("RUNTIME_DIRECTORY", f"/dev/shm/transom-{os.geteuid()}"))


def prepare_runtime_directory(directory: Path) -> bool:
    """Create `directory`. Return False if that fails, or if another user controls it."""
    try:
        directory.mkdir(RUNTIME_DIRECTORY_MODE, exist_ok=True)
        status = directory.lstat()
    except OSError:
        return False
    return status.st_uid == os.geteuid() and not status.st_mode & stat.S_IWOTH
