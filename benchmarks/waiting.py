"""Polling with a timeout, for the benchmarks and the tests."""

import inspect
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], timeout_s: float = 30.0, interval_s: float = 0.02) -> T:
    """Call `condition` every `interval_s` until it returns a truthy value, and return that value.

    Raises:
        TimeoutError: `timeout_s` has passed. The message has the condition's source and its last value.
    """
    deadline = time.monotonic() + timeout_s
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            source = inspect.getsource(condition).strip() if inspect.isfunction(condition) else condition
            raise TimeoutError(f"condition not met within {timeout_s} s, last value {value!r}: {source}")
        time.sleep(interval_s)
