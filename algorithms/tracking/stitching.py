"""Joins the tracks of one person, so that lines and analytics see the same identity.

When a track ends, its person is lost. A new track that starts near a lost person, or near the person of a
coasting track, continues that person. A lost person departs after a timeout that depends on how probable it
is that the detector only missed them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.types import Point, TimedPoint, Track

STITCH_RADIUS_SHOULDERS = 1.0
RADIUS_GROWTH_SHOULDERS_PER_S = 1.5
MAX_UNOBSERVED_WALK_S = 2.0
"""The stitch radius grows for at most this long."""
GAP_PENALTY_SHOULDERS_PER_S = 0.5
"""Of two people lost at the same position, the later one is preferred."""
MIN_MOVEMENT_SHOULDERS = 0.5
"""A shorter displacement may be jitter."""
DIRECTION_TIMEOUT_S = 1.0

WALKING_TIMEOUT_S = 2.9
STANDING_TIMEOUT_S = 10.0
"""Also for a person who was lost beside a line, and may have stopped there."""
MIN_STANDING_S = 1.5
"""A person who takes longer than this to move one shoulder width (0.3 m/s) is standing."""
MIN_STANDING_AT_EDGE_S = 5.0
"""A person who leaves appears to stand at the image edge briefly, while their legs are still visible."""
EDGE_MARGIN_SHOULDERS = 0.75
"""A person who was last observed this near the image edge has left the view."""
MAX_LOST_PEOPLE = 256
"""Above this, the person who was lost first departs early."""

IMAGE_INSET = 1e-4
"""`Person.point` is clamped this far inside the image, so that a zone drawn to the edge contains it."""


class Person:
    """One identity, and its last observation. Positions are in image widths.

    Attributes:
        id: The ID of the person's first track.
        track_id: The ID of the person's latest track.
        point: The position at time `t`, clamped to the image.
        trajectory: The unclamped positions since the previous observation, oldest first.
        anchor_point: The person has been within one shoulder width of this point since `anchor_t`.
    """

    def __init__(self, track: Track, t: float, point: Point) -> None:
        self.id = track.id
        self.track_id = track.id
        self.shoulder_width = track.shoulder_width
        self.first_t = t
        self.first_point = point
        self.t = t
        self.point = point
        self.trajectory: list[TimedPoint] = []
        self.anchor_t = t
        self.anchor_point = point
        self.previous_anchor_t = t

    @property
    def is_standing(self) -> bool:
        return self.t - self.anchor_t >= MIN_STANDING_S

    @property
    def has_stopped(self) -> bool:
        """Like `is_standing`, but also true if the anchor has only just moved, as jitter can cause."""
        is_near_anchor = (
            math.dist(self.point, self.anchor_point) < MIN_MOVEMENT_SHOULDERS * self.shoulder_width
        )
        return self.is_standing or (is_near_anchor and self.t - self.previous_anchor_t >= MIN_STANDING_S)

    def is_presumed_gone(self, t: float) -> bool:
        """Return whether the person was walking, and has been unobserved for too long to be still walking."""
        return t - self.t > WALKING_TIMEOUT_S and not self.has_stopped


class Stride(NamedTuple):
    """About one shoulder width of walking, which is longer than a detector's jitter."""

    person: Person
    start: Point
    end: Point
    duration_s: float


@dataclass(slots=True)
class PersonUpdates:
    """The result of one frame. After the last frame, `t` is infinite and everyone has departed.

    Attributes:
        arrived: The new people.
        observed: The people with a new `trajectory`, including the new people.
        departed: The people who will not be reported again.
    """

    t: float
    arrived: list[Person] = field(default_factory=list)
    observed: list[Person] = field(default_factory=list)
    departed: list[Person] = field(default_factory=list)
    strides: list[Stride] = field(default_factory=list)


class TrackStitcher:
    """Maps tracks to people.

    Attributes:
        aspect: The image's height divided by its width.
        lines: The counting lines. They may be replaced between updates.
    """

    def __init__(self, aspect: float, lines: Sequence[Polyline] = ()) -> None:
        self.aspect = aspect
        self.lines = lines
        self._people_by_track_id: dict[int, Person] = {}
        self._departure_times: dict[Person, float] = {}
        """The lost people, in the order in which they were lost."""
        self._superseded_tracks: dict[int, _SupersededTrack] = {}

    def list_people(self) -> list[Person]:
        """Return everyone who has not departed."""
        return [*self._departure_times, *self._people_by_track_id.values()]

    def update(self, t: float, tracks: Sequence[Track]) -> PersonUpdates:
        """Apply the confirmed tracks at time `t`. A track that is missing from `tracks` has ended."""
        updates = PersonUpdates(t)
        previous_people = self._people_by_track_id
        self._people_by_track_id = {}
        unassigned_tracks = []
        for track in tracks:
            person = previous_people.pop(track.id, None)
            if person is None:
                unassigned_tracks.append(track)
                continue
            self._people_by_track_id[track.id] = person
            if track.t > person.t:
                self._move_person(person, track, [], updates)
        for person in previous_people.values():
            self._departure_times[person] = person.t + self._compute_timeout_s(person)
        if self._departure_times:
            updates.departed = self._pop_departed_people(t)
        if self._superseded_tracks or unassigned_tracks:
            self._assign_tracks(unassigned_tracks, updates)
        return updates

    def finish(self) -> PersonUpdates:
        """End all tracks, so that everyone departs."""
        return self.update(math.inf, ())

    def _pop_departed_people(self, t: float) -> list[Person]:
        excess_count = len(self._departure_times) - MAX_LOST_PEOPLE
        departed = [
            person
            for index, (person, departure_t) in enumerate(self._departure_times.items())
            if t > departure_t or index < excess_count
        ]
        for person in departed:
            del self._departure_times[person]
        return departed

    def _assign_tracks(self, tracks: list[Track], updates: PersonUpdates) -> None:
        previous_superseded = self._superseded_tracks
        self._superseded_tracks = {}
        for track in tracks:
            superseded = previous_superseded.get(track.id)
            if superseded is None:
                self._assign_new_track(track, updates)
            elif track.t <= superseded.last_position.t:
                self._superseded_tracks[track.id] = superseded
            elif superseded.has_successor_crossed:
                # The stitch already made this person's step across the line, which must not count twice.
                self._add_person(track, [], updates)
            else:
                self._add_person(track, [superseded.last_position], updates)

    def _assign_new_track(self, track: Track, updates: PersonUpdates) -> None:
        history = [track.origin, *track.tentative_history]
        person = self._find_predecessor(track, updates)
        if person is None:
            self._add_person(track, history, updates)
            return
        if person.is_presumed_gone(track.t) and not _has_direction(track):
            return  # The next update reconsiders the track, which may turn out to be the next person.
        last_position = person.trajectory[-1]
        if self._departure_times.pop(person, None) is None:
            del self._people_by_track_id[person.track_id]
            has_crossed = self._is_line_between(person.point, track.origin.point)
            self._superseded_tracks[person.track_id] = _SupersededTrack(last_position, has_crossed)
        person.track_id = track.id
        self._people_by_track_id[track.id] = person
        # After a long gap, the person is assumed to have stayed where they were lost, and to have moved last.
        history.insert(0, last_position._replace(t=track.origin.t - MAX_UNOBSERVED_WALK_S))
        if track.t > person.t:
            self._move_person(person, track, [sample for sample in history if sample.t > person.t], updates)

    def _add_person(self, track: Track, history: list[TimedPoint], updates: PersonUpdates) -> None:
        first = history[0] if history else TimedPoint(track.t, track.x, track.y)
        person = Person(track, first.t, self._clamp_to_image(first.x, first.y))
        self._people_by_track_id[track.id] = person
        updates.arrived.append(person)
        self._move_person(person, track, history, updates)

    def _move_person(
        self, person: Person, track: Track, history: list[TimedPoint], updates: PersonUpdates
    ) -> None:
        person.trajectory = [*history, TimedPoint(track.t, track.x, track.y)]
        person.t = track.t
        person.point = self._clamp_to_image(track.x, track.y)
        person.shoulder_width = track.shoulder_width
        updates.observed.append(person)
        if math.dist(person.point, person.anchor_point) >= track.shoulder_width:
            if not person.is_standing:
                stride = Stride(person, person.anchor_point, person.point, track.t - person.anchor_t)
                updates.strides.append(stride)
            person.previous_anchor_t = person.anchor_t
            person.anchor_point = person.point
            person.anchor_t = track.t

    def _find_predecessor(self, track: Track, updates: PersonUpdates) -> Person | None:
        """Return the lost or coasting person whom `track` most probably continues, if any."""
        origin = track.origin
        # A duplicate track on a standing person may start before their first track ends, and outlive it.
        candidates = [person for person in self._departure_times if person.t < origin.t or person.is_standing]
        candidates += [
            person
            for person in self._people_by_track_id.values()
            if person.t < origin.t and person not in updates.observed
        ]
        gap_penalty = GAP_PENALTY_SHOULDERS_PER_S * track.shoulder_width
        nearest = min(
            candidates,
            key=lambda person: math.dist(person.point, origin.point) + gap_penalty * (origin.t - person.t),
            default=None,
        )
        # A more distant candidate is not tried: in a crowd, one with a longer gap is nearly always in range.
        return nearest if nearest is not None and self._can_continue(nearest, track) else None

    def _can_continue(self, person: Person, track: Track) -> bool:
        if self._has_left_view(person):
            return False
        origin = track.origin
        distance_shoulders = math.dist(person.point, origin.point) / track.shoulder_width
        is_following = _is_following(person, track)
        if person.is_presumed_gone(track.t):
            # Only a return across the line, which would otherwise not be counted, justifies so late a stitch.
            is_return = not is_following and self._is_line_between(person.point, origin.point)
            return is_return and distance_shoulders <= STITCH_RADIUS_SHOULDERS
        gap_s = max(origin.t - person.t, 0.0)
        if not is_following:
            growth_shoulders = RADIUS_GROWTH_SHOULDERS_PER_S * min(gap_s, MAX_UNOBSERVED_WALK_S)
            return distance_shoulders <= STITCH_RADIUS_SHOULDERS + growth_shoulders
        if gap_s > WALKING_TIMEOUT_S and self._is_line_between(person.point, origin.point):
            # A person who stood beyond a line and walks on reappears behind it only by jitter.
            return distance_shoulders <= MIN_MOVEMENT_SHOULDERS
        return distance_shoulders <= STITCH_RADIUS_SHOULDERS

    def _compute_timeout_s(self, person: Person) -> float:
        if self._has_left_view(person):
            return 0.0
        radius = STITCH_RADIUS_SHOULDERS * person.shoulder_width
        if person.has_stopped or any(line.compute_distance(person.point) <= radius for line in self.lines):
            return STANDING_TIMEOUT_S
        return WALKING_TIMEOUT_S

    def _has_left_view(self, person: Person) -> bool:
        x, y = person.point
        is_at_edge = min(x, 1 - x, y, self.aspect - y) <= EDGE_MARGIN_SHOULDERS * person.shoulder_width
        return is_at_edge and person.t - person.anchor_t < MIN_STANDING_AT_EDGE_S

    def _is_line_between(self, start: Point, end: Point) -> bool:
        return any(line.find_crossings(start, end) for line in self.lines)

    def _clamp_to_image(self, x: float, y: float) -> Point:
        if 0 < x < 1 and 0 < y < self.aspect:
            return x, y
        return min(max(x, IMAGE_INSET), 1 - IMAGE_INSET), min(max(y, IMAGE_INSET), self.aspect - IMAGE_INSET)


class _SupersededTrack(NamedTuple):
    """A coasting track whose person continued on a new track. If detected again, it is a new person."""

    last_position: TimedPoint
    has_successor_crossed: bool


def _has_direction(track: Track) -> bool:
    """Return whether `track` has moved far enough to show its direction, or has had the time to."""
    distance = math.dist(track.origin.point, track.point)
    has_moved = distance >= MIN_MOVEMENT_SHOULDERS * track.shoulder_width
    return has_moved or track.t - track.origin.t >= DIRECTION_TIMEOUT_S


def _is_following(person: Person, track: Track) -> bool:
    """Return whether `track` starts behind the person and moves in their direction, as a follower would."""
    to_person = _subtract(person.point, track.origin.point)
    person_heading = _subtract(person.point, person.first_point)
    track_heading = _subtract(track.point, track.origin.point)
    return (
        _compute_dot_product(person_heading, to_person) > 0
        and _compute_dot_product(track_heading, to_person) > 0
    )


def _subtract(end: Point, start: Point) -> Point:
    return end[0] - start[0], end[1] - start[1]


def _compute_dot_product(first: Point, second: Point) -> float:
    return first[0] * second[0] + first[1] * second[1]
