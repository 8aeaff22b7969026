import numpy as np
import pytest

from transom.hal.camera.base import CameraError, Capture, EndOfRecordingError, FrameRateLimiter
from transom.hal.camera.file import create_file_camera
from transom.hal.clock import LockstepClock, SlowedClock

FPS = 25
TIMES = (np.arange(150) / FPS).tolist()


class FakeRecording:
    duration_s = None

    def __init__(self, times):
        self._times = times

    def read_captures(self, fps):
        return (Capture(t, np.zeros((2, 2), np.uint8), t) for t in self._times)


def test_read_waits_until_the_frame_is_due():
    clock = SlowedClock(1)
    camera = create_file_camera(FakeRecording(TIMES), FPS, clock)
    assert camera.read(1).t == 0
    assert camera.read(0.01) is None
    assert camera.read(1).t == pytest.approx(0.04)
    assert clock.now() == pytest.approx(0.04)


def test_read_drops_overdue_frames():
    clock = SlowedClock(1)
    camera = create_file_camera(FakeRecording(TIMES), FPS, clock)
    clock.sleep(1.01)
    assert camera.read(1).t == pytest.approx(1.0)
    assert camera.dropped_frames == 25


def test_read_raises_after_the_last_frame():
    clock = SlowedClock(1)
    camera = create_file_camera(FakeRecording(TIMES), FPS, clock)
    clock.sleep(100)
    assert camera.read(1).t == TIMES[-1]
    with pytest.raises(EndOfRecordingError):
        camera.read(1)


@pytest.mark.parametrize("clock", [SlowedClock(1), LockstepClock()])
def test_time_continues_across_a_loop(clock):
    camera = create_file_camera(FakeRecording(TIMES), FPS, clock, loop=True)
    assert [camera.read(1).t for _ in range(400)] == pytest.approx(np.arange(400) / FPS)


def test_lockstep_read_advances_the_clock_across_a_gap_longer_than_the_timeout():
    clock = LockstepClock()
    camera = create_file_camera(FakeRecording([0.0, 0.1, 7.3]), FPS, clock)
    for expected_t in (0.0, 0.1, 7.3):
        assert camera.read(0.25).t == expected_t
        assert clock.now() == expected_t


def read_all_frames(times):
    camera = create_file_camera(FakeRecording(times), FPS, LockstepClock())
    for t in times:
        assert camera.read(0).t == t
    camera.read(0)


@pytest.mark.parametrize(
    ("times", "expected_ranges"),
    [
        (list(range(21)), r"20.0 s \(0.0 to 20.0 s\)"),
        ([0, 60, 120], r"120.0 s \(0.0 to 120.0 s\)"),
        ([index / 3 for index in range(31)], r"10.0 s \(0.0 to 10.0 s\)"),
        ([0, 0.1, 0.2, 1, 2, 3, 4, 5, 5.1, 5.2], r"4.8 s \(0.2 to 5.0 s\)"),
    ],
)
def test_low_frame_rate_raises_after_the_last_frame(times, expected_ranges):
    with pytest.raises(CameraError, match=f"below 4 fps for {expected_ranges}"):
        read_all_frames(times)


def test_occasional_gaps_are_not_a_low_frame_rate():
    with pytest.raises(EndOfRecordingError):
        read_all_frames([0, 0.1, 5, 5.1, 6, 7, 7.1])


def test_limiting_any_source_to_4_fps_is_not_a_low_frame_rate():
    for source_fps in np.random.default_rng(0).uniform(4, 30, 200):
        times = list(filter(FrameRateLimiter(4).accept_frame, np.arange(200) / source_fps))
        with pytest.raises(EndOfRecordingError):
            read_all_frames(times)
