"""The schedule and the limits of validation recordings, on an injected clock."""

import numpy as np
import pytest

from tests.support.commands import build_settings
from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.protocol import DetectionRecord, FrameMessage
from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.recording.frame_index import read_frame_index
from transom.appliance.recording.job import RecorderJob
from transom.appliance.recording.recorder import write_recording
from transom.appliance.recording.scheduler import MAX_RECORDINGS, RecordingScheduler
from transom.appliance.recording.store import (
    INDEX_FILE_NAME,
    METADATA_FILE_NAME,
    VIDEO_FILE_NAME,
    RecordingMetadata,
    RecordingStore,
)
from transom.common.errors import TransomError
from transom.common.units import DAY_S, HOUR_S, MIB
from transom.hal.camera.orientation import Orientation
from transom.hal.camera.recording import open_recording

NOW_S = 1_800_000_000
FPS = 10


class Harness:
    def __init__(self, directory):
        self.now_s = NOW_S
        self.store = RecordingStore(directory)
        self._directory = directory
        self.set_privacy()
        self.scheduler = RecordingScheduler(
            SettingsFile(directory / "site.yaml", ()), lambda: self._settings, lambda: self.now_s
        )

    def set_privacy(self, **privacy):
        self._settings = build_settings(state_dir=self._directory, privacy=privacy)

    def schedule(self, number, lead_s, duration_s=600):
        request = {"id": f"{number:08x}", "duration_s": duration_s, "user": "pi", "start_ts": NOW_S + lead_s}
        self.scheduler.schedule_recording(request)

    def add_stored(self, number, age_s, size_bytes=0, state="finished"):
        recording = RecordingMetadata(f"{number:08x}", NOW_S - age_s, 600, "pi", state)
        self.store.save_metadata(recording)
        (self.store.get_directory(recording.id) / VIDEO_FILE_NAME).write_bytes(bytes(size_bytes))

    def update(self):
        self.scheduler.update_recordings()
        return [int(recording.id, 16) for recording in self.store.list_recordings()]


@pytest.fixture
def harness(tmp_path):
    return Harness(tmp_path)


def test_recording_expires_after_seven_days_by_default(harness):
    harness.add_stored(1, age_s=7 * DAY_S - 1)
    assert harness.update() == [1]
    harness.now_s += 1
    assert harness.update() == []
    assert list(harness.store.directory.iterdir()) == []


@pytest.mark.parametrize("content", [b"{", b'{"user": "\xff"}'])
def test_recording_with_damaged_metadata_is_deleted(harness, content):
    harness.add_stored(1, age_s=0, size_bytes=10)
    (harness.store.get_directory("00000001") / METADATA_FILE_NAME).write_bytes(content)
    harness.update()
    assert harness.store.list_ids() == []


def test_full_store_rejects_request_and_deletes_nothing(harness):
    harness.set_privacy(recordings_mb=1)
    harness.add_stored(1, age_s=HOUR_S, size_bytes=MIB)
    with pytest.raises(TransomError, match=r"fill privacy.recordings_mb \(1 MiB\)"):
        harness.schedule(2, lead_s=HOUR_S)
    assert harness.update() == [1]


def test_scheduled_recording_does_not_start_in_store_that_has_filled(harness):
    harness.set_privacy(recordings_mb=1)
    harness.schedule(2, lead_s=HOUR_S)
    harness.add_stored(1, age_s=HOUR_S, size_bytes=MIB - 100)
    harness.now_s += HOUR_S
    assert harness.update() == [1, 2]
    recording = harness.store.read_metadata("00000002")
    assert (recording.state, recording.end_reason) == (
        "finished",
        "the recordings fill privacy.recordings_mb",
    )


def test_lower_size_limit_deletes_oldest_recordings(harness):
    for number in (1, 2, 3):
        harness.add_stored(number, age_s=(4 - number) * HOUR_S, size_bytes=MIB)
    harness.set_privacy(recordings_mb=2)
    assert harness.update() == [2, 3]


def test_repeated_request_schedules_one_recording_which_waits_for_its_time(harness):
    harness.schedule(1, lead_s=HOUR_S)
    harness.schedule(1, lead_s=HOUR_S)
    harness.now_s += HOUR_S - 1
    assert harness.update() == [1]
    assert harness.store.read_metadata("00000001").state == "scheduled"


def test_recording_is_not_made_long_after_its_period(harness):
    harness.schedule(1, lead_s=HOUR_S)
    harness.now_s += 2 * HOUR_S
    harness.update()
    assert "not running" in harness.store.read_metadata("00000001").end_reason


def test_recording_interrupted_by_power_failure_is_kept(harness):
    harness.add_stored(1, age_s=60, size_bytes=10, state="recording")
    assert harness.update() == [1]
    assert harness.store.read_metadata("00000001").state == "finished"


@pytest.mark.parametrize(
    ("lead_s", "duration_s", "expected_error"),
    [
        (-HOUR_S, 600, "in the past"),
        (32 * DAY_S, 600, "within 31 days"),
        (HOUR_S + 599, 600, "overlaps recording 00000001"),
        (DAY_S, HOUR_S + 1, "duration_s"),
    ],
)
def test_invalid_request_is_rejected(harness, lead_s, duration_s, expected_error):
    harness.schedule(1, lead_s=HOUR_S)
    with pytest.raises(TransomError, match=expected_error):
        harness.schedule(2, lead_s, duration_s)


def test_number_of_recordings_is_limited(harness, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    for number in range(MAX_RECORDINGS):
        harness.add_stored(number, age_s=HOUR_S)
    with pytest.raises(TransomError, match="the limit is 50 recordings"):
        harness.schedule(99, lead_s=HOUR_S)


def test_id_cannot_name_another_directory(harness):
    with pytest.raises(TransomError, match="invalid recording request"):
        harness.scheduler.delete_recording({"id": ".."})


def generate_frames(frame_count):
    """A noisy, static image. From frame 20 to 29, a small dark square moves across it."""
    rng = np.random.default_rng(1)
    for index in range(frame_count):
        image = rng.normal(128, 5, (240, 320, 3)).astype(np.uint8)
        if 20 <= index < 30:
            image[100:112, 4 * index : 4 * index + 12] = 100
        message = FrameMessage((320, 240), DetectionRecord(50 + index / FPS), [], [], image_shape=image.shape)
        yield StreamedFrame(message, image.tobytes())


def create_job(directory, max_bytes):
    return RecorderJob("", str(directory), 4.5, max_bytes, "pi", FPS, Orientation())


def read_index(directory):
    return read_frame_index(directory / INDEX_FILE_NAME, (directory / VIDEO_FILE_NAME).stat().st_size)


def test_recorder_stops_within_size_limit_and_leaves_playable_video(tmp_path):
    with pytest.raises(TransomError, match=r"reached privacy\.recordings_mb"):
        write_recording(generate_frames(99), create_job(tmp_path, max_bytes=100_000))
    assert 80_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    captures = list(open_recording(tmp_path / VIDEO_FILE_NAME, FPS).read_captures(FPS))
    assert [capture.t for capture in captures] == pytest.approx([entry.t for entry in read_index(tmp_path)])


@pytest.mark.slow
def test_index_marks_motion_of_small_object_but_not_sensor_noise(tmp_path):
    write_recording(generate_frames(99), create_job(tmp_path, max_bytes=10 * MIB))
    entries = read_index(tmp_path)
    assert len(entries) == 45
    # The reference frame is 8 frames old, so the square's disappearance shows for that long.
    assert [index for index, entry in enumerate(entries) if entry.has_motion] == list(range(20, 38))
    assert len(read_frame_index(tmp_path / INDEX_FILE_NAME, entries[9].offset + 1)) == 9
