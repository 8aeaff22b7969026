"""Substitutes for the `time`, `threading`, `random` and `secrets` modules that run on an `EventLoop`."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from unittest import mock

from transom.benchmarks.reliability.model.event_loop import EventLoop, Task

START_UTC_S = 1_800_014_400
"""The Unix time at virtual time 0: noon on 15 January 2027."""
PATCHED_MODULE_PREFIXES = ("transom.appliance.", "transom.server.", "transom.hal.identity")


class VirtualThread:
    def __init__(self, loop: EventLoop, target: Callable[[], object], name: str, daemon: bool) -> None:
        self._loop = loop
        self._target = target
        self._task: Task | None = None

    def start(self) -> None:
        self._task = self._loop.start_task(self._target, self._loop.current_task.process)

    def is_alive(self) -> bool:
        return self._task is not None and self._task.is_alive

    def join(self, timeout: float | None = None) -> None:
        self._loop.block_until(lambda: not self.is_alive(), timeout)


class VirtualEvent:
    def __init__(self, loop: EventLoop) -> None:
        self._loop = loop
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def clear(self) -> None:
        self._is_set = False

    def is_set(self) -> bool:
        return self._is_set

    def wait(self, timeout: float | None = None) -> bool:
        return self._loop.block_until(self.is_set, timeout)


class VirtualCondition:
    """Needs no lock, because a task is never preempted."""

    def __init__(self, loop: EventLoop) -> None:
        self._loop = loop
        self._notification_count = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    def notify_all(self) -> None:
        self._notification_count += 1

    def wait(self, timeout: float | None = None) -> bool:
        initial_count = self._notification_count
        return self._loop.block_until(lambda: self._notification_count > initial_count, timeout)

    def wait_for(self, predicate: Callable[[], object], timeout: float | None = None) -> bool:
        return self._loop.block_until(predicate, timeout)


@contextmanager
def substitute_modules(loop: EventLoop) -> Iterator[None]:
    """Replace the four modules in each loaded module of the device and the server that imports them."""
    rng = random.Random(0)
    substitutes = {
        "time": SimpleNamespace(
            monotonic=lambda: loop.now_s,
            time=lambda: START_UTC_S + loop.now_s,
            sleep=partial(loop.block_until, lambda: False),
        ),
        "threading": SimpleNamespace(
            Thread=partial(VirtualThread, loop),
            Event=partial(VirtualEvent, loop),
            Condition=partial(VirtualCondition, loop),
            Lock=threading.Lock,
        ),
        "random": rng,
        "secrets": SimpleNamespace(
            token_bytes=rng.randbytes, token_hex=lambda size: rng.randbytes(size).hex()
        ),
    }
    modules = [module for name, module in sys.modules.items() if name.startswith(PATCHED_MODULE_PREFIXES)]
    with ExitStack() as stack:
        for module in modules:
            for name, substitute in substitutes.items():
                if vars(module).get(name) is sys.modules[name]:
                    stack.enter_context(mock.patch.object(module, name, substitute))
        yield
