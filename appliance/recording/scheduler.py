"""Starts, stops and deletes validation recordings, on a thread of the service."""

import logging
import time
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.recording.job import RecorderJob, RecorderProcess
from transom.appliance.recording.store import RecordingId, RecordingMetadata, RecordingStore
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.units import DAY_S, HOUR_S, MIB, MINUTE_S
from transom.hal.camera.orientation import Orientation

UPDATE_INTERVAL_S = 1.0
MAX_DURATION_S = HOUR_S
MAX_RECORDINGS = 50
MAX_LEAD_DAYS = 31
MAX_START_DELAY_S = MINUTE_S
"""A start time that is further in the past is an error in the request."""
CLOSE_TIMEOUT_S = 5.0
MIN_FREE_BYTES = MIB
"""With less, even the video's header could exceed `privacy.recordings_mb`, which deletes a recording."""

log = logging.getLogger(__name__)


class RecordingReference(msgspec.Struct, frozen=True):
    id: RecordingId


class ScheduleRequest(RecordingReference, frozen=True):
    """The caller chooses `id`, so that a repeated request schedules one recording."""

    duration_s: Annotated[float, Meta(ge=1, le=MAX_DURATION_S)]
    user: Annotated[str, Meta(max_length=64)]
    start_ts: float | None = None


RequestT = TypeVar("RequestT", bound=RecordingReference)


class _ActiveRecording(NamedTuple):
    metadata: RecordingMetadata
    process: RecorderProcess


class RecordingScheduler:
    """Any thread but the frame thread may call the methods, which wait for the disk.

    Args:
        get_settings: Returns the settings in use.
        read_time_s: Returns the Unix time.
    """

    def __init__(
        self,
        settings_file: SettingsFile,
        get_settings: Callable[[], Settings],
        read_time_s: Callable[[], float] = time.time,
    ) -> None:
        self._settings_file = settings_file
        self._get_settings = get_settings
        self._read_time_s = read_time_s
        self._store = RecordingStore(get_settings().state_dir)
        self._active: _ActiveRecording | None = None
        self._lock = Lock()
        self._closed = Event()
        self._thread = Thread(target=self._run, name="recordings", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def schedule_recording(self, arguments: dict[str, Any]) -> None:
        """Add the recording of a `ScheduleRequest`, or raise `TransomError`."""
        request = _decode_request(arguments, ScheduleRequest)
        self._get_settings().privacy.require_images_allowed()
        start_ts = self._read_time_s() if request.start_ts is None else request.start_ts
        recording = RecordingMetadata(request.id, start_ts, request.duration_s, request.user)
        with self._lock:
            if request.id not in self._store.list_ids():
                self._validate_recording(recording)
                self._store.save_metadata(recording)

    def stop_recording(self, arguments: dict[str, Any]) -> None:
        """End the recording if it is running, and keep its frames."""
        request = _decode_request(arguments, RecordingReference)
        with self._lock:
            if self._active and self._active.metadata.id == request.id:
                self._finish_active_recording()

    def delete_recording(self, arguments: dict[str, Any]) -> None:
        request = _decode_request(arguments, RecordingReference)
        with self._lock:
            self._delete_recording(request.id, "on request")

    def update_recordings(self) -> None:
        """Apply the privacy settings and the schedule to the stored recordings."""
        with self._lock:
            if self._active and not self._active.process.is_running:
                self._finish_active_recording()
            self._enforce_privacy_settings()
            for recording in self._store.list_recordings():
                if self._active is None:
                    self._advance_recording(recording)

    def _run(self) -> None:
        previous_error = ""
        while not self._closed.wait(UPDATE_INTERVAL_S):
            try:
                self.update_recordings()
            except OSError as error:
                if str(error) != previous_error:
                    log.error("validation recordings cannot be updated: %s", error)
                previous_error = str(error)
        with self._lock:
            self._finish_active_recording("the service stopped")

    def _validate_recording(self, recording: RecordingMetadata) -> None:
        lead_s = recording.start_ts - self._read_time_s()
        if lead_s < -MAX_START_DELAY_S:
            raise TransomError("the start time is in the past, by the device's clock")
        if lead_s > MAX_LEAD_DAYS * DAY_S:
            raise TransomError(f"the start time must be within {MAX_LEAD_DAYS} days")
        others = self._store.list_recordings()
        if len(others) >= MAX_RECORDINGS:
            raise TransomError(f"the limit is {MAX_RECORDINGS} recordings; delete one")
        for other in others:
            is_overlapping = other.start_ts < recording.end_ts and recording.start_ts < other.end_ts
            if other.state != "finished" and is_overlapping:
                raise TransomError(f"that period overlaps recording {other.id}")
        if self._compute_free_bytes() < MIN_FREE_BYTES:
            limit_mb = self._get_settings().privacy.recordings_mb
            raise TransomError(f"the recordings fill privacy.recordings_mb ({limit_mb} MiB); delete one")

    def _compute_free_bytes(self) -> int:
        return self._get_settings().privacy.recordings_mb * MIB - self._store.get_total_size_bytes()

    def _enforce_privacy_settings(self) -> None:
        privacy = self._get_settings().privacy
        recordings = self._store.list_recordings()
        for recording_id in set(self._store.list_ids()) - {recording.id for recording in recordings}:
            self._delete_recording(recording_id, "its metadata is damaged, so it could not expire")
        for recording in recordings:
            if privacy.forbid_images:
                self._delete_recording(recording.id, "privacy.forbid_images is true")
            elif self._read_time_s() >= recording.compute_expiry_ts(privacy):
                self._delete_recording(recording.id, "it is older than privacy.recording_days")
        # The recorder stays within the limit, so an excess means that the limit was lowered.
        for recording in recordings:
            if recording.state != "scheduled" and self._compute_free_bytes() < 0:
                self._delete_recording(recording.id, "the recordings exceed privacy.recordings_mb")

    def _advance_recording(self, recording: RecordingMetadata) -> None:
        now_s = self._read_time_s()
        if recording.state == "recording":
            self._save_as_finished(recording, "the service stopped")
        elif recording.state == "scheduled" and now_s >= recording.start_ts:
            if now_s >= recording.end_ts + MAX_START_DELAY_S:
                self._save_as_finished(recording, "the service was not running at that time")
            elif self._compute_free_bytes() < MIN_FREE_BYTES:
                self._save_as_finished(recording, "the recordings fill privacy.recordings_mb")
            else:
                self._start_recording(recording, now_s)

    def _start_recording(self, recording: RecordingMetadata, now_s: float) -> None:
        """After a long delay, the recording still ends at its planned time."""
        camera = self._get_settings().camera
        duration_s = min(recording.duration_s, recording.end_ts + MAX_START_DELAY_S - now_s)
        metadata = replace(
            recording,
            state="recording",
            start_ts=now_s,
            duration_s=duration_s,
            settings_digest=self._settings_file.settings_digest or "",
        )
        self._store.save_metadata(metadata)
        job = RecorderJob(
            config_path=self._settings_file.running.path,
            directory=str(self._store.get_directory(recording.id)),
            duration_s=duration_s,
            max_bytes=self._compute_free_bytes(),
            user=recording.user,
            fps=camera.fps,
            orientation=Orientation(camera.rotate, camera.mirror),
        )
        self._active = _ActiveRecording(metadata, RecorderProcess(job))

    def _finish_active_recording(self, end_reason: str = "") -> None:
        active = self._active
        if active:
            self._active = None
            recorder_reason = active.process.stop()
            self._save_as_finished(active.metadata, end_reason or recorder_reason)

    def _save_as_finished(self, recording: RecordingMetadata, end_reason: str) -> None:
        self._store.save_metadata(replace(recording, state="finished", end_reason=end_reason))

    def _delete_recording(self, recording_id: str, reason: str) -> None:
        if self._active and self._active.metadata.id == recording_id:
            self._active.process.stop()
            self._active = None
        self._store.delete_recording(recording_id, reason)


def _decode_request(arguments: dict[str, Any], request_type: type[RequestT]) -> RequestT:
    try:
        return msgspec.convert(arguments, request_type)
    except msgspec.ValidationError as error:
        raise TransomError(f"invalid recording request: {error}") from None
