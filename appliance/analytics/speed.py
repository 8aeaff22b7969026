"""The walking speed of each person, in metres per second."""

from dataclasses import dataclass

import numpy as np

from transom.algorithms.geometry.floor import FloorMapping
from transom.algorithms.tracking.stitching import Person, PersonUpdates, Stride
from transom.common.protocol.events import TIME_DECIMALS, Event, Speed

MIN_DISTANCE_M = 0.8
"""No speed is reported for a person who walked less than this."""


@dataclass(slots=True)
class _WalkTotals:
    distance_m: float = 0.0
    duration_s: float = 0.0


class SpeedEstimator:
    """Sums each person's strides, and reports the mean speed when the person departs."""

    def __init__(self, floor: FloorMapping) -> None:
        self._floor = floor
        self._totals: dict[Person, _WalkTotals] = {}

    def update(self, updates: PersonUpdates) -> list[Event]:
        if updates.strides:
            self._add_strides(updates.strides)
        events: list[Event] = []
        for person in updates.departed:
            totals = self._totals.pop(person, None)
            if totals is not None and totals.distance_m >= MIN_DISTANCE_M:
                speed = Speed(
                    t=round(person.t, TIME_DECIMALS),
                    track=person.id,
                    distance_m=round(totals.distance_m, 1),
                    speed_m_s=round(totals.distance_m / totals.duration_s, 2),
                )
                events.append(speed)
        return events

    def _add_strides(self, strides: list[Stride]) -> None:
        endpoints = np.array([(stride.start, stride.end) for stride in strides])
        endpoints_m = self._floor.map_to_floor(endpoints.reshape(-1, 2)).reshape(endpoints.shape)
        displacements_m = endpoints_m[:, 1] - endpoints_m[:, 0]
        lengths_m = np.hypot(displacements_m[:, 0], displacements_m[:, 1]).tolist()
        for stride, length_m in zip(strides, lengths_m, strict=True):
            totals = self._totals.setdefault(stride.person, _WalkTotals())
            totals.distance_m += length_m
            totals.duration_s += stride.duration_s
