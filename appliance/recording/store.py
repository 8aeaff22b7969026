"""The validation recordings in the state directory, one subdirectory for each.

Only the service creates and deletes these directories, so that it can expire what a command run by root adds.
"""

import logging
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from transom.appliance.settings.privacy import PrivacySettings
from transom.common.errors import TransomError
from transom.common.files import replace_file
from transom.common.units import DAY_S

RECORDINGS_DIRECTORY_NAME = "recordings"
METADATA_FILE_NAME = "recording.json"
VIDEO_FILE_NAME = "video.mkv"
INDEX_FILE_NAME = "frames.jsonl"
DIRECTORY_MODE = 0o700
RECORDING_ID_PATTERN = r"^[0-9a-f]{8}\Z"

RecordingId = Annotated[str, Meta(pattern=RECORDING_ID_PATTERN)]
RecordingState = Literal["scheduled", "recording", "finished"]

log = logging.getLogger(__name__)


class RecordingMetadata(msgspec.Struct, frozen=True):
    """Stored as JSON: keep the field names."""

    id: RecordingId
    start_ts: float
    """The Unix time of the planned start or, once it has started, of the actual start."""
    duration_s: float
    """The planned duration."""
    user: str
    state: RecordingState = "scheduled"
    end_reason: str = ""
    """Why the recording is shorter than planned, or ""."""
    settings_digest: str = ""
    """Of the settings in use at the start."""

    @property
    def end_ts(self) -> float:
        return self.start_ts + self.duration_s

    def compute_expiry_ts(self, privacy: PrivacySettings) -> float:
        return self.start_ts + privacy.recording_days * DAY_S


class RecordingStore:
    def __init__(self, state_dir: Path) -> None:
        self.directory = state_dir / RECORDINGS_DIRECTORY_NAME

    def get_directory(self, recording_id: str) -> Path:
        if not re.match(RECORDING_ID_PATTERN, recording_id):
            raise TransomError(f"a recording ID is 8 hexadecimal digits, got {recording_id[:40]!r}")
        return self.directory / recording_id

    def read_metadata(self, recording_id: str) -> RecordingMetadata:
        """Raises `TransomError` if the recording does not exist or is damaged."""
        path = self.get_directory(recording_id) / METADATA_FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=RecordingMetadata)
        except (FileNotFoundError, NotADirectoryError):
            raise TransomError(f"recording {recording_id} does not exist; it may have expired") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise TransomError(f"{path}: {error}") from None

    def list_ids(self) -> list[str]:
        return [path.name for path in self.directory.glob("*") if re.match(RECORDING_ID_PATTERN, path.name)]

    def list_recordings(self) -> list[RecordingMetadata]:
        """Return the recordings that have valid metadata, by start time."""
        recordings = []
        for recording_id in self.list_ids():
            with suppress(TransomError):
                recordings.append(self.read_metadata(recording_id))
        return sorted(recordings, key=lambda recording: recording.start_ts)

    def save_metadata(self, recording: RecordingMetadata) -> None:
        directory = self.get_directory(recording.id)
        self.directory.mkdir(DIRECTORY_MODE, exist_ok=True)
        directory.mkdir(DIRECTORY_MODE, exist_ok=True)
        replace_file(directory / METADATA_FILE_NAME, msgspec.json.encode(recording))

    def delete_recording(self, recording_id: str, reason: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.get_directory(recording_id))
            log.info("validation recording %s is deleted: %s", recording_id, reason)

    def get_size_bytes(self, recording_id: str) -> int:
        """Return the size of the video and its index, which `privacy.recordings_mb` limits."""
        size_bytes = 0
        for name in (VIDEO_FILE_NAME, INDEX_FILE_NAME):
            with suppress(FileNotFoundError):
                size_bytes += (self.get_directory(recording_id) / name).stat().st_size
        return size_bytes

    def get_total_size_bytes(self) -> int:
        return sum(map(self.get_size_bytes, self.list_ids()))
