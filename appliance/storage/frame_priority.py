"""Gives the frame thread priority for the GIL over the writer and network threads."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SWITCH_INTERVAL_S = 0.0005
"""The longest time that the frame thread waits for the GIL. Python's default is 5 ms."""
MAX_WAIT_S = 0.1
TIME_SLICE_S = 0.001
"""A thread may run this long after it has waited, so that a saturated frame thread cannot starve it."""


class _TimeSlice(threading.local):
    end_time_s = 0.0


class FramePriorityGate:
    """The frame thread works inside `prioritize_frame`. Other threads call `yield_to_frame` between steps."""

    def __init__(self) -> None:
        self._frame_thread_idle = threading.Event()
        self._frame_thread_idle.set()
        self._time_slice = _TimeSlice()

    @contextmanager
    def prioritize_frame(self) -> Iterator[None]:
        self._frame_thread_idle.clear()
        try:
            yield
        finally:
            self._frame_thread_idle.set()

    def yield_to_frame(self) -> None:
        """Block until no frame is being processed, for at most `MAX_WAIT_S`."""
        if not self._frame_thread_idle.is_set() and time.monotonic() > self._time_slice.end_time_s:
            self._frame_thread_idle.wait(MAX_WAIT_S)
            self._time_slice.end_time_s = time.monotonic() + TIME_SLICE_S


@contextmanager
def shorten_switch_interval() -> Iterator[None]:
    """Set the interpreter's thread switch interval, which is process-wide, to `SWITCH_INTERVAL_S`."""
    previous_interval_s = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    try:
        yield
    finally:
        sys.setswitchinterval(previous_interval_s)
