"""The `health` payload."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from transom.common.percentile import compute_percentile
from transom.common.protocol.messages import CameraState, EarlierEpoch, Health, OtherEpoch, Report
from transom.common.units import MIB
from transom.common.version import VERSION
from transom.hal.board import Board
from transom.hal.memory import read_memory_usage

METRICS_WINDOW_S = 10.0
MAX_RECENT_FRAMES = 600
MAX_STATUS_AGE_S = 1.0
"""If a `FrameStatus` is older, the frame thread is blocked, and the excess counts as time without frames."""


class FrameTiming(NamedTuple):
    t: float
    latency_s: float


class FrameStatus(NamedTuple):
    """A snapshot of the frame thread's state at time `t`, for the other threads. It is never modified."""

    t: float = 0.0
    camera_state: CameraState = "starting"
    problems: Mapping[str, str] = {}
    dropped_frame_count: int = 0
    shed_counters: Mapping[str, float] = {}
    recent_frames: Sequence[FrameTiming] = ()
    settings_digest: str | None = None


class DeliveryStatus(NamedTuple):
    """A snapshot of the outbox, its writer and the uplink."""

    machine_id: str
    is_outbox_in_memory: bool
    outbox_bytes: int
    backlog: int
    dropped_event_count: int
    is_connected: bool
    last_connection_error: str
    earlier_epochs: list[EarlierEpoch]
    other_epochs: list[OtherEpoch]


class HealthMonitor:
    """Adds the board's and the process's measurements to the snapshots. Any thread may use it."""

    def __init__(self) -> None:
        self._board = Board()
        self._start_time_s = time.monotonic()

    @property
    def uptime_s(self) -> float:
        return time.monotonic() - self._start_time_s

    def build_health(self, report: Report, frames: FrameStatus, delivery: DeliveryStatus) -> Health:
        board_state = self._board.read_state()
        window_end_t = max(frames.t, report.t - MAX_STATUS_AGE_S)
        timings = [timing for timing in frames.recent_frames if timing.t > window_end_t - METRICS_WINDOW_S]
        return Health(
            **msgspec.structs.asdict(report),
            machine=delivery.machine_id,
            uptime_s=round(self.uptime_s, 1),
            problems=dict(frames.problems),
            camera=frames.camera_state,
            fps=_compute_fps(timings, window_end_t),
            latency_ms_p99=_compute_p99_latency_ms(timings),
            dropped_frames=frames.dropped_frame_count,
            shed=dict(frames.shed_counters),
            memory_mb=round(read_memory_usage().rss_mb, 1),
            temperature_c=board_state.temperature_c,
            throttled=board_state.is_throttled,
            outbox="memory" if delivery.is_outbox_in_memory else "card",
            outbox_mb=round(delivery.outbox_bytes / MIB, 2),
            backlog=delivery.backlog,
            dropped_events=delivery.dropped_event_count,
            connected=delivery.is_connected,
            last_link_fault=delivery.last_connection_error,
            earlier_epochs=delivery.earlier_epochs,
            other_epochs=delivery.other_epochs,
            version=VERSION,
            settings_digest=frames.settings_digest,
        )


def _compute_fps(timings: Sequence[FrameTiming], window_end_t: float) -> float:
    if len(timings) < 2:
        return 0.0
    duration_s = max(window_end_t, timings[-1].t) - timings[0].t
    return round((len(timings) - 1) / duration_s, 1) if duration_s else 0.0


def _compute_p99_latency_ms(timings: Sequence[FrameTiming]) -> float | None:
    if not timings:
        return None
    return round(1000 * compute_percentile([timing.latency_s for timing in timings], 99), 2)
