"""Background work that runs in short time slices between batches."""

import math
import time
from collections.abc import Callable, Iterator

BUSY_IDLE_RATIO = 9
"""While messages are waiting at the broker, a task that always has work gets a tenth of the time."""
IDLE_RATIO = 0.5
"""The same ratio of pause to work at any other time."""
MAX_IDLE_S = 30


class PeriodicTask:
    """Runs a generator function repeatedly. The task can be suspended at each `yield`."""

    def __init__(self, start_run: Callable[[], Iterator[None]], interval_s: float) -> None:
        self._start_run = start_run
        self._interval_s = interval_s
        self._current_run: Iterator[None] | None = None
        self._run_duration_s = 0.0
        self._end_s = -math.inf

    @property
    def is_running(self) -> bool:
        return self._current_run is not None

    def run_slice(self, slice_s: float, *, is_ingest_waiting: bool = False) -> None:
        """Continue the current run, or start one if it is due, for about `slice_s` at most."""
        start_s = time.monotonic()
        if self._current_run is None:
            ratio = BUSY_IDLE_RATIO if is_ingest_waiting else IDLE_RATIO
            if start_s < self._end_s + max(self._interval_s, min(ratio * self._run_duration_s, MAX_IDLE_S)):
                return
            self._current_run = self._start_run()
            self._run_duration_s = 0.0
        is_suspended = any(time.monotonic() - start_s > slice_s for _ in self._current_run)
        self._run_duration_s += time.monotonic() - start_s
        if not is_suspended:
            self._current_run = None
            self._end_s = time.monotonic()
