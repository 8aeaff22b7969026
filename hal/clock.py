"""Monotonic clocks: real time, lockstep with a recording, and a simulated slower board."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """Return the time in seconds. It never decreases."""

    def sleep(self, seconds: float) -> None:
        """Return once `now()` has advanced by `seconds`."""


class BootClock:
    """Real time, in seconds since boot."""

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class LockstepClock:
    """The time of a recording, starting at 0.

    Only `advance_to` and `sleep` move it. Computation takes no time, so a scheduler on it sheds no work.
    """

    def __init__(self) -> None:
        self._time_s = 0.0

    def now(self) -> float:
        return self._time_s

    def sleep(self, seconds: float) -> None:
        self._time_s += seconds

    def advance_to(self, t: float) -> None:
        """Set the time to `t`, unless it is already later."""
        self._time_s = max(self._time_s, t)


class SlowedClock:
    """Simulated time on a board that is `slowdown` times slower than this machine.

    Only work inside `measure_work` takes time, and `sleep` returns immediately. Work is measured as the
    calling thread's CPU time, so other processes do not affect the result.
    """

    def __init__(self, slowdown: float) -> None:
        self._slowdown = slowdown
        self._elapsed_s = 0.0
        self._work_start_cpu_s: float | None = None

    def now(self) -> float:
        if self._work_start_cpu_s is None:
            return self._elapsed_s
        return self._elapsed_s + self._slowdown * (time.thread_time() - self._work_start_cpu_s)

    def sleep(self, seconds: float) -> None:
        self._elapsed_s += seconds

    @contextmanager
    def measure_work(self) -> Iterator[None]:
        """Advance the clock by the scaled CPU time of the `with` block."""
        self._work_start_cpu_s = time.thread_time()
        try:
            yield
        finally:
            self._elapsed_s = self.now()
            self._work_start_cpu_s = None
