"""Runs all diagnostic checks, as the service's user."""

import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.control.settings_file import find_state_dir
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.requirements import SERVICE_REQUIREMENTS
from transom.common.config.default_paths import find_unit_name
from transom.common.errors import SettingsError, TransomError
from transom.hal.board import Board
from transom.hal.wall_clock import WallClock
from transom.tools.commissioning.status import is_config_modified
from transom.tools.diagnostics.broker import check_broker
from transom.tools.diagnostics.camera import check_camera_directly, check_camera_via_service
from transom.tools.diagnostics.device import check_board, check_clock, check_disk, check_permissions
from transom.tools.diagnostics.frame_cost import check_frame_cost
from transom.tools.diagnostics.inference import check_inference
from transom.tools.diagnostics.login import check_login_name
from transom.tools.diagnostics.other_cameras import check_other_cameras
from transom.tools.diagnostics.result import CheckResult

ROOT_UID = 0


def run_checks(config_path: Path) -> Iterator[CheckResult]:
    """Yield each result as soon as it is known. If run as root, the process drops its privileges."""
    _switch_to_service_user(config_path)
    yield check_clock(WallClock())
    yield check_board(Board())
    try:
        settings = load_settings(config_path, SERVICE_REQUIREMENTS)
    except SettingsError as error:
        yield CheckResult("FAIL", "settings", f"{error}\nfix that first: the other checks depend on it")
        return
    yield CheckResult("ok", "settings", f"{config_path} is valid")
    yield from check_other_cameras(settings, config_path)
    yield from check_permissions(settings)
    yield check_disk(settings.state_dir)
    status = None
    try:
        status = ServiceClient(config_path).get_status()
        yield from _check_service(status)
    except ServiceUnavailableError as error:
        yield CheckResult("warn", "service", str(error))
    except TransomError as error:
        yield CheckResult("FAIL", "service", str(error))
    # Camera access is exclusive.
    yield check_camera_via_service(status) if status else check_camera_directly(settings.camera)
    os.environ.setdefault("CREDENTIALS_DIRECTORY", f"/run/credentials/{find_unit_name(config_path)}.service")
    yield from check_broker(settings.mqtt)
    is_file_running = status is not None and not is_config_modified(status, config_path)
    yield from check_login_name(settings, status if is_file_running else None)
    with TemporaryDirectory() as cache_directory:
        # numba requires a writable cache, and root's is inaccessible after the user switch.
        os.environ["XDG_CACHE_HOME"] = cache_directory
        inference_result = check_inference(settings)
        yield inference_result
        if inference_result.status != "FAIL":
            yield check_frame_cost(settings)


def _switch_to_service_user(config_path: Path) -> None:
    """Become the owner of `state_dir`. Root would pass permission checks that the service fails."""
    if os.geteuid() != ROOT_UID:
        return
    with suppress(OSError, KeyError, SettingsError):
        user = pwd.getpwuid(find_state_dir(config_path).stat().st_uid)
        if user.pw_uid != ROOT_UID:
            os.initgroups(user.pw_name, user.pw_gid)
            os.setgid(user.pw_gid)
            os.setuid(user.pw_uid)


def _check_service(status: ServiceStatus) -> Iterator[CheckResult]:
    yield CheckResult("ok", "service", f"runs as process {status.pid}")
    for name, detail in status.health.get("problems", {}).items():
        # An unset clock does not stop counting, and `check_clock` reports it.
        if name != "clock_unset":
            yield CheckResult("FAIL", "service", f"reports: {detail}")
