"""The table of event types, by the value of their `type` field."""

from transom.common.protocol import events, messages
from transom.common.protocol.events import Event

EVENT_TYPES: dict[str, type[Event]] = {
    "crossing": events.Crossing,
    "track_start": events.TrackStart,
    "track_path": events.TrackPath,
    "track_end": events.TrackEnd,
    "counts": events.LineCounts,
    "alert": events.Alert,
    "zone_enter": events.ZoneEnter,
    "zone_exit": events.ZoneExit,
    "zone_counts": events.ZoneCounts,
    "flow": events.Flow,
    "occupancy": events.Occupancy,
    "occupancy_reset": events.OccupancyReset,
    "group": events.Group,
    "speed": events.Speed,
    "heat_map": events.HeatMap,
    "image_access": events.ImageAccess,
    "clock": messages.ClockReading,
    "dropped": messages.Dropped,
    "dropped_other": messages.DroppedOther,
}
INTERVAL_EVENT_TYPES = tuple(name for name in EVENT_TYPES if messages.get_channel(name) == "counts")
