"""Counts a recording in a low-priority process while the installer marks it."""

import atexit
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event, Thread

import msgspec

from transom.appliance.recording.job import RECORDER_NICENESS
from transom.common.protocol.event_types import EVENT_TYPES
from transom.common.protocol.events import Crossing
from transom.tools.evaluation.explain import TrackExplainer


class BackgroundReplay:
    """Runs `transom replay`, so that the page and `--truth` judge the same counts.

    Attributes:
        finished: Read `crossings`, `explainer` and `error` only after it is set.
        progress_t: The latest time in the events so far.
        error: Why the replay failed, or "".
    """

    def __init__(self, video_path: Path, config_path: Path) -> None:
        self.finished = Event()
        self.crossings: list[Crossing] = []
        self.explainer = TrackExplainer()
        self.progress_t = 0.0
        self.error = ""
        self._stderr = TemporaryFile()  # noqa: SIM115
        arguments = ["replay", str(video_path), "--config", str(config_path), "--events", "-"]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "transom", *arguments], stdout=subprocess.PIPE, stderr=self._stderr
        )
        os.setpriority(os.PRIO_PROCESS, self._process.pid, RECORDER_NICENESS)
        atexit.register(self.stop)
        Thread(target=self._read_events, name="replay", daemon=True).start()

    def stop(self) -> None:
        self._process.kill()

    def _read_events(self) -> None:
        try:
            with self._process as process, self._stderr:
                for line in process.stdout or ():
                    self._add_event(line)
                if process.wait():
                    self._stderr.seek(0)
                    messages = self._stderr.read().decode(errors="replace").splitlines()
                    self.error = messages[-1] if messages else f"it ended with status {process.returncode}"
        except msgspec.DecodeError as error:
            self.error = f"its output is incomplete: {error}"
        atexit.unregister(self.stop)
        self.finished.set()

    def _add_event(self, line: bytes) -> None:
        fields = msgspec.json.decode(line)
        event = msgspec.convert(fields, EVENT_TYPES[fields["type"]])
        self.progress_t = max(self.progress_t, event.t)
        self.explainer.add_event(event)
        if isinstance(event, Crossing):
            self.crossings.append(event)
