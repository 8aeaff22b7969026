"""The people who walk under the simulated devices, and a record of what happened to each."""

from dataclasses import dataclass, field

import numpy as np

from transom.algorithms.types import FloatArray
from transom.benchmarks.reliability.fake_camera import LANE_COUNT, WALK_DURATION_S
from transom.common.protocol.events import Crossing, Direction

MIN_ARRIVAL_INTERVAL_S = 0.6
"""Keeps a lane empty for a second between two people."""
X_STEP = 0.001
"""People in one lane differ by multiples of this, so that their crossings differ across boots and devices."""


@dataclass
class Emission:
    """A crossing event that a device's pipeline has produced."""

    device_name: str
    time_s: float
    boot: str
    t: float
    """`time_s` on the clock of `boot`."""
    crossing: Crossing


@dataclass(eq=False)
class Person:
    """Walks at a constant `x` from one edge of the image to the other. Times are virtual."""

    index: int
    start_time_s: float
    is_observed: bool = True
    """False if the device's process started or ended during the walk, so that a miss is legitimate."""
    is_loss_allowed: bool = False
    """True if a fault has destroyed a copy of the crossing that may have been the last."""
    emissions: list[Emission] = field(default_factory=list, repr=False)

    @property
    def x(self) -> float:
        row, lane = divmod(self.index, LANE_COUNT)
        return round((lane + 0.5) / LANE_COUNT + row * X_STEP, 3)

    @property
    def direction(self) -> Direction:
        return "in" if self.index % 3 else "out"

    @property
    def crossing_time_s(self) -> float:
        return self.start_time_s + WALK_DURATION_S / 2

    def is_walking(self, time_s: float) -> bool:
        return self.start_time_s <= time_s <= self.start_time_s + WALK_DURATION_S

    def compute_y(self, time_s: float) -> float:
        progress = (time_s - self.start_time_s) / WALK_DURATION_S
        return 1 - progress if self.direction == "in" else progress


def locate_people(people: list[Person], time_s: float) -> FloatArray:
    """Return the (n, 2) image positions of those who are in view at `time_s`."""
    points = [(person.x, person.compute_y(time_s)) for person in people if person.is_walking(time_s)]
    return np.reshape(points, (-1, 2))


def match_person(people: list[Person], x: float, crossing_time_s: float) -> Person:
    """Return the person in the lane of `x` who crosses nearest to the virtual time `crossing_time_s`.

    `x` is the tracker's estimate, and its error can exceed `X_STEP`, so it determines only the lane.
    """
    lane = int(x * LANE_COUNT)
    return min(
        people,
        key=lambda person: (
            abs(person.index % LANE_COUNT - lane),
            abs(person.crossing_time_s - crossing_time_s),
        ),
    )


def find_person(people: list[Person], crossing: Crossing) -> Person:
    """Return the person for whom a pipeline has emitted `crossing`.

    Raises:
        LookupError: `crossing` was emitted for no person, or for more than one.
    """
    matches = [
        person for person in people if any(emission.crossing == crossing for emission in person.emissions)
    ]
    if len(matches) != 1:
        raise LookupError(f"{crossing} was emitted for {len(matches)} people, expected 1")
    return matches[0]
