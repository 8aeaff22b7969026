"""Assembles camera tracks from track events, regardless of the order of the events and of duplicates."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from transom.algorithms.multicamera.cameras import CameraTrack
from transom.algorithms.types import TimedPoint
from transom.common.protocol.events import TrackEnd, TrackPath, TrackStart
from transom.common.units import DAY_S
from transom.server.db.queries.events import StoredEvent

MAX_TRACK_DURATION_S = DAY_S
"""A point further than this from its track's last event is discarded, which bounds the number of ticks."""


class _TrackKey(NamedTuple):
    camera_index: int
    epoch: str
    boot: str
    track_id: int


def assemble_tracks(events: Iterable[StoredEvent], camera_names: Sequence[str]) -> list[CameraTrack]:
    """Return the tracks sorted by start time. Other event types, and other devices, are ignored."""
    camera_indices = {name.casefold(): index for index, name in enumerate(camera_names)}
    events_by_track: dict[_TrackKey, list[StoredEvent]] = defaultdict(list)
    for stored in events:
        camera_index = camera_indices.get(stored.device.casefold())
        if camera_index is not None and isinstance(stored.event, TrackStart | TrackPath | TrackEnd):
            events_by_track[_TrackKey(camera_index, stored.epoch, stored.boot, stored.event.track)].append(
                stored
            )
    paths: list[tuple[list[TimedPoint], int]] = []
    for key, track_events in events_by_track.items():
        paths += [(path, key.camera_index) for path in _build_paths(track_events) if len(path) > 1]
    return [CameraTrack(camera_index, np.array(path)) for path, camera_index in sorted(paths)]


def _build_paths(events: list[StoredEvent]) -> Iterator[list[TimedPoint]]:
    """Yield one path for each `track_start` in the events of one track, with times in UTC.

    Re-identification starts a track again when its person returns. The gap must not be interpolated.
    """
    points: set[TimedPoint] = set()
    start_times: set[float] = set()
    for stored in events:
        event = stored.event
        if isinstance(event, TrackPath):
            points.update(TimedPoint(*point) for point in event.path)
        elif isinstance(event, TrackStart | TrackEnd):
            points.add(TimedPoint(event.t, event.x, event.y))
        if isinstance(event, TrackStart):
            start_times.add(event.t)
    # The last event gives the UTC offset of every point, so a clock step cannot split the track.
    last_t, last_utc = max((stored.event.t, stored.time) for stored in events)
    valid_points = sorted(point for point in points if _is_valid_point(point, last_t))
    sorted_start_times = sorted(start_times)
    for _, group in groupby(valid_points, key=lambda point: bisect_right(sorted_start_times, point.t)):
        yield [TimedPoint(point.t - last_t + last_utc, point.x, point.y) for point in group]


def _is_valid_point(point: TimedPoint, last_t: float) -> bool:
    return abs(point.t - last_t) <= MAX_TRACK_DURATION_S and 0 <= point.x <= 1 and 0 <= point.y <= 1
