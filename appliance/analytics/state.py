"""The analytics state that survives a restart.

These structs are stored as JSON in the outbox. The encoded names must not change, and a new field needs a
default.
"""

import logging
from typing import Literal

import msgspec

log = logging.getLogger(__name__)


class AreaState(msgspec.Struct):
    """The counts of an area since its last reset.

    Attributes:
        count: The occupancy, which includes manual corrections and is never negative.
        next_reset: The time of the next reset, in Unix seconds.
        schedule_name: The name of the schedule that `next_reset` was computed from.
        imbalance_detail: The detail of the `imbalance` alert, if the previous day ended with one.
    """

    count: int = msgspec.field(default=0, name="count")
    entered: int = msgspec.field(default=0, name="entered")
    left: int = msgspec.field(default=0, name="left")
    next_reset: int | None = msgspec.field(default=None, name="ends_at")
    schedule_name: str = msgspec.field(default="", name="schedule")
    imbalance_detail: str | None = msgspec.field(default=None, name="leftover")


class AnalyticsState(msgspec.Struct, frozen=True):
    """The stored state of all areas and location alerts.

    Attributes:
        location_alerts: The active (alert name, location name) pairs.
        announced_entities: By discovery topic, the platform of each entity announced to Home Assistant.
    """

    version: Literal[1] = msgspec.field(default=1, name="v")
    areas: dict[str, AreaState] = msgspec.field(default_factory=dict, name="days")
    location_alerts: list[tuple[str, str]] = msgspec.field(default_factory=list, name="alerts")
    announced_entities: dict[str, dict[str, str]] = msgspec.field(default_factory=dict, name="announced")


def load_analytics_state(stored: object) -> AnalyticsState:
    """Convert decoded JSON. Return an empty state for None, and also, with a warning, for invalid data."""
    try:
        return msgspec.convert(stored or {}, AnalyticsState)
    except msgspec.ValidationError as error:
        log.warning("the stored analytics state is invalid (%s); occupancy starts from zero", error)
        return AnalyticsState()
