"""`transom status`: formats the service's status. This module imports no numpy, so it starts quickly."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec

from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.control.settings_file import compute_digest
from transom.appliance.control.trial import POLL_INTERVAL_S, has_recent_frame
from transom.common.config.yaml_loader import read_document
from transom.common.errors import SettingsError
from transom.tools.metrics_format import format_metrics

MIN_UPTIME_FOR_RATE_S = 2.0
LABEL_WIDTH = 10
UNUSABLE_CAMERA_STATES = {
    "dark": "NOT COUNTING: the image is dark",
    "covered": "NOT COUNTING: the lens is covered",
    "frozen": "NOT COUNTING: the image is frozen",
    "knocked": "COUNTS UNRELIABLE: the camera has moved",
}
"""The headline for each value of `health.camera` in which frames arrive but cannot be counted correctly."""
EXIT_NO_FRAMES = 1
EXIT_UNUSABLE_IMAGE = 3


def is_counting(status: ServiceStatus) -> bool:
    """Return whether frames arrive and show the view that the lines were drawn for."""
    return has_recent_frame(status) and status.has_usable_image and not _has_camera_problem(status)


def get_exit_status(status: ServiceStatus) -> int:
    if not has_recent_frame(status):
        return EXIT_NO_FRAMES
    return 0 if is_counting(status) else EXIT_UNUSABLE_IMAGE


def has_frame_rate(status: ServiceStatus) -> bool:
    """Return whether the service has run long enough for its frame rate and latency to be meaningful."""
    return bool(status.health) and status.health["uptime_s"] >= MIN_UPTIME_FOR_RATE_S


def is_config_modified(status: ServiceStatus, config_path: Path) -> bool:
    """Return whether the file differs from the settings that the service is running."""
    try:
        return compute_digest(read_document(config_path)) != status.settings.digest
    except SettingsError:
        return True


def wait_for_counting(client: ServiceClient, timeout_s: float) -> ServiceStatus:
    """Return the status once frames arrive and the image has been assessed, or after `timeout_s`."""
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s:
        with suppress(ServiceUnavailableError):
            status = client.get_status()
            is_assessed = status.has_usable_image or _has_camera_problem(status)
            if has_recent_frame(status) and status.health and is_assessed:
                return status
        time.sleep(POLL_INTERVAL_S)
    return client.get_status()


def format_status_json(status: ServiceStatus) -> str:
    return msgspec.json.format(msgspec.json.encode(status)).decode()


def format_status(status: ServiceStatus, config_path: Path) -> str:
    """Return a table with a label column. `config_path` is compared with the running settings."""
    rows = [("service", _format_service(status)), ("settings", _format_settings(status, config_path))]
    if status.health:
        rows.append(("camera", _format_camera(status)))
        rows.append(("board", _format_board(status.health)))
        rows.append(("broker", _format_broker(status)))
    rows.append(("counts", _format_counts(status.state)))
    for name, detail in status.health.get("problems", {}).items():
        # The settings row already shows this one.
        if name != "settings_refused":
            rows.append(("problem", detail))
    continuation = "\n" + " " * LABEL_WIDTH
    return "\n".join(label.ljust(LABEL_WIDTH) + text.replace("\n", continuation) for label, text in rows)


def _has_camera_problem(status: ServiceStatus) -> bool:
    return status.health.get("camera") in UNUSABLE_CAMERA_STATES


def _format_service(status: ServiceStatus) -> str:
    if is_counting(status):
        text = "counting"
    elif status.frame_age_s is None:
        text = "NOT COUNTING: no frame yet"
    elif not has_recent_frame(status):
        text = f"NOT COUNTING: no frame for {status.frame_age_s:.0f} s"
    elif _has_camera_problem(status):
        text = UNUSABLE_CAMERA_STATES[status.health["camera"]]
    else:
        text = "NOT COUNTING: no usable image yet"
    if status.health:
        text += f", up {timedelta(seconds=round(status.health['uptime_s']))}"
    return text


def _format_settings(status: ServiceStatus, config_path: Path) -> str:
    running = status.settings
    if running.error:
        return f"the last good ones, because the file was rejected:\n{running.error}"
    if running.digest and is_config_modified(status, config_path):
        return f"{config_path} differs from the running settings; see `transom apply`"
    return running.path


def _format_camera(status: ServiceStatus) -> str:
    health = status.health
    if not has_frame_rate(status):
        return f"{health['camera']}, rate not yet known"
    latency = _format_quantity(health["latency_ms_p99"], "ms")
    return f"{health['camera']}, {health['fps']:.1f} frames a second, latency {latency} (p99)"


def _format_board(health: Mapping[str, Any]) -> str:
    parts = [
        f"memory {_format_quantity(health['memory_mb'], 'MiB')}",
        f"temperature {_format_quantity(health['temperature_c'], '°C')}",
    ]
    if health["throttled"]:
        parts.append("throttled")
    parts.append("clock set" if health["synced"] else "clock not set")
    return ", ".join(parts)


def _format_broker(status: ServiceStatus) -> str:
    storage = "on disk" if status.health["outbox"] == "card" else "in memory"
    backlog = f"{status.health['backlog']} messages queued {storage}"
    if not status.settings.broker_url:
        return f"none in use, {backlog}"
    connection = "connected" if status.health["connected"] else "NOT CONNECTED"
    return f"{status.settings.broker_url} {connection}, {backlog}"


def _format_counts(state: Mapping[str, Any]) -> str:
    # `lines` has the totals of the current epoch, which restart at each reboot.
    epoch_totals = state.get("lines", {})
    lifetime_totals = state.get("lifetime_lines") or epoch_totals
    # The former name of a renamed line has no lifetime totals of its own.
    totals = {name: lifetime_totals[name] for name in epoch_totals if name in lifetime_totals}
    lines = [f"{name}: {total['in']} in, {total['out']} out" for name, total in totals.items()]
    return "\n".join(lines + format_metrics(state))


def _format_quantity(value: float | None, unit: str) -> str:
    return "unknown" if value is None else f"{value:.0f} {unit}"
