"""Reloads or restarts the counting services, and tests them after a change."""

import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from transom.appliance.agent.layout import BoardLayout, get_unit_name
from transom.appliance.agent.programs import run_program
from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.settings_file import compute_digest
from transom.appliance.control.trial import (
    BROKER_PROBLEM,
    POLL_INTERVAL_S,
    TrialBaseline,
    TrialLimits,
    create_baseline,
    has_recent_frame,
    run_trial,
)
from transom.common.config.yaml_loader import read_document
from transom.common.errors import TransomError
from transom.common.fleet.managed_settings import has_image_ban, read_settings_tree


def measure_baseline(config_path: Path, timeout_s: float) -> TrialBaseline | None:
    """Return the problems that the service has before a change, or None if it processes no frames.

    A missing broker connection is never excused: the change itself arrived through the broker.
    """
    client = ServiceClient(config_path)
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        with suppress(ServiceUnavailableError):
            status = client.get_status()
            if has_recent_frame(status):
                baseline = create_baseline(status)
                return baseline._replace(problem_names=baseline.problem_names - {BROKER_PROBLEM})
        time.sleep(POLL_INTERVAL_S)
    return None


def restart_services(cameras: Sequence[str]) -> None:
    run_program("systemctl", "systemctl", "restart", "--no-block", *map(get_unit_name, cameras))


def reload_service(layout: BoardLayout, camera: str) -> None:
    try:
        ServiceClient(layout.get_config_path(camera)).send_request("reload")
    except ServiceUnavailableError:
        restart_services([camera])


def verify_service(
    config_path: Path, baseline: TrialBaseline, limits: TrialLimits, version: str | None
) -> None:
    """Raise `TransomError` unless `version` runs the file's settings healthily, with their image ban."""
    client = ServiceClient(config_path)
    run_trial(client, baseline, compute_digest(read_document(config_path)), limits, version)
    if has_image_ban(read_settings_tree(config_path)) and _gives_images(client):
        raise TransomError("the service gives images although privacy.forbid_images is true")


def _gives_images(client: ServiceClient) -> bool:
    try:
        with closing(client.stream_frames(image_purpose="snapshot")) as frames:
            next(frames)
    except ServiceUnavailableError:
        raise
    except TransomError:
        return False
    return True
