"""The `device` section: the identity and time zone of this device."""

import socket
from typing import Annotated

import msgspec
from msgspec import Meta

from transom.common.config.section import Name, Section
from transom.common.config.timezone import normalize_timezone


class DeviceSettings(Section, frozen=True):
    site: Annotated[Name, Meta(description="The shop or building.")] = "default"
    id: Annotated[
        Name, Meta(description="The name of this device, unique in its site. Default: the host name.")
    ] = msgspec.field(default_factory=socket.gethostname)
    timezone: Annotated[str, Meta(description="The IANA time zone, such as Europe/Berlin.")] = "UTC"
    outbox_mb: Annotated[
        int, Meta(ge=1, le=1_000_000, description="Disk space for stored messages, sent or not, in MiB.")
    ] = 512

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "timezone", normalize_timezone(self.timezone))
