"""Reduces each track to its start, the vertices of a simplified path, and its end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from transom.algorithms.types import TimedPoint, Track

TOLERANCE_SHOULDERS = 0.15
"""The maximum error along each axis. With rounding, the total error is under a quarter shoulder width."""
REPORT_INTERVAL_S = 8.0
"""Leaves a margin for a slow frame or a coasting track within the 10 s that the protocol guarantees."""
MAX_VERTICES = 32
"""Per segment. A path that reaches this is reported early."""


class PathStart(NamedTuple):
    """The first observation of a track."""

    track_id: int
    position: TimedPoint


class PathSegment(NamedTuple):
    """The next vertices of a track's path, with constant velocity between them."""

    track_id: int
    vertices: list[TimedPoint]


class PathEnd(NamedTuple):
    """The last observation of a track."""

    track_id: int
    position: TimedPoint


PathUpdate = PathStart | PathSegment | PathEnd


@dataclass(slots=True)
class _VelocityRange:
    min_x: float = -math.inf
    max_x: float = math.inf
    min_y: float = -math.inf
    max_y: float = math.inf

    def contains(self, x: float, y: float) -> bool:
        return self.min_x <= x <= self.max_x and self.min_y <= y <= self.max_y

    def intersect(self, x: float, y: float, tolerance: float) -> None:
        """Narrow the range to the velocities within `tolerance` of (x, y) along each axis."""
        self.min_x = max(self.min_x, x - tolerance)
        self.max_x = min(self.max_x, x + tolerance)
        self.min_y = max(self.min_y, y - tolerance)
        self.max_y = min(self.max_y, y + tolerance)


class _SimplifiedPath:
    """Online simplification of one path, without storing its samples.

    It maintains the range of constant velocities from the last vertex that pass within the tolerance of every
    sample since. When a sample falls outside that range, the previous sample becomes a vertex.
    """

    def __init__(self, origin: TimedPoint) -> None:
        self.unreported_vertices = [origin]
        self.last_report_t = origin.t
        self.last_sample = origin
        self._last_vertex = origin
        self._has_left_vertex = False
        self._velocities = _VelocityRange()

    @property
    def has_unreported_motion(self) -> bool:
        return self._has_left_vertex or bool(self.unreported_vertices)

    def add_sample(self, sample: TimedPoint, tolerance: float) -> None:
        """Extend the path to `sample`, which must be later than `last_sample`."""
        vertex = self._last_vertex
        elapsed_s = sample.t - vertex.t
        velocity_x = (sample.x - vertex.x) / elapsed_s
        velocity_y = (sample.y - vertex.y) / elapsed_s
        if not self._velocities.contains(velocity_x, velocity_y):
            self._add_vertex()
            self.add_sample(sample, tolerance)
            return
        velocity_tolerance = tolerance / elapsed_s
        self._velocities.intersect(velocity_x, velocity_y, velocity_tolerance)
        if max(abs(velocity_x), abs(velocity_y)) > velocity_tolerance:
            self._has_left_vertex = True
        self.last_sample = sample

    def pop_vertices(self) -> list[TimedPoint]:
        """Make the last sample a vertex, and return the vertices that were not returned before."""
        self._add_vertex()
        vertices = self.unreported_vertices
        self.unreported_vertices = []
        return vertices

    def _add_vertex(self) -> None:
        if self.last_sample != self._last_vertex:
            self.unreported_vertices.append(self.last_sample)
        self._last_vertex = self.last_sample
        self._has_left_vertex = False
        self._velocities = _VelocityRange()


class PathSimplifier:
    """Simplifies the paths of live tracks."""

    def __init__(self) -> None:
        self._paths: dict[int, _SimplifiedPath] = {}

    def update(self, t: float, tracks: Sequence[Track]) -> list[PathUpdate]:
        """Return the updates that are due at time `t`. A track that is missing from `tracks` has ended."""
        updates: list[PathUpdate] = []
        previous_paths = self._paths
        self._paths = {}
        for track in tracks:
            path = previous_paths.pop(track.id, None)
            if path is None:
                path = _start_path(track)
                updates.append(PathStart(track.id, track.origin))
            self._paths[track.id] = path
            if track.t > path.last_sample.t:
                sample = TimedPoint(track.t, track.x, track.y)
                path.add_sample(sample, TOLERANCE_SHOULDERS * track.shoulder_width)
            is_due = t - path.last_report_t >= REPORT_INTERVAL_S and path.has_unreported_motion
            if is_due or len(path.unreported_vertices) >= MAX_VERTICES - 1:
                updates.append(PathSegment(track.id, path.pop_vertices()))
                path.last_report_t = t
        for track_id, path in previous_paths.items():
            if vertices := path.pop_vertices():
                updates.append(PathSegment(track_id, vertices))
            updates.append(PathEnd(track_id, path.last_sample))
        return updates

    def finish(self) -> list[PathUpdate]:
        """End all tracks, and return their remaining updates."""
        return self.update(math.inf, ())


def _start_path(track: Track) -> _SimplifiedPath:
    path = _SimplifiedPath(track.origin)
    for sample in track.tentative_history:
        if sample.t > path.last_sample.t:
            path.add_sample(sample, TOLERANCE_SHOULDERS * track.shoulder_width)
    return path
