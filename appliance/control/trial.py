"""Monitors the service after a reload, to decide whether the new settings can stay."""

import time
from contextlib import suppress
from typing import NamedTuple

from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.protocol import ServiceStatus
from transom.common.errors import TransomError

MAX_FRAME_AGE_S = 3.0
POLL_INTERVAL_S = 0.1
IGNORED_PROBLEMS = ("settings_refused", "clock_unset")
"""Health problems that do not depend on the settings under trial."""
BROKER_PROBLEM = "broker"


class TrialLimits(NamedTuple):
    healthy_duration_s: float
    """How long the service must run without a new problem."""
    timeout_s: float
    """How long after the reload a new problem may still be present."""


class TrialBaseline(NamedTuple):
    """The service's condition before a change. A problem that it had then does not fail the trial."""

    problem_names: frozenset[str] = frozenset()
    rejection_count: int = 0


def create_baseline(status: ServiceStatus) -> TrialBaseline:
    return TrialBaseline(frozenset(_collect_problems(status)), status.settings.rejection_count)


def has_recent_frame(status: ServiceStatus) -> bool:
    return status.frame_age_s is not None and status.frame_age_s < MAX_FRAME_AGE_S


def run_trial(
    client: ServiceClient,
    baseline: TrialBaseline,
    digest: str,
    limits: TrialLimits,
    version: str | None = None,
) -> list[str]:
    """Wait until the service has run the settings with `digest` healthily for the required duration.

    Args:
        version: The version that the service must report, or None for any.

    Returns:
        The descriptions of the problems in `baseline` that are still present.

    Raises:
        TransomError: The service rejected the settings, or has a new problem after `limits.timeout_s`.
    """
    healthy_since_s = time.monotonic()
    deadline_s = healthy_since_s + limits.timeout_s
    while True:
        time.sleep(POLL_INTERVAL_S)
        problems = _poll_problems(client, baseline, digest, version)
        new_problems = [detail for name, detail in problems.items() if name not in baseline.problem_names]
        now_s = time.monotonic()
        if new_problems:
            if now_s > deadline_s:
                raise TransomError(f"After the change: {'; '.join(new_problems)}")
            healthy_since_s = now_s
        elif now_s - healthy_since_s >= limits.healthy_duration_s:
            return list(problems.values())


def wait_for_rollback(client: ServiceClient, initial_status: ServiceStatus, timeout_s: float) -> None:
    """Wait up to `timeout_s` until the service processes frames with its initial settings again.

    Until then, its last good copy may hold the rejected settings, which the next `apply` would keep.
    """
    if not has_recent_frame(initial_status):
        return
    deadline_s = time.monotonic() + timeout_s
    with suppress(ServiceUnavailableError):
        while (
            client.get_status().settings.digest != initial_status.settings.digest
            and time.monotonic() < deadline_s
        ):
            time.sleep(POLL_INTERVAL_S)


def _poll_problems(
    client: ServiceClient, baseline: TrialBaseline, digest: str, version: str | None
) -> dict[str, str]:
    try:
        status = client.get_status()
    except ServiceUnavailableError:
        return {"service": "the service stopped"}
    if status.settings.error and status.settings.rejection_count != baseline.rejection_count:
        raise TransomError(f"The service rejected the settings: {status.settings.error}")
    problems = _collect_problems(status)
    if status.settings.digest != digest or not has_recent_frame(status):
        problems["frames"] = "no frame is processed"
    if version not in (None, status.health.get("version")):
        problems["version"] = f"the service does not run version {version}"
    return problems


def _collect_problems(status: ServiceStatus) -> dict[str, str]:
    reported_problems = status.health.get("problems", {})
    problems = {name: detail for name, detail in reported_problems.items() if name not in IGNORED_PROBLEMS}
    if status.settings.broker_url and not status.health.get("connected"):
        problems[BROKER_PROBLEM] = f"{status.settings.broker_url} is not connected"
    return problems
