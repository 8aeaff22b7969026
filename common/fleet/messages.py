"""The topics and payloads of fleet management. Field names are the JSON keys."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from transom.common.config.tree import is_valid_tree
from transom.common.protocol.messages import TOPIC_ROOT
from transom.common.units import HOUR_S, MIB

FLEET_PROTOCOL_VERSION = 1
MAX_PAYLOAD_BYTES = 256 * 1024
MAX_RELEASE_BYTES = 1024 * MIB
MAX_DETAIL_LENGTH = 2000
SHA256_PATTERN = "^[0-9a-f]{64}$"

FleetChannel = Literal["desired", "reported", "agent"]
"""All are retained. `agent` carries `online`, or `offline` by last will."""
Outcome = Literal["applying", "applied", "failed"]
SyncState = Literal["in_sync", "pending", "failed", "drift"]
Serial = Annotated[int, Meta(ge=0, le=2**53)]
Duration = Annotated[float, Meta(gt=0, le=HOUR_S)]
ShortText = Annotated[str, Meta(max_length=200)]
Detail = Annotated[str, Meta(max_length=MAX_DETAIL_LENGTH)]


class ReleaseDownload(msgspec.Struct, frozen=True):
    url: str
    token: str
    """The bearer token, which is valid for this download only."""
    sha256: Annotated[str, Meta(pattern=SHA256_PATTERN)]
    size_bytes: Annotated[int, Meta(ge=1, le=MAX_RELEASE_BYTES)]


class Release(msgspec.Struct, frozen=True):
    version: ShortText
    download: ReleaseDownload | None = None
    """None for a return to the release that the device kept from before its last update."""


class Target(msgspec.Struct, frozen=True):
    """What a device is to run. A part that is None stays as it is."""

    settings: dict[str, Any] | None = None
    """All managed settings, as a tree."""
    release: Release | None = None
    is_from_report: bool = False
    """`settings` come from an unsigned report, so a device accepts them only if it has had them."""


class DesiredState(msgspec.Struct, frozen=True):
    v: int
    site: str
    device: str
    serial: Serial
    """A device accepts only a higher serial than its last."""
    change: ShortText
    """Names the change. The devices of one rollout share it."""
    target: Target
    previous: Target
    """The target of a rollback. A device ignores it."""
    trial_s: Duration
    timeout_s: Duration
    overwritten_digest: str | None = None
    """The digest of drifted settings that the operator has chosen to overwrite."""
    included_serials: tuple[Serial, ...] = ()
    """The earlier states whose targets this one includes, because the server called them pending."""

    def includes_superseded_state(self, device_serial: int) -> bool:
        """Return whether the device's last state, `device_serial`, has replaced an included one."""
        first_serial = min(self.included_serials, default=self.serial)
        return first_serial < device_serial < self.serial and device_serial not in self.included_serials


class SignedState(msgspec.Struct, frozen=True):
    """The payload of `desired`."""

    state: str
    """The JSON text of a `DesiredState`."""
    signature: Annotated[str, Meta(pattern="^[0-9a-f]{128}$")]


class DeviceReport(msgspec.Struct, frozen=True):
    """The payload of `reported`."""

    v: int
    version: ShortText
    serial: Serial
    """That of the last desired state that was accepted, or 0."""
    outcome: Outcome
    detail: Detail
    """The cause of the outcome `failed`."""
    settings: dict[str, Any] | None
    """The managed settings in the device's file, or None if they cannot be read or are too large."""
    settings_digest: ShortText | None
    has_drift: bool
    """The settings are not those that the fleet last installed."""
    rejection_count: Serial = 0
    last_rejection: Detail = ""

    def __post_init__(self) -> None:
        if self.settings is not None and not is_valid_tree(self.settings):
            raise ValueError("settings may hold only objects, arrays and strings, in few levels")


class FleetDevice(msgspec.Struct, frozen=True):
    """What the server holds about one device."""

    site: str
    device: str
    is_online: bool
    desired_serial: int
    desired: SignedState | None
    report: DeviceReport | None

    @property
    def is_pending(self) -> bool:
        """Whether the device has yet to finish its desired state."""
        if self.report is None:
            return self.desired is not None
        return self.report.serial < self.desired_serial or self.report.outcome == "applying"

    @property
    def sync_state(self) -> SyncState:
        if self.is_pending or self.report is None:
            return "pending"
        if self.report.has_drift:
            return "drift"
        return "failed" if self.report.outcome == "failed" else "in_sync"


class StoredRelease(msgspec.Struct, frozen=True):
    """The server's response to an uploaded release bundle."""

    token: str


def format_fleet_topic(site: str, device: str, channel: FleetChannel) -> str:
    return f"{TOPIC_ROOT}/{site}/{device}/{channel}"
