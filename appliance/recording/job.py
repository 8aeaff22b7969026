"""The recorder process's instructions, and the service's handle on that process."""

import os
import subprocess
import sys

import msgspec

from transom.hal.camera.orientation import Orientation

RECORDER_MODULE = "transom.appliance.recording.recorder"
STOP_TIMEOUT_S = 3.0
RECORDER_NICENESS = 15


class RecorderJob(msgspec.Struct, frozen=True):
    config_path: str
    directory: str
    duration_s: float
    max_bytes: int
    user: str
    fps: float
    orientation: Orientation


class RecorderProcess:
    """JPEG encoding and disk writes run in this process, so they never hold the service's GIL."""

    def __init__(self, job: RecorderJob) -> None:
        command = [sys.executable, "-m", RECORDER_MODULE, msgspec.json.encode(job).decode()]
        self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        os.setpriority(os.PRIO_PROCESS, self._process.pid, RECORDER_NICENESS)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> str:
        """End the process, and return why the recording is shorter than planned, or ""."""
        self._process.terminate()
        try:
            output, _ = self._process.communicate(timeout=STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            output, _ = self._process.communicate()
        if self._process.returncode:
            return f"the recorder ended with status {self._process.returncode}"
        return output.strip()
