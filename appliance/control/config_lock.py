"""Exclusive use of the configuration file during a change."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

LOCK_FILE_MODE = 0o644

log = logging.getLogger(__name__)


def lock_config(config_path: Path) -> AbstractContextManager[None]:
    """Exclude a second change, which would save the settings under trial as its rollback target."""
    # The file itself is replaced, and its directory may be the state directory, which the service locks.
    return lock_file(config_path.with_name(f".{config_path.name}.lock"))


@contextmanager
def lock_file(lock_path: Path) -> Iterator[None]:
    """Wait for an exclusive `flock` on `lock_path`, which is created if it is missing."""
    descriptor = os.open(lock_path, os.O_RDONLY | os.O_CREAT, LOCK_FILE_MODE)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.info("Waiting for another change to finish, which holds %s.", lock_path)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
