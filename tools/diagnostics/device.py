"""Checks of the board, the clock, disk space and file permissions."""

import os
import pwd
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from transom.appliance.settings.schema import Settings
from transom.common.units import MIB
from transom.hal.board import Board
from transom.hal.wall_clock import WallClock
from transom.tools.diagnostics.result import CheckResult

WARN_TEMPERATURE_C = 75
WARN_FREE_DISK_MB = 500
FAIL_FREE_DISK_MB = 20


def check_clock(clock: WallClock) -> CheckResult:
    now = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
    if clock.is_synchronized():
        return CheckResult("ok", "clock", f"synchronised, {now}")
    remedy = "run `sudo timedatectl set-ntp true`, and allow outbound UDP port 123"
    return CheckResult(
        "warn", "clock", f"reads {now} but is not synchronised, so times are provisional; {remedy}"
    )


def check_board(board: Board) -> CheckResult:
    state = board.read_state()
    temperature = "temperature unknown" if state.temperature_c is None else f"{state.temperature_c:.0f} °C"
    summary = f"{board.model or 'unknown model'}, {temperature}"
    if state.has_under_voltage:
        return CheckResult(
            "FAIL", "board", f"{summary}, under-voltage; use a stronger supply or a shorter cable"
        )
    if state.is_throttled or (state.temperature_c or 0) >= WARN_TEMPERATURE_C:
        condition = "throttled" if state.is_throttled else "close to throttling"
        return CheckResult("warn", "board", f"{summary}, {condition}; fit a heat sink, or ventilate the case")
    power = "unknown" if state.has_under_voltage is None else "good"
    return CheckResult("ok", "board", f"{summary}, power {power}")


def check_disk(state_dir: Path) -> CheckResult:
    free_mb = shutil.disk_usage(_find_existing_ancestor(state_dir)).free // MIB
    summary = f"{free_mb:,} MiB free for {state_dir}"
    if free_mb >= WARN_FREE_DISK_MB:
        return CheckResult("ok", "disk", summary)
    remedy = "free space with `sudo apt clean` and `sudo journalctl --vacuum-size=50M`"
    return CheckResult("FAIL" if free_mb < FAIL_FREE_DISK_MB else "warn", "disk", f"only {summary}; {remedy}")


def check_permissions(settings: Settings) -> list[CheckResult]:
    """Check that the current user can write `state_dir` and read the secret files, and others cannot."""
    user = pwd.getpwuid(os.geteuid()).pw_name
    results = [*_check_state_dir(settings.state_dir, user), *_check_secret_files(settings, user)]
    return results or [
        CheckResult("ok", "permissions", f"user {user} can use every file that the settings name")
    ]


def _check_state_dir(state_dir: Path, user: str) -> Iterator[CheckResult]:
    directory = _find_existing_ancestor(state_dir)
    if not os.path.isdir(directory):  # noqa: PTH112
        yield CheckResult(
            "FAIL", "permissions", f"{directory} is not a directory; choose another `state_dir`"
        )
        return
    if os.statvfs(directory).f_flag & os.ST_RDONLY:
        yield CheckResult(
            "FAIL", "permissions", f"{directory} is mounted read-only; see `dmesg` for disk errors"
        )
        return
    for path in [directory, *state_dir.glob("*")]:
        if not os.access(path, os.R_OK | os.W_OK):
            command = f"sudo mkdir -p {state_dir} && sudo chown -RH {user} {state_dir}"
            yield CheckResult("FAIL", "permissions", f"user {user} cannot write {path}; run `{command}`")
            return


def _check_secret_files(settings: Settings, user: str) -> Iterator[CheckResult]:
    secret_paths = [settings.camera.password_file]
    if settings.mqtt:
        secret_paths += [settings.mqtt.password_file, settings.mqtt.key_file]
    for path in filter(None, secret_paths):
        remedy = f"run `sudo chgrp {user} {path} && sudo chmod 640 {path}`"
        try:
            path.open("rb").close()
        except OSError as error:
            if not isinstance(error, PermissionError):
                remedy = "save it there, or correct the path"
            yield CheckResult(
                "FAIL", "permissions", f"user {user} cannot read {path}: {error.strerror}; {remedy}"
            )
            continue
        if _is_world_readable(path):
            yield CheckResult("warn", "permissions", f"every user can read {path}; {remedy}")


def _is_world_readable(path: Path) -> bool:
    is_reachable = all(directory.stat().st_mode & stat.S_IXOTH for directory in path.resolve().parents)
    return is_reachable and bool(path.stat().st_mode & stat.S_IROTH)


def _find_existing_ancestor(path: Path) -> Path:
    """Return `path` if it exists, otherwise its nearest ancestor that does."""
    # Path.exists raises PermissionError below an unsearchable directory; os.path.exists does not.
    candidates = [path, *path.absolute().parents]
    return next(candidate for candidate in candidates if os.path.exists(candidate))  # noqa: PTH110
