"""The system's wall clock, which can be wrong at boot and can step."""

import ctypes
import time
from pathlib import Path

TIMESYNCD_FLAG_PATH = Path("/run/systemd/timesync/synchronized")
ADJTIMEX_TIME_ERROR = 5
# Larger than `struct timex`. A zeroed struct only queries the state.
TIMEX_BUFFER_BYTES = 512
MAX_READ_SKEW_S = 0.001
_LIBC = ctypes.CDLL(None)


class WallClock:
    def read_offset_s(self) -> float:
        """Return Unix time minus monotonic time. Only a step changes it, because slewing affects both."""
        while True:
            monotonic_time_s = time.monotonic()
            unix_time_s = time.time()
            was_preempted = time.monotonic() - monotonic_time_s >= MAX_READ_SKEW_S
            if not was_preempted:
                return unix_time_s - monotonic_time_s

    def is_synchronized(self) -> bool:
        """Return whether a time daemon, such as timesyncd or chrony, has synchronized the clock."""
        if TIMESYNCD_FLAG_PATH.exists():
            return True
        clock_state: int = _LIBC.adjtimex(ctypes.create_string_buffer(TIMEX_BUFFER_BYTES))
        return 0 <= clock_state < ADJTIMEX_TIME_ERROR
