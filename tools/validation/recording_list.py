"""The validation recordings of a device, as the page and `transom recordings` list and change them."""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from transom.appliance.control.client import ServiceClient, get_user_name
from transom.appliance.recording.frame_index import IndexEntry, read_frame_index
from transom.appliance.recording.store import (
    INDEX_FILE_NAME,
    VIDEO_FILE_NAME,
    RecordingMetadata,
    RecordingState,
    RecordingStore,
)
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.units import MIB


class RecordingSummary(msgspec.Struct, frozen=True, rename="camel"):
    """One recording. Its times are text, in the device's time zone."""

    id: str
    state: RecordingState
    start: str
    expiry: str
    planned_s: float
    elapsed_s: float
    size_mb: float
    end_reason: str


class RecordingList(msgspec.Struct, frozen=True, rename="camel"):
    recordings: list[RecordingSummary]
    """The newest first."""
    used_mb: float
    limit_mb: int
    retention_days: int
    timezone: str


def list_recordings(settings: Settings) -> RecordingList:
    store = RecordingStore(settings.state_dir)
    return RecordingList(
        recordings=[
            _summarize(store, recording, settings) for recording in reversed(store.list_recordings())
        ],
        used_mb=round(store.get_total_size_bytes() / MIB, 1),
        limit_mb=settings.privacy.recordings_mb,
        retention_days=settings.privacy.recording_days,
        timezone=settings.device.timezone,
    )


def schedule_recording(
    config_path: Path, recording_id: str, duration_s: float, start_text: str | None
) -> None:
    """Ask the service for a recording.

    Args:
        start_text: An ISO 8601 date and time, by default in the device's time zone. None means now.
    """
    settings = load_settings(config_path)
    settings.privacy.require_images_allowed()
    start_ts = _parse_start_ts(start_text, settings) if start_text else None
    ServiceClient(config_path).send_request(
        "schedule_recording", id=recording_id, duration_s=duration_s, start_ts=start_ts, user=get_user_name()
    )


def read_index(directory: Path) -> list[IndexEntry]:
    """Return the frames of the recording in `directory`. There are none if it has no video."""
    with suppress(FileNotFoundError):
        return read_frame_index(directory / INDEX_FILE_NAME, (directory / VIDEO_FILE_NAME).stat().st_size)
    return []


def format_local_time(timestamp: float, settings: Settings) -> str:
    return f"{datetime.fromtimestamp(timestamp, ZoneInfo(settings.device.timezone)):%Y-%m-%d %H:%M}"


def _parse_start_ts(text: str, settings: Settings) -> float:
    try:
        start = datetime.fromisoformat(text)
    except ValueError:
        raise TransomError(f"the start {text[:40]!r} is not a date and time like 2027-03-20 11:00") from None
    return start.replace(tzinfo=start.tzinfo or ZoneInfo(settings.device.timezone)).timestamp()


def _summarize(store: RecordingStore, recording: RecordingMetadata, settings: Settings) -> RecordingSummary:
    return RecordingSummary(
        id=recording.id,
        state=recording.state,
        start=format_local_time(recording.start_ts, settings),
        expiry=format_local_time(recording.compute_expiry_ts(settings.privacy), settings),
        planned_s=recording.duration_s,
        elapsed_s=min(max(time.time() - recording.start_ts, 0), recording.duration_s),
        size_mb=round(store.get_size_bytes(recording.id) / MIB, 3),
        end_reason=recording.end_reason,
    )
