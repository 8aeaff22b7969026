"""Exponential backoff."""


class ExponentialBackoff:
    """Yields delays that double from `initial_delay_s` up to `max_delay_s`."""

    def __init__(self, initial_delay_s: float, max_delay_s: float) -> None:
        self._initial_delay_s = initial_delay_s
        self._max_delay_s = max_delay_s
        self._delay_s = initial_delay_s

    def next_delay_s(self) -> float:
        """Return the delay before the next attempt, in seconds, and double the one after it."""
        delay_s = self._delay_s
        self._delay_s = min(2 * delay_s, self._max_delay_s)
        return delay_s

    def reset(self) -> None:
        """Start again from `initial_delay_s`."""
        self._delay_s = self._initial_delay_s
