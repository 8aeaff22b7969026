"""Cameras that play a recording."""

from collections.abc import Generator

from transom.hal.camera.base import Camera, CameraError, Capture, EndOfRecordingError
from transom.hal.camera.recording import Recording
from transom.hal.camera.time_ranges import LowFrameRateTracker
from transom.hal.clock import Clock, LockstepClock


def create_file_camera(recording: Recording, fps: float, clock: Clock, *, loop: bool = False) -> Camera:
    """Return a camera that plays `recording` at up to `fps` frames per second, starting at `clock.now()`.

    Its `read` raises `EndOfRecordingError` after the last frame. It raises `CameraError` instead if the
    recording is damaged, or if its frame rate is too low for counting.
    """
    if isinstance(clock, LockstepClock):
        return LockstepCamera(recording, fps, clock, loop=loop)
    return FileCamera(recording, fps, clock, loop=loop)


class _Playback:
    """Reads a recording once or in a loop, with its timestamps offset by `start_s`."""

    def __init__(self, recording: Recording, fps: float, start_s: float, *, loop: bool) -> None:
        self.end_error: Exception = EndOfRecordingError()
        self._captures = self._generate_captures(recording, fps, start_s, loop)

    def read_next(self) -> Capture | None:
        """Return the next frame, or None at the end; `end_error` then gives the reason."""
        try:
            return next(self._captures, None)
        except CameraError as error:
            self.end_error = error
            return None

    def close(self) -> None:
        self._captures.close()

    @staticmethod
    def _generate_captures(
        recording: Recording, fps: float, start_s: float, loop: bool
    ) -> Generator[Capture, None, None]:
        while True:
            t = start_s
            low_frame_rate = LowFrameRateTracker()
            for capture in recording.read_captures(fps):
                low_frame_rate.add_frame(capture.t)
                t = start_s + capture.t
                yield Capture(t, capture.image, arrival_time_s=t)
                del capture  # Frees the image before the next one is decoded.
            low_frame_rate.end_run()
            if low_frame_rate.ranges.range_count:
                raise CameraError(
                    f"the recording's frame rate is below 4 fps for {low_frame_rate.ranges}, "
                    "so people pass uncounted; record at a higher frame rate"
                )
            if not loop:
                return
            start_s = t + 1 / fps


class LockstepCamera:
    """Returns every frame without waiting, and advances `clock` to the frame's timestamp."""

    dropped_frames = 0

    def __init__(self, recording: Recording, fps: float, clock: LockstepClock, *, loop: bool = False) -> None:
        self._clock = clock
        self._playback = _Playback(recording, fps, clock.now(), loop=loop)

    def read(self, timeout_s: float) -> Capture:
        capture = self._playback.read_next()
        if capture is None:
            raise self._playback.end_error
        self._clock.advance_to(capture.t)
        return capture

    def close(self) -> None:
        self._playback.close()


class FileCamera:
    """Plays at the speed of `clock` and, like a live camera, drops frames that are not read in time."""

    def __init__(self, recording: Recording, fps: float, clock: Clock, *, loop: bool = False) -> None:
        self.dropped_frames = 0
        self._clock = clock
        self._playback = _Playback(recording, fps, clock.now(), loop=loop)
        self._next_capture = self._playback.read_next()

    def read(self, timeout_s: float) -> Capture | None:
        if self._next_capture is None:
            raise self._playback.end_error
        delay_s = self._next_capture.t - self._clock.now()
        self._clock.sleep(max(min(delay_s, timeout_s), 0))
        if delay_s > timeout_s:
            return None
        # The clock is read once, so that the loop ends even if decoding is slower than real time.
        now_s = self._clock.now()
        while True:
            newest_capture = self._next_capture
            self._next_capture = self._playback.read_next()
            if self._next_capture is None or self._next_capture.t > now_s:
                return newest_capture
            self.dropped_frames += 1

    def close(self) -> None:
        self._next_capture = None
        self._playback.close()
