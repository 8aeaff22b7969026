"""The ban on images, and the audit events for the images that a command obtains."""

import logging
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from transom.appliance.settings.privacy import PrivacySettings
from transom.common.errors import TransomError
from transom.common.files import create_private_file, sync_directory
from transom.common.protocol.events import TIME_DECIMALS, Event, ImageAccess, ImagePurpose

ACCESS_ID_BYTES = 8
DEFERRED_FILE_PREFIX = "image-access-"
DEFERRED_FILE_MODE = 0o644
"""Root writes the file, and the service's user reads it. The state directory keeps other users out."""

log = logging.getLogger(__name__)


def generate_access_id() -> str:
    return os.urandom(ACCESS_ID_BYTES).hex()


class AccessRecord(msgspec.Struct):
    """The state of one access. See `ImageAccess` for the fields."""

    purpose: ImagePurpose = "other"
    user: Annotated[str, Meta(max_length=64, pattern=r"^[^\x00]*\Z")] = ""
    access_id: Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")] = msgspec.field(
        default_factory=generate_access_id
    )
    is_active: bool = True
    image_count: Annotated[int, Meta(ge=0, le=10**9)] = 0
    taken_ts: float | None = None


def decode_access_record(arguments: dict[str, Any]) -> AccessRecord:
    """Return the record in a request's `arguments`, or raise `TransomError`."""
    try:
        return msgspec.convert(arguments, AccessRecord)
    except msgspec.ValidationError as error:
        raise TransomError(f"invalid request for images: {error}") from None


class ImageGuard:
    """Decides whether images may leave the service, and queues the audit events. Any thread may use it.

    Attributes:
        privacy: The settings in use. The frame thread replaces them.
    """

    def __init__(self, privacy: PrivacySettings) -> None:
        self.privacy = privacy
        self._records: deque[AccessRecord] = deque()

    def report_access(self, record: AccessRecord) -> None:
        """Queue an audit event. Raises `ImagesForbiddenError` for an active access under the ban."""
        if record.is_active:
            self.privacy.require_images_allowed()
        self._records.append(replace(record))

    @contextmanager
    def open_access(self, record: AccessRecord) -> Iterator[None]:
        """Report the start and the end of an access. The block increments `record.image_count`."""
        self.report_access(record)
        try:
            yield
        finally:
            self.report_access(replace(record, is_active=False))

    def dequeue_events(self, t: float) -> list[Event]:
        return [create_access_event(t, self._records.popleft()) for _ in range(len(self._records))]


def create_access_event(t: float, record: AccessRecord) -> ImageAccess:
    return ImageAccess(
        t=round(t, TIME_DECIMALS),
        access=record.access_id,
        purpose=record.purpose,
        user=record.user,
        active=record.is_active,
        images=record.image_count,
        taken_ts=record.taken_ts,
    )


def save_deferred_record(state_dir: Path, record: AccessRecord) -> None:
    """Store an access that bypasses the stopped service, which reports it at its next start."""
    path = state_dir / f"{DEFERRED_FILE_PREFIX}{record.access_id}.json"
    # The service can write the directory, so root must not follow a link there.
    temporary_path = state_dir / f".{generate_access_id()}.tmp"
    with create_private_file(temporary_path) as file:
        file.write(msgspec.json.encode(record))
        file.flush()
        os.fchmod(file.fileno(), DEFERRED_FILE_MODE)
        os.fsync(file.fileno())
    temporary_path.replace(path)
    sync_directory(state_dir)


def read_deferred_records(state_dir: Path) -> dict[Path, AccessRecord]:
    """Return the records of `save_deferred_record`, by the path of their file."""
    records = {}
    for path in state_dir.glob(f"{DEFERRED_FILE_PREFIX}*.json"):
        try:
            records[path] = msgspec.json.decode(path.read_bytes(), type=AccessRecord)
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s: this audit record cannot be read: %s", path, error)
    return records
