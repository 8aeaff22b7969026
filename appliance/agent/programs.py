"""Runs other programs."""

import subprocess
from pathlib import Path

from transom.common.errors import TransomError

TIMEOUT_S = 1800
MAX_ERROR_LENGTH = 1000


def run_program(description: str, *command: str | Path) -> str:
    """Return the standard output of `command`. Raises `TransomError`, which starts with `description`."""
    try:
        result = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TransomError(f"{description} failed: {error}") from None
    if result.returncode:
        output = result.stderr.strip()[-MAX_ERROR_LENGTH:]
        raise TransomError(f"{description} failed with exit status {result.returncode}: {output}")
    return result.stdout
