"""Event types.

`t` is in seconds since the boot or the start of the recording. `x` and `y` are fractions of the image's
width and height. Class names are the `$defs` keys of docs/messages.schema.json, and field names are the
JSON keys. List a new type in `event_types.EVENT_TYPES`.
"""

from collections.abc import Callable
from typing import Literal

import msgspec

POSITION_DECIMALS = 3
TIME_DECIMALS = 3
Direction = Literal["in", "out"]
WITHHELD_TRACK_ID = 0
"""The `track` of a crossing whose track and position `privacy.counts_only` withholds."""
ImagePurpose = Literal["snapshot", "preview", "calibration", "recording", "validation", "playback", "other"]
OccupancyCause = Literal["start", "crossing", "correction", "reset"]


class Event(msgspec.Struct, frozen=True, tag_field="type"):
    t: float


class Crossing(Event, frozen=True, tag="crossing"):
    """A person crossed `line` at time `t` and position (`x`, `y`)."""

    line: str
    dir: Direction
    track: int
    x: float
    y: float


class TrackStart(Event, frozen=True, tag="track_start"):
    """The first observation of a track."""

    track: int
    x: float
    y: float


class TrackPath(Event, frozen=True, tag="track_path"):
    """The next part of a track's path, as [t, x, y] vertices with constant velocity between them."""

    track: int
    path: list[tuple[float, float, float]]


class TrackEnd(Event, frozen=True, tag="track_end"):
    """The last observation of a track."""

    track: int
    x: float
    y: float


class LineCounts(Event, frozen=True, tag="counts"):
    """The crossings of `line` in the interval that starts at `t`. The highest `revision` is valid."""

    line: str
    start: int
    """`t` as Unix time or, in a replay, as seconds since the start of the recording."""
    interval_s: int
    entered: int = msgspec.field(name="in")
    left: int = msgspec.field(name="out")
    observed_s: float
    """The part of the interval during which the camera had a usable image."""
    revision: int


class Alert(Event, frozen=True, tag="alert"):
    """An alert was raised or cleared. `name` and `place` identify it."""

    name: str
    """A stable identifier, such as `camera_covered` or `over_capacity`."""
    active: bool
    detail: str
    """A human-readable description."""
    place: str | None = None
    """The name of the line, zone or area. None for a device alert."""
    track: int | None = None


class ZoneEnter(Event, frozen=True, tag="zone_enter"):
    """A person entered a zone or joined a queue."""

    zone: str
    track: int
    x: float
    y: float
    count: int
    """The number of people in the zone after this event."""


class ZoneExit(Event, frozen=True, tag="zone_exit"):
    """A person left a zone. `track` equals that of the matching `zone_enter`."""

    zone: str
    track: int
    x: float
    y: float
    count: int
    dwell_s: float
    """In a queue, the waiting time."""


class ZoneCounts(Event, frozen=True, tag="zone_counts"):
    """The statistics of `zone` in one interval. Dwell times are of the visits that ended in it."""

    zone: str
    queue: bool
    start: int
    interval_s: int
    entered: int = msgspec.field(name="in")
    left: int = msgspec.field(name="out")
    peak: int
    person_s: float
    """The total time spent in the zone. Divided by `observed_s`, it is the mean number of people."""
    dwell_mean_s: float | None
    dwell_p50_s: float | None
    dwell_p90_s: float | None
    dwell_max_s: float | None
    observed_s: float
    revision: int


class Flow(Event, frozen=True, tag="flow"):
    """A person moved from `from_zone` to `to_zone`."""

    from_zone: str
    to_zone: str
    track: int
    transit_s: float


class Occupancy(Event, frozen=True, tag="occupancy"):
    """The number of people in `area` from time `t`."""

    area: str
    cause: OccupancyCause
    count: int
    """Includes manual corrections, and is never negative."""
    raw: int
    """`in` minus `out`, both since the last reset."""
    entered: int = msgspec.field(name="in")
    left: int = msgspec.field(name="out")
    capacity: int | None
    next_reset: int | None
    """Unix time."""


class OccupancyReset(Event, frozen=True, tag="occupancy_reset"):
    """The daily reset of `area`, with the values before the reset."""

    area: str
    leftover: int
    """`in` minus `out`. If the area was empty, this is the day's counting error."""
    count: int
    entered: int = msgspec.field(name="in")
    left: int = msgspec.field(name="out")


class Group(Event, frozen=True, tag="group"):
    """Two or more people walked together, and were last observed at `t`."""

    size: int
    tracks: list[int]


class Speed(Event, frozen=True, tag="speed"):
    """The distance and mean speed of a track that ended at `t`, excluding time spent standing."""

    track: int
    distance_m: float
    speed_m_s: float


class HeatMap(Event, frozen=True, tag="heat_map"):
    """Presence and motion for `duration_s` from `t`. Each list has one value per cell, in row-major order."""

    duration_s: float
    columns: int
    rows: int
    presence_s: list[float]
    right: list[int]
    """`right`, `down`, `left` and `up` are distances walked in the cell, in shoulder widths."""
    down: list[int]
    left: list[int]
    up: list[int]


class ImageAccess(Event, frozen=True, tag="image_access"):
    """A command on the device started or stopped receiving images."""

    access: str
    """The same in the events for the start and the end."""
    purpose: str
    """An `ImagePurpose`. Later releases may add values."""
    user: str
    """The account that ran the command, as that command stated it."""
    active: bool
    images: int
    """The number of images so far."""
    taken_ts: float | None
    """The Unix time of an access while the service was stopped. Then `t` is the time of the report."""


EventSink = Callable[[Event], None]
"""Receives events on the frame thread. It must not block."""
