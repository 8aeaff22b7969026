"""Checks that the MQTT username belongs to this device.

The access list in docs/broker.md lets the user SITE/ID publish only below transom/SITE/ID. A broker accepts
the connection of any valid user, and rejects the messages later.
"""

from collections.abc import Iterator

from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.settings.schema import Settings
from transom.common.mqtt.access_list import format_device_username
from transom.tools.diagnostics.result import CheckResult


def find_login_mismatch(settings: Settings) -> str | None:
    """Return a message if `mqtt.username` has the form SITE/ID and names another device."""
    username = settings.mqtt.username if settings.mqtt else None
    device_name = _format_device_name(settings)
    if username is None or username == device_name or username.count("/") != 1:
        return None
    return (
        f"mqtt.username is `{username}`, but this device is `{device_name}`, so the broker's access list "
        "rejects its messages; use this device's own login, or correct `device.site` and `device.id`"
    )


def check_login_name(settings: Settings, status: ServiceStatus | None) -> Iterator[CheckResult]:
    """Yield a result unless the username is this device's, or the running service is seen to publish.

    Args:
        status: The status of a service that runs with `settings`, or None if there is none.
    """
    username = settings.mqtt.username if settings.mqtt else None
    device_name = _format_device_name(settings)
    if username in (None, device_name) or _is_publishing(settings, status):
        return
    mismatch = find_login_mismatch(settings)
    if mismatch:
        yield CheckResult("FAIL", "login", mismatch)
    else:
        yield CheckResult(
            "warn",
            "login",
            f"mqtt.username is `{username}`, not `{device_name}`; the broker's access list must let it "
            f"publish to transom/{device_name}, which only a running service with MQTT 5 can confirm",
        )


def _format_device_name(settings: Settings) -> str:
    return format_device_username(settings.device.site, settings.device.id)


def _is_publishing(settings: Settings, status: ServiceStatus | None) -> bool:
    # MQTT 3.1.1 acknowledges rejected messages too.
    if status is None or settings.mqtt is None or settings.mqtt.protocol != "5":
        return False
    health = status.health
    return bool(health.get("connected")) and "topic_refused" not in health.get("problems", {})
