"""Atomic file replacement, private files and password files."""

import errno
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

DEFAULT_FILE_MODE = 0o640
PRIVATE_FILE_MODE = 0o600


def replace_file(path: Path, content: bytes, *, permissions_from: Path | None = None) -> None:
    """Write `content` to `path`, so that a power failure leaves either the old file or the new one.

    Args:
        path: The file to write. If it is a symbolic link, its target is replaced.
        content: The complete new content.
        permissions_from: The file whose owner and mode the new file gets. Default: `path`.

    Raises:
        OSError: The file cannot be written. The old file is then unchanged.
    """
    path = path.resolve()
    try:
        descriptor, temporary_name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            _copy_permissions(permissions_from or path, temporary_path)
            os.fsync(descriptor)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    sync_directory(path.parent)


def create_private_file(path: Path) -> BinaryIO:
    """Create a file that only its owner can read, and return it open for writing.

    Under sudo the owner is the invoking user, so that this user can copy the file from the device.

    Raises:
        FileExistsError: `path` exists.
    """
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE_MODE)
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        with suppress(OSError):  # FAT file systems have no owners.
            os.fchown(descriptor, int(os.environ["SUDO_UID"]), int(os.environ.get("SUDO_GID", -1)))
    return os.fdopen(descriptor, "wb")


def read_password_file(path: Path) -> str:
    """Return the text in `path`, without a byte order mark or line ending.

    Raises:
        OSError: The file cannot be read or is not UTF-8. `strerror` gives the cause.
    """
    try:
        return path.read_text(encoding="utf-8-sig").strip("\n")
    except UnicodeError:
        raise OSError(errno.EILSEQ, "save it as UTF-8", str(path)) from None


def _copy_permissions(source: Path, destination: Path) -> None:
    destination.chmod(DEFAULT_FILE_MODE)
    # `source` may not exist yet, and only root may change the owner of a file.
    with suppress(FileNotFoundError, PermissionError):
        shutil.copymode(source, destination)
        source_status = source.stat()
        os.chown(destination, source_status.st_uid, source_status.st_gid)


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
