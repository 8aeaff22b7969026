"""The event filter of `privacy.counts_only`."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from transom.appliance.settings.privacy import PrivacySettings
from transom.common.protocol.events import (
    WITHHELD_TRACK_ID,
    Alert,
    Crossing,
    Event,
    ImageAccess,
    LineCounts,
    Occupancy,
    OccupancyReset,
    ZoneCounts,
)
from transom.common.protocol.messages import ClockReading

# An allow list, so that a new event type is withheld until it is added here.
IMPERSONAL_EVENT_TYPES = (LineCounts, ZoneCounts, Occupancy, OccupancyReset, ClockReading, ImageAccess)


def select_sendable_events(events: Iterable[Event], privacy: PrivacySettings) -> Iterator[Event]:
    """Yield what `privacy` allows the device to store and send of `events`."""
    for event in events:
        if not privacy.counts_only or isinstance(event, IMPERSONAL_EVENT_TYPES):
            yield event
        elif isinstance(event, Crossing):
            yield replace(event, track=WITHHELD_TRACK_ID, x=0.0, y=0.0)
        elif isinstance(event, Alert):
            yield replace(event, track=None)
