"""Sends notifications through Apprise. A URL can contain a password, so no message or log quotes one."""

import logging
import re
from dataclasses import dataclass
from typing import NamedTuple, cast
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.logger import NotifyLogEntry
from apprise.plugins.email import NotifyEmail

from transom.common.config.section import ConfigValidationError
from transom.common.errors import TransomError
from transom.server.db.site_filter import SiteFilter

MIN_READ_TIMEOUT_S = 30
"""With Apprise's 4 s, a slow webhook would accept a notification and then receive it again."""
MIN_SECRET_LENGTH = 6
URL_DELIMITER_PATTERN = re.compile(r"[/:@?&=]")
ASSET = AppriseAsset(async_mode=False)
ASSET.app_id = "Transom"
ASSET.app_desc = "Transom"

# Apprise's log can contain parts of a URL. Its entries reach ours only through `DeliveryError`, redacted.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)


class DeliveryError(TransomError):
    """A destination did not accept a notification."""


class Notification(NamedTuple):
    title: str
    body: str
    type: NotifyType = NotifyType.INFO
    body_format: NotifyFormat = NotifyFormat.TEXT


@dataclass(frozen=True, repr=False)
class Destination:
    """One recipient. `name` identifies it in the database and in logs."""

    name: str
    site_filter: SiteFilter
    plugin: NotifyBase
    url: str

    def send_notification(self, notification: Notification) -> None:
        """Make one attempt. Raises `DeliveryError` if it fails."""
        with Apprise(self.plugin, asset=ASSET).notify(
            body=notification.body,
            title=notification.title,
            notify_type=notification.type,
            body_format=notification.body_format,
            log_level=logging.DEBUG,
        ) as result:
            if not result:
                reasons = [entry.message.rstrip(".") for entry in result.logs() if self._is_reason(entry)]
                reason = self._redact_url("; ".join(reasons)) or "it gave no reason"
                raise DeliveryError(f"cannot notify {self.name}: {reason}")

    def _is_reason(self, entry: NotifyLogEntry) -> bool:
        """Apprise logs the reply of an SMTP server, such as a rejected login, only at the debug level."""
        is_smtp_error = isinstance(self.plugin, NotifyEmail) and entry.message.startswith("Socket Exception")
        return is_smtp_error or entry.level in ("WARNING", "ERROR")

    def _redact_url(self, text: str) -> str:
        """Some plugins name a token or topic in their warnings. Any part of a URL can be one."""
        if isinstance(self.plugin, NotifyEmail):
            return text.replace(self.plugin.password, "***") if self.plugin.password else text
        parts = {unquote(part) for part in URL_DELIMITER_PATTERN.split(self.url)}
        for part in sorted(parts, key=len, reverse=True):
            if len(part) >= MIN_SECRET_LENGTH:
                text = text.replace(part, "***")
        return text


def create_destinations(name: str, url: str, site_filter: SiteFilter) -> list[Destination]:
    """Return one destination for each recipient in `url`, so that a retry repeats nothing for the others.

    Raises:
        ConfigValidationError: `url` is invalid, or has recipients that cannot be notified separately.
    """
    plugin = _create_plugin(url)
    if not isinstance(plugin, NotifyEmail):
        if len(plugin) > 1:
            raise ConfigValidationError(f"has {len(plugin)} recipients; give each its own destination", "url")
        return [Destination(name, site_filter, plugin, url)]
    if plugin.cc or plugin.bcc:
        raise ConfigValidationError("cc and bcc are not supported; list all recipients in `to`", "url")
    if not plugin.targets:
        raise ConfigValidationError("has no valid recipient; add ?to=ADDRESS", "url")
    destinations = {}
    for recipient_name, address in plugin.targets:
        recipient_plugin = cast(NotifyEmail, _create_plugin(url))
        recipient_plugin.targets = [(recipient_name, address)]
        destination = Destination(f"{name} <{address}>", site_filter, recipient_plugin, url)
        destinations[address.casefold()] = destination
    return list(destinations.values())


def _create_plugin(url: str) -> NotifyBase:
    plugin = Apprise.instantiate(url, asset=ASSET)
    if plugin is None:
        raise ConfigValidationError(
            "is not a valid Apprise URL; use the scheme `mailtos` with a sender for e-mail, or `jsons` for a "
            "webhook, and percent-encode special characters in the password (docs/alerts.md has examples)",
            "url",
        )
    plugin.socket_read_timeout = max(plugin.socket_read_timeout, MIN_READ_TIMEOUT_S)
    return plugin
