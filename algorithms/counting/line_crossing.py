"""Counts the people who cross a line and continue on the other side.

A crossing is pending until the person has left a dead band around the line, or is gone. Crossing back before
that cancels it. Pending crossings belong to the person, not to the track, so an ID switch on the line neither
doubles nor loses a count.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from transom.algorithms.geometry.polyline import Polyline, interpolate_point
from transom.algorithms.geometry.shape_index import PolylineIndex
from transom.algorithms.tracking.stitching import Person, PersonUpdates
from transom.algorithms.types import Point, TimedPoint

Direction = Literal["in", "out"]

DEAD_BAND_SHOULDERS = 0.4


@dataclass(frozen=True)
class Line:
    """A counting line. `inside_sign` is the sign of `polyline.compute_signed_distance` on the inside."""

    name: str
    polyline: Polyline
    inside_sign: int


class LineCrossing(NamedTuple):
    """A counted crossing. `t` and `point` give when and where the line was crossed."""

    t: float
    line_name: str
    direction: Direction
    track_id: int
    point: Point


class PersonCrossing(NamedTuple):
    """A counted crossing and the person who made it."""

    person: Person
    crossing: LineCrossing


class _PendingCrossing(NamedTuple):
    line: Line
    t: float
    point: Point
    direction: Direction


def create_line(name: str, points: Iterable[Iterable[float]], inside: Point) -> Line:
    """Return the line through `points`. Crossing to the side of the point `inside` is the direction "in"."""
    polyline = Polyline(points)
    return Line(name, polyline, 1 if polyline.compute_signed_distance(inside) > 0 else -1)


@dataclass(slots=True)
class _CrossingState:
    """The position and the pending crossings, by line name, of one person."""

    track_id: int
    shoulder_width: float
    t: float
    point: Point
    first_point: Point
    pending_crossings: dict[str, _PendingCrossing] = field(default_factory=dict)

    def move_to(
        self, t: float, point: Point, lines: Sequence[Line], nearby_indices: Iterable[int]
    ) -> list[LineCrossing]:
        """Move in a straight line to `point`, and return the crossings that have left their dead band."""
        for index in nearby_indices:
            line = lines[index]
            for fraction, side in line.polyline.find_crossings(self.point, point):
                direction: Direction = "in" if side == line.inside_sign else "out"
                previous = self.pending_crossings.pop(line.name, None)
                if previous is None or previous.direction == direction:
                    crossing_t = self.t + fraction * (t - self.t)
                    crossing_point = interpolate_point(self.point, point, fraction)
                    pending = _PendingCrossing(line, crossing_t, crossing_point, direction)
                    self.pending_crossings[line.name] = pending
        self.t = t
        self.point = point
        if not self.pending_crossings:
            return []
        dead_band = DEAD_BAND_SHOULDERS * self.shoulder_width
        return [
            self._pop_crossing(name)
            for name, pending in list(self.pending_crossings.items())
            if pending.line.polyline.compute_distance(point) >= dead_band
        ]

    def finalize(self) -> list[LineCrossing]:
        """Return the pending crossings of a person who is gone, unless they only jittered in place."""
        if math.dist(self.first_point, self.point) < 2 * DEAD_BAND_SHOULDERS * self.shoulder_width:
            return []
        return [self._pop_crossing(name) for name in list(self.pending_crossings)]

    def replace_lines(self, lines_by_name: dict[str, Line]) -> list[LineCrossing]:
        """Move each pending crossing to the new line of the same name. Return those of removed lines."""
        crossings = []
        for name, pending in list(self.pending_crossings.items()):
            line = lines_by_name.get(name)
            if line is None:
                crossings.append(self._pop_crossing(name))
                continue
            is_inside = line.inside_sign * line.polyline.compute_signed_distance(self.point) > 0
            if is_inside == (pending.direction == "in"):
                self.pending_crossings[name] = pending._replace(line=line)
            else:
                del self.pending_crossings[name]  # The line has moved, and the person has yet to cross it.
        return crossings

    def _pop_crossing(self, line_name: str) -> LineCrossing:
        pending = self.pending_crossings.pop(line_name)
        return LineCrossing(pending.t, line_name, pending.direction, self.track_id, pending.point)


def find_crossings(
    lines: Sequence[Line], samples: Sequence[TimedPoint], shoulder_width: float, track_id: int
) -> list[LineCrossing]:
    """Return the crossings of one complete trajectory, in the order in which they are confirmed.

    `lines`, `samples` and `shoulder_width` may be in any one unit of length. `samples` are in time order.
    """
    if not samples:
        return []
    first = samples[0]
    state = _CrossingState(track_id, shoulder_width, first.t, first.point, first.point)
    crossings = []
    for sample in samples[1:]:
        crossings += state.move_to(sample.t, sample.point, lines, range(len(lines)))
    return crossings + state.finalize()


class LineCrossingCounter:
    """Counts the crossings of the people from a `TrackStitcher`."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        self._line_index = PolylineIndex([line.polyline for line in lines])
        self._states: dict[Person, _CrossingState] = {}

    def update(self, updates: PersonUpdates) -> list[PersonCrossing]:
        """Return the crossings that one frame confirms."""
        crossings = []
        for person in updates.departed:
            crossings += _attach_person(person, self._states.pop(person).finalize())
        for person in updates.arrived:
            first = person.trajectory[0]
            self._states[person] = _CrossingState(
                person.track_id, person.shoulder_width, first.t, first.point, first.point
            )
        for person in updates.observed:
            for crossing in self._follow_trajectory(person):
                crossings.append(PersonCrossing(person, crossing))
        return crossings

    def replace_lines(self, lines: Sequence[Line]) -> list[PersonCrossing]:
        """Continue with `lines`, and return the pending crossings of the lines that were removed."""
        self._lines = lines
        self._line_index = PolylineIndex([line.polyline for line in lines])
        lines_by_name = {line.name: line for line in lines}
        crossings = []
        for person, state in self._states.items():
            crossings += _attach_person(person, state.replace_lines(lines_by_name))
        return crossings

    def _follow_trajectory(self, person: Person) -> list[LineCrossing]:
        state = self._states[person]
        state.track_id = person.track_id
        state.shoulder_width = person.shoulder_width
        crossings = []
        for t, x, y in person.trajectory:
            point = (x, y)
            nearby_indices = self._line_index.find_candidates(state.point, point)
            crossings += state.move_to(t, point, self._lines, nearby_indices)
        return crossings


def _attach_person(person: Person, crossings: list[LineCrossing]) -> list[PersonCrossing]:
    return [PersonCrossing(person, crossing) for crossing in crossings]
