"""Decides which frames get a detection pass, and how much optional work fits in each frame's budget."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum

from transom.hal.clock import Clock

USABLE_BUDGET_FRACTION = 0.8
"""The remainder absorbs the difference between a stage's estimated and actual cost."""
COST_DECAY_RATE = 0.25
"""A cost estimate rises to a higher measurement at once, and falls by this fraction toward a lower one."""
MAX_DETECTION_DEFERRAL_S = 0.2
MIN_GRANTED_CELL_FRACTION = 0.1
"""Granted even if the frame is late, so that every requested cell is processed in about two seconds."""
MAX_STAGE_DEFERRAL_S = 1.0
"""An optional stage runs one unit after this long, even if it does not fit."""


class StageName(Enum):
    """The timed stages. Each value is the key under which `health.shed` reports the stage's last cost."""

    MOTION = "notice_ms"
    PREDICTION = "predict_ms"
    DETECTION = "detect_ms"
    REFINEMENT = "refine_ms"
    VISUAL_TRACKING = "follow_ms"
    REIDENTIFICATION = "recognise_ms"
    COUNTING = "count_ms"
    BACKGROUND_UPDATE = "upkeep_ms"


@dataclass
class _LoadCounters:
    frame_count: int = 0
    late_frame_count: int = 0
    shed_frame_count: int = 0
    requested_cell_count: int = 0
    shed_cell_count: int = 0
    shed_unit_count: int = 0
    deferred_background_count: int = 0


class StageTimer:
    """A context manager that times one stage, and estimates the cost of one unit of its work."""

    def __init__(self, clock: Clock) -> None:
        self.unit_count = 1.0
        self.unit_cost_s = 0.0
        self.last_cost_s = 0.0
        self._clock = clock
        self._start_time = -math.inf
        self._end_time = -math.inf

    def __enter__(self) -> None:
        self._start_time = self._clock.now()

    def __exit__(self, *_: object) -> None:
        self._end_time = self._clock.now()
        self.last_cost_s = self._end_time - self._start_time
        measured_unit_cost_s = self.last_cost_s / self.unit_count
        rate = 1 if measured_unit_cost_s > self.unit_cost_s else COST_DECAY_RATE
        self.unit_cost_s += (measured_unit_cost_s - self.unit_cost_s) * rate

    @property
    def is_starved(self) -> bool:
        return self._clock.now() - self._end_time > MAX_STAGE_DEFERRAL_S


class Scheduler:
    """Sheds optional work so that each frame's events are ready within `latency_s` of its arrival.

    With an infinite `latency_s`, nothing is shed and no decision depends on `clock`.

    Attributes:
        latency_s: The measured latency of the last frame.
    """

    def __init__(self, clock: Clock, latency_s: float = math.inf) -> None:
        self.latency_s = 0.0
        self._clock = clock
        self._budget_s = latency_s
        self._counters = _LoadCounters()
        self._timers: defaultdict[StageName, StageTimer] = defaultdict(lambda: StageTimer(clock))
        self._arrival_time_s = 0.0
        self._is_shedding = False
        self._last_detection_pass_t = -math.inf
        self._recently_granted_cell_count = 0
        self._minimum_granted_time_s = -math.inf
        self._background_job: Iterator[None] | None = None

    def begin_frame(self, arrival_time_s: float) -> None:
        """Start the budget of a frame that arrived at `arrival_time_s` on the scheduler's clock."""
        self._arrival_time_s = arrival_time_s
        self._is_shedding = False
        self._counters.frame_count += 1

    def record_latency(self) -> None:
        """Record that the frame's events are ready."""
        self.latency_s = self._clock.now() - self._arrival_time_s
        if self.latency_s > self._budget_s:
            self._counters.late_frame_count += 1

    def measure_stage(self, name: StageName, unit_count: float = 1) -> StageTimer:
        """Return the context manager that times `unit_count` units of a stage's work."""
        timer = self._timers[name]
        timer.unit_count = unit_count
        return timer

    def grant_detection_pass(self, t: float, min_interval_s: float) -> bool:
        """Return whether the frame at time `t` is more than `min_interval_s` after the last granted one."""
        if t - self._last_detection_pass_t <= min_interval_s:
            return False
        self._last_detection_pass_t = t
        return True

    def grant_cells(self, requested_count: int, urgent_count: int, overhead_cells: float) -> int:
        """Return the number of cells that the detector may process, leaving time for counting.

        If the frames of the last `MAX_DETECTION_DEFERRAL_S` together had no time for `urgent_count` cells,
        these are granted even though the frame will be late: a late count is better than a missed one.

        Args:
            requested_count: The number of cells that need detection.
            urgent_count: How many of them are near a line.
            overhead_cells: The fixed cost of a detector call, as a number of cells.
        """
        available_s = self._compute_available_s()
        cell_cost_s = self._timers[StageName.DETECTION].unit_cost_s
        granted_count = requested_count
        if cell_cost_s > 0 and (requested_count + overhead_cells) * cell_cost_s > available_s:
            granted_count = max(int(available_s / cell_cost_s - overhead_cells), 0)
        min_count = max(urgent_count, math.ceil(requested_count * MIN_GRANTED_CELL_FRACTION))
        now = self._clock.now()
        is_overdue = now - self._minimum_granted_time_s > MAX_DETECTION_DEFERRAL_S
        if is_overdue and self._recently_granted_cell_count + granted_count < min_count:
            granted_count = min_count
        self._recently_granted_cell_count += granted_count
        if self._recently_granted_cell_count >= min_count:
            self._recently_granted_cell_count = 0
            self._minimum_granted_time_s = now
        self._counters.requested_cell_count += requested_count
        if granted_count < requested_count:
            self._counters.shed_cell_count += requested_count - granted_count
            self._record_shedding()
        return granted_count

    def grant_units(self, name: StageName, requested_count: int) -> int:
        """Return the number of units that an optional stage may run, leaving time for counting."""
        timer = self._timers[name]
        available_s = self._compute_available_s()
        if requested_count == 0 or requested_count * timer.unit_cost_s <= available_s:
            return requested_count
        affordable_count = int(available_s / timer.unit_cost_s) if timer.unit_cost_s else 0
        granted_count = max(affordable_count, 1 if timer.is_starved else 0)
        self._counters.shed_unit_count += requested_count - granted_count
        self._record_shedding()
        return granted_count

    def run_background_update(self, start_job: Callable[[], Iterator[None]]) -> None:
        """Spend the rest of the budget on the unfinished job, or else on a new one from `start_job`."""
        timer = self._timers[StageName.BACKGROUND_UPDATE]
        while timer.unit_cost_s <= self._compute_remaining_s() or timer.is_starved:
            if self._background_job is None:
                self._background_job = start_job()
            previous_unit_cost_s = timer.unit_cost_s
            with timer:
                is_finished = next(self._background_job, True)
            if is_finished:
                # The last call of a job does almost no work, so it must not lower the estimate by much.
                timer.unit_cost_s = max(timer.unit_cost_s, previous_unit_cost_s * (1 - COST_DECAY_RATE / 4))
                self._background_job = None
                return
        self._counters.deferred_background_count += 1
        self._record_shedding()

    def get_counters(self) -> dict[str, int]:
        """Return the totals since the start, under the public keys of `--stats` and `health.shed`."""
        counters = self._counters
        return {
            "frames": counters.frame_count,
            "late_frames": counters.late_frame_count,
            "shed_frames": counters.shed_frame_count,
            "cells_wanted": counters.requested_cell_count,
            "cells_shed": counters.shed_cell_count,
            "people_shed": counters.shed_unit_count,
            "upkeep_deferred": counters.deferred_background_count,
        }

    def get_shed_report(self) -> dict[str, float]:
        """Return the counters and the last cost of each stage in milliseconds, for `health.shed`."""
        costs_ms = {name.value: round(timer.last_cost_s * 1000, 3) for name, timer in self._timers.items()}
        return {**self.get_counters(), **costs_ms}

    def _compute_remaining_s(self) -> float:
        return self._arrival_time_s + USABLE_BUDGET_FRACTION * self._budget_s - self._clock.now()

    def _compute_available_s(self) -> float:
        """Return the remaining time, less the estimated cost of counting."""
        return self._compute_remaining_s() - self._timers[StageName.COUNTING].unit_cost_s

    def _record_shedding(self) -> None:
        if not self._is_shedding:
            self._is_shedding = True
            self._counters.shed_frame_count += 1
