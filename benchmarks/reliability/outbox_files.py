"""Copies and reads the outbox files of a state directory."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from transom.appliance.storage.epoch_state import StoredMessage
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME
from transom.appliance.storage.recovery import iterate_messages
from transom.appliance.storage.sqlite_store import SqliteStore

TMPFS_DIRECTORY = "/dev/shm"
"""For temporary databases, because a sync costs nothing there."""


def copy_outbox(source_directory: Path, destination_directory: Path) -> None:
    """Replace the database and its companion files. No process may be writing to either directory."""
    destination_directory.mkdir(parents=True, exist_ok=True)
    for path in destination_directory.glob(f"{OUTBOX_FILE_NAME}*"):
        path.unlink()
    for path in source_directory.glob(f"{OUTBOX_FILE_NAME}*"):
        shutil.copyfile(path, destination_directory / path.name)


def read_outbox_messages(state_dir: Path) -> list[StoredMessage]:
    """Return the messages of all epochs. It reads a copy, because opening a database modifies it."""
    with tempfile.TemporaryDirectory(dir=TMPFS_DIRECTORY) as directory:
        copy_outbox(state_dir, Path(directory))
        with closing(SqliteStore(Path(directory, OUTBOX_FILE_NAME))) as store:
            return [message for state in store.epochs.values() for message in iterate_messages(store, state)]
