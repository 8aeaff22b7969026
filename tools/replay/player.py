"""Plays a recording through the frame pipeline."""

import math
import time
from array import array
from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import msgspec

from transom.algorithms.interfaces import Detector
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.pipeline.scheduler import Scheduler
from transom.appliance.settings.schema import Settings
from transom.common.percentile import compute_percentile
from transom.common.protocol.events import Crossing, Direction, Event, EventSink
from transom.hal.camera.base import CameraError, Capture, EndOfRecordingError
from transom.hal.camera.file import create_file_camera
from transom.hal.camera.recording import Recording
from transom.hal.clock import LockstepClock, SlowedClock
from transom.hal.memory import read_memory_usage
from transom.tools.replay.summary import AnalyticsSummary


class Player:
    """One pass over `recording`, which sends every event to `emit`.

    Args:
        slowdown: Shed work and drop frames like a board this many times slower. With None, every run
            gives the same events.
        detector: Replaces the configured detector.

    Attributes:
        totals: The number of crossings so far, by line name and direction.
        read_error: The error that the recording ended with, if any.
        video_time_s: The time of the last processed frame.

    Raises:
        CameraError: The recording has no first frame.
    """

    def __init__(
        self,
        settings: Settings,
        recording: Recording,
        emit: EventSink,
        *,
        slowdown: float | None = None,
        detector: Detector | None = None,
    ) -> None:
        self.settings = settings
        self.duration_s = recording.duration_s
        self.totals: Counter[tuple[str, Direction]] = Counter()
        self.read_error: CameraError | None = None
        self.video_time_s = 0.0
        self._emit = emit
        self._slowdown = slowdown or 1
        self._slowed_clock = SlowedClock(slowdown) if slowdown else None
        self._summary = AnalyticsSummary(settings.zones)
        self._frame_durations_s = array("f")
        clock = self._slowed_clock or LockstepClock()
        self._camera = create_file_camera(recording, settings.camera.fps, clock)
        self._capture = self._read_capture()
        if self._capture is None:
            raise self.read_error or CameraError("the recording holds no frame")
        height, width = self._capture.image.shape[:2]
        scheduler = Scheduler(clock, settings.budget.latency_ms / 1000) if slowdown else None
        self.pipeline = create_pipeline(settings, (width, height), scheduler=scheduler, detector=detector)

    def process_frames(self) -> Generator[Capture, None, None]:
        """Yield each frame after processing it. The pending events are emitted however the loop ends."""
        try:
            while self._capture is not None:
                start_time_s = time.perf_counter()
                with self._measure_work():
                    events = self.pipeline.process_frame(self._capture)
                self._frame_durations_s.append((time.perf_counter() - start_time_s) * self._slowdown)
                self.video_time_s = self._capture.t
                self._dispatch_events(events)
                yield self._capture
                self._capture = self._read_capture()
        finally:
            self._dispatch_events(self.pipeline.finish())

    def play(self) -> None:
        """Process the whole recording."""
        for _ in self.process_frames():
            pass

    def get_stats(self) -> dict[str, Any]:
        """Return the content of `--stats`. The keys are a public format."""
        durations_s = self._frame_durations_s or [0.0]
        line_totals = {
            name: {"in": self.totals[name, "in"], "out": self.totals[name, "out"]}
            for name in self.settings.lines
        }
        stats = {
            "frames": len(self._frame_durations_s),
            "video_s": round(self.video_time_s, 3),
            "frame_ms": {
                "mean": round(1000 * math.fsum(durations_s) / len(durations_s), 3),
                "p99": round(1000 * compute_percentile(durations_s, 99), 3),
                "max": round(1000 * max(durations_s), 3),
            },
            "peak_rss_mb": round(read_memory_usage().peak_rss_mb, 1),
            "dropped_frames": self._camera.dropped_frames,
            "scheduler": self.pipeline.scheduler.get_counters(),
            "track_overflows": self.pipeline.tracker.overflow_count,
            "lines": line_totals,
        }
        analytics_status: dict[str, Any] = msgspec.to_builtins(self.pipeline.aggregator.get_status())
        return stats | analytics_status | self._summary.get_stats()

    def _measure_work(self) -> AbstractContextManager[None]:
        return self._slowed_clock.measure_work() if self._slowed_clock else nullcontext()

    def _read_capture(self) -> Capture | None:
        try:
            return self._camera.read(math.inf)
        except EndOfRecordingError:
            return None
        except CameraError as error:
            self.read_error = error
            return None

    def _dispatch_events(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Crossing):
                self.totals[event.line, event.dir] += 1
            self._summary.add_event(event)
            self._emit(event)
