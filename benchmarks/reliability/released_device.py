"""Extracts the device process of the first release from the git history."""

import subprocess
from pathlib import Path
from typing import NamedTuple

RELEASED_COMMIT = "8e8cdbf"
RELEASED_DEVICE_MODULE = "transom.tools.bench.delivery.device"
REPOSITORY_ROOT = Path(__file__).resolve().parents[2]


class DeviceProgram(NamedTuple):
    module: str
    """Has a function `main(directory)`."""
    source_directory: Path
    """The process's working directory, from which it imports `transom`."""


CURRENT_DEVICE = DeviceProgram("transom.benchmarks.reliability.device_process", REPOSITORY_ROOT)


def has_released_commit() -> bool:
    """Return False in a shallow clone, and in a source tree without git history."""
    command = ["git", "cat-file", "-e", f"{RELEASED_COMMIT}^{{commit}}"]
    return subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, check=False).returncode == 0


def extract_released_device(directory: Path) -> DeviceProgram:
    """Write the released package into the new `directory`."""
    directory.mkdir()
    command = ["git", "archive", RELEASED_COMMIT, "transom"]
    archive = subprocess.run(command, cwd=REPOSITORY_ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "--extract"], cwd=directory, input=archive, check=True)
    return DeviceProgram(RELEASED_DEVICE_MODULE, directory)
