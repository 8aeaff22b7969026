"""Long work that a page starts and then polls, so that it survives a reload or a lost response."""

import logging
from collections.abc import Callable
from threading import Event, Lock, Thread
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from transom.common.errors import TransomError

log = logging.getLogger(__name__)


class JobStatus(msgspec.Struct, frozen=True):
    state: Literal["idle", "running", "done", "failed"] = "idle"
    message: str = ""
    """The progress while the job runs, or the error if it has failed."""
    fraction: float | None = None
    """How much of the current stage is done, if that is known."""
    result: Any = None


class Job:
    """Runs one function at a time on a background thread.

    Attributes:
        status: Of the last run. It is replaced on every change, so any thread may read it.
        stop_requested: The function may check this, and end early.
    """

    def __init__(self) -> None:
        self.status = JobStatus()
        self.stop_requested = Event()
        self._request_ids: set[str] = set()
        self._thread: Thread | None = None
        self._lock = Lock()

    def start(self, request_id: str, run: Callable[[], Any]) -> JobStatus:
        """Start `run`, unless the job is running or `request_id` has been seen before."""
        with self._lock:
            if request_id not in self._request_ids and self.status.state != "running":
                self.status = JobStatus("running")
                self.stop_requested.clear()
                self._thread = Thread(target=self._run, args=(run,), name="preview-job", daemon=True)
                self._thread.start()
            self._request_ids.add(request_id)
            return self.status

    def report_progress(self, message: str, fraction: float | None = None) -> None:
        self.status = replace(self.status, message=message, fraction=fraction)

    def wait_until_ended(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self, run: Callable[[], Any]) -> None:
        try:
            self.status = JobStatus("done", result=run())
        except (TransomError, OSError) as error:
            self.status = JobStatus("failed", str(error))
        except Exception:
            log.exception("a background job failed")
            self.status = JobStatus("failed", "Internal error. The terminal has the details.")
