"""Conversion of camera and file timestamps to strictly increasing capture times."""


class TimestampMapper:
    """Maps the timestamps of one camera connection to the boot clock.

    The frame with the lowest latency sets the offset, so network jitter does not change the frame spacing.
    """

    MAX_LATENCY_S = 1.0
    # The fraction by which the camera's clock may be slower than the boot clock.
    MAX_DRIFT = 0.001

    def __init__(self) -> None:
        self._offset_s = 0.0  # Stays 0 if the timestamps are already on the boot clock.
        self._previous_timestamp_s: float | None = None

    def map_timestamp(self, timestamp_s: float, arrival_time_s: float) -> float:
        """Return the capture time, which is at most `MAX_LATENCY_S` before `arrival_time_s`."""
        previous_s = self._previous_timestamp_s
        self._previous_timestamp_s = timestamp_s
        if self._offset_s and previous_s is not None:
            self._offset_s += self.MAX_DRIFT * (timestamp_s - previous_s)
        is_increasing = previous_s is None or timestamp_s > previous_s
        latency_s = arrival_time_s - (timestamp_s + self._offset_s)
        if not (is_increasing and 0 <= latency_s <= self.MAX_LATENCY_S):
            self._offset_s = arrival_time_s - timestamp_s
        return min(timestamp_s + self._offset_s, arrival_time_s)


class TimestampSanitizer:
    """Makes the timestamps of a file strictly increasing, where they repeat, restart or are missing."""

    # A timestamp further behind than this has restarted.
    RESTART_THRESHOLD_S = 1.0
    CATCH_UP_RATE = 0.25

    def __init__(self, frame_period_s: float) -> None:
        self._frame_period_s = frame_period_s
        self._previous_timestamp_s: float | None = None
        self._t = 0.0

    def sanitize(self, timestamp_s: float) -> float:
        """Return the capture time of the next frame, which is `timestamp_s` in a well-formed file."""
        previous_s = self._previous_timestamp_s
        self._previous_timestamp_s = timestamp_s
        if previous_s is None or timestamp_s > self._t:
            self._t = max(timestamp_s, 0.0)
        elif timestamp_s <= previous_s:
            self._t += self._frame_period_s
        elif timestamp_s < self._t - self.RESTART_THRESHOLD_S:
            self._t += timestamp_s - previous_s
        else:
            # Slightly ahead of the file after a repeated timestamp: advance slowly until it catches up.
            self._t += (timestamp_s - previous_s) * self.CATCH_UP_RATE
        return self._t
