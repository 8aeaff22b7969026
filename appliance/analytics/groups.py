"""Detects people who walk together: near each other, at the same velocity, for much of their walk."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.floor import SHOULDER_WIDTH_M
from transom.algorithms.geometry.view import View
from transom.algorithms.tracking.stitching import Person, PersonUpdates
from transom.algorithms.types import Point, TimedPoint
from transom.common.protocol.events import TIME_DECIMALS, Event, Group

SAMPLE_INTERVAL_S = 0.19
VELOCITY_WINDOW_SAMPLES = 5
MAX_DISTANCE_SHOULDERS = 2.6
"""About 1.2 m."""
MIN_SPEED_SHOULDERS_PER_S = 0.8
MAX_VELOCITY_DIFFERENCE_RATIO = 0.3
"""Relative to the pair's mean speed."""
MIN_JOINT_DURATION_S = 0.7
MIN_JOINT_DURATION_RATIO = 0.45
"""Relative to the shorter of the pair's two walking times."""
MAX_COMPANIONS = 16
"""Per person. Above this, the companion with the shortest joint duration is dropped."""
MAX_GROUP_SIZE = 12
"""A larger group is a crowd, and is not reported."""


@dataclass(slots=True, eq=False)
class _PendingGroup:
    """A group that is reported when its last member departs."""

    present_members: list["_WalkerState"]
    departed_ids: list[int] = field(default_factory=list)
    last_observed_t: float = 0.0

    def merge(self, other: "_PendingGroup") -> None:
        self.present_members += other.present_members
        self.departed_ids += other.departed_ids
        self.last_observed_t = max(self.last_observed_t, other.last_observed_t)
        for member in other.present_members:
            member.group = self


class _WalkerState:
    def __init__(self) -> None:
        self.recent_positions: deque[TimedPoint] = deque(maxlen=VELOCITY_WINDOW_SAMPLES)
        self.walking_duration_s = 0.0
        self.joint_durations_s: dict[Person, float] = {}
        self.group = _PendingGroup([self])

    def add_joint_duration(self, companion: Person, duration_s: float) -> None:
        durations_s = self.joint_durations_s
        if companion not in durations_s and len(durations_s) >= MAX_COMPANIONS:
            del durations_s[min(durations_s, key=lambda person: durations_s[person])]
        durations_s[companion] = durations_s.get(companion, 0.0) + duration_s


class _MotionSample(NamedTuple):
    """The motion of a walking person, in shoulder widths."""

    person: Person
    duration_s: float
    position: Point
    velocity: Point


class GroupDetector:
    """Reports a `Group` when all of its members have departed."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._walkers: dict[Person, _WalkerState] = {}
        self._last_sample_t = -math.inf

    def update(self, updates: PersonUpdates) -> list[Event]:
        events = []
        for person in updates.departed:
            if person in self._walkers:
                events += self._remove_walker(person)
        if updates.t - self._last_sample_t >= SAMPLE_INTERVAL_S and updates.observed:
            self._last_sample_t = updates.t
            self._update_joint_durations(self._sample_motion(updates.observed))
        return events

    def _sample_motion(self, people: list[Person]) -> list[_MotionSample]:
        """Record the position of each person, and return a sample for each one who is walking."""
        points = np.array([person.point for person in people])
        if self._view.floor is None:
            positions = points / self._view.centre_shoulder_width
        else:
            positions = self._view.floor.map_to_floor(points) / SHOULDER_WIDTH_M
        samples = []
        for person, (x, y) in zip(people, positions.tolist(), strict=True):
            if person not in self._walkers:
                self._walkers[person] = _WalkerState()
            walker = self._walkers[person]
            if walker.recent_positions:
                oldest = walker.recent_positions[0]
                window_s = person.t - oldest.t
                velocity = ((x - oldest.x) / window_s, (y - oldest.y) / window_s)
                if math.hypot(*velocity) >= MIN_SPEED_SHOULDERS_PER_S:
                    duration_s = min(person.t - walker.recent_positions[-1].t, 2 * SAMPLE_INTERVAL_S)
                    walker.walking_duration_s += duration_s
                    samples.append(_MotionSample(person, duration_s, (x, y), velocity))
            walker.recent_positions.append(TimedPoint(person.t, x, y))
        return samples

    def _update_joint_durations(self, samples: list[_MotionSample]) -> None:
        if len(samples) < 2:
            return
        xs, ys = np.array([sample.position for sample in samples]).T
        velocities = np.array([sample.velocity for sample in samples])
        distances = np.hypot(xs - xs[:, None], ys - ys[:, None])
        np.fill_diagonal(distances, np.inf)
        rows, columns = np.nonzero(distances <= MAX_DISTANCE_SHOULDERS)
        mean_speeds = np.linalg.norm(velocities[rows] + velocities[columns], axis=1) / 2
        velocity_differences = np.linalg.norm(velocities[rows] - velocities[columns], axis=1)
        is_similar = velocity_differences <= MAX_VELOCITY_DIFFERENCE_RATIO * mean_speeds
        for row, column in zip(rows[is_similar].tolist(), columns[is_similar].tolist(), strict=True):
            sample = samples[row]
            self._walkers[sample.person].add_joint_duration(samples[column].person, sample.duration_s)

    def _remove_walker(self, person: Person) -> list[Event]:
        """Merge the person's group with those of their companions, and report it if nobody is left."""
        walker = self._walkers.pop(person)
        group = walker.group
        for companion, joint_duration_s in walker.joint_durations_s.items():
            other = self._walkers.get(companion)
            if other is None or other.group is group:
                continue
            shorter_walk_s = min(walker.walking_duration_s, other.walking_duration_s)
            if joint_duration_s >= max(MIN_JOINT_DURATION_S, MIN_JOINT_DURATION_RATIO * shorter_walk_s):
                group.merge(other.group)
        group.present_members.remove(walker)
        # One ID more than the limit is enough to identify a crowd, and bounds the memory of an endless one.
        group.departed_ids = [*group.departed_ids[-MAX_GROUP_SIZE:], person.id]
        group.last_observed_t = max(group.last_observed_t, person.t)
        size = len(group.departed_ids)
        if group.present_members or not 1 < size <= MAX_GROUP_SIZE:
            return []
        return [Group(round(group.last_observed_t, TIME_DECIMALS), size, sorted(group.departed_ids))]
