"""A deterministic cooperative scheduler. Its tasks replace threads, and switch only when they block."""

import math
from collections import deque
from collections.abc import Callable

from greenlet import getcurrent, greenlet


class ProcessKilledError(BaseException):
    """Unwinds a task of a killed process. It is not an `Exception`, so that no retry loop catches it."""


class Process:
    """The tasks that one kill ends together."""

    def __init__(self) -> None:
        self.is_killed = False


class Task:
    def __init__(self, function: Callable[[], object], process: Process, parent: greenlet) -> None:
        self.process = process
        self.coroutine = greenlet(function, parent)
        self.is_ready: Callable[[], object] = lambda: True
        self.deadline_s = math.inf

    @property
    def is_alive(self) -> bool:
        return not self.coroutine.dead


class EventLoop:
    """Runs tasks in round-robin order. An exception that ends a task propagates to the caller of `run_`.

    Attributes:
        now_s: The virtual time. Only the owner of the loop advances it, so a timeout can expire late.
    """

    def __init__(self) -> None:
        self.now_s = 0.0
        self._main_coroutine = getcurrent()
        self._tasks: deque[Task] = deque()
        self._current_task: Task | None = None

    @property
    def current_task(self) -> Task:
        if self._current_task is None:
            raise RuntimeError("no task is running")
        return self._current_task

    def start_task(self, function: Callable[[], object], process: Process) -> Task:
        task = Task(function, process, self._main_coroutine)
        self._tasks.append(task)
        return task

    def block_until(self, is_ready: Callable[[], object], timeout_s: float | None = None) -> bool:
        """Suspend the current task until `is_ready()` or the timeout, and return `is_ready()`.

        Other ready tasks run first, even if `is_ready()` is already true.
        """
        task = self.current_task
        if not task.process.is_killed:
            task.is_ready = is_ready
            task.deadline_s = math.inf if timeout_s is None else self.now_s + timeout_s
            self._main_coroutine.switch()
        if task.process.is_killed:
            raise ProcessKilledError
        return bool(is_ready())

    def run_next_task(self) -> bool:
        """Run one ready task until it blocks. Return False if no task is ready."""
        for _ in range(len(self._tasks)):
            task = self._tasks[0]
            self._tasks.rotate(-1)
            if task.deadline_s <= self.now_s or task.is_ready():
                self._resume_task(task)
                return True
        return False

    def run_until_idle(self) -> None:
        while self.run_next_task():
            pass

    def kill_process(self, process: Process) -> None:
        """Unwind the tasks of `process`. Their cleanup code runs, but cannot block."""
        process.is_killed = True
        for task in [task for task in self._tasks if task.process is process]:
            try:
                self._resume_task(task)
            except ProcessKilledError:
                continue

    def _resume_task(self, task: Task) -> None:
        self._current_task = task
        try:
            task.coroutine.switch()
        finally:
            self._current_task = None
            if not task.is_alive:
                self._tasks.remove(task)
