"""The state that the service restores after a restart."""

from typing import Any

import msgspec

from transom.appliance.analytics.state import AnalyticsState, load_analytics_state
from transom.appliance.service.reference_view import ReferenceView
from transom.appliance.storage.epoch_state import ClockState
from transom.appliance.storage.sqlite_store import Records
from transom.common.errors import TransomError

CHECKPOINT_VERSION = 1


class Checkpoint(msgspec.Struct, frozen=True):
    """Each field is one record in outbox.db, under its encoded name. A new field needs a default."""

    version: int = CHECKPOINT_VERSION
    clock_state: ClockState | None = msgspec.field(default=None, name="stamp")
    analytics: AnalyticsState = msgspec.field(default_factory=AnalyticsState)
    device_alerts: dict[str, str] = msgspec.field(default={}, name="alerts")
    """The detail of each active device alert, by name."""
    reference_view: ReferenceView | None = msgspec.field(default=None, name="view")
    system_boot_id: str | None = None
    """The platform's boot id, which `clock_state.boot` may differ from."""


def encode_checkpoint(checkpoint: Checkpoint) -> Records:
    records: dict[str, Any] = msgspec.to_builtins(checkpoint)
    return records


def decode_checkpoint(records: Records) -> Checkpoint:
    """Return the checkpoint in `records`. Absent records get their defaults.

    Raises:
        TransomError: A newer release wrote the records.
    """
    version = msgspec.convert(records.get("version", 1), int)
    if version > CHECKPOINT_VERSION:
        raise TransomError(
            f"the checkpoint in outbox.db has version {version}, and this release reads up to "
            f"{CHECKPOINT_VERSION}; upgrade Transom, or move the file away"
        )
    analytics = load_analytics_state(records.get("analytics"))
    return msgspec.convert({**records, "analytics": analytics}, Checkpoint)
