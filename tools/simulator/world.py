"""A scene and its actors, independent of any camera."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from transom.tools.simulator.camera import Floats
from transom.tools.simulator.floors import Floor
from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.primitives import COLUMN_COUNT, JOINT_COUNT, Vector
from transom.tools.simulator.skeleton import Posture, pose_joints, transform_parts

WALKING_SPEED_M_S = 1.3
STRIDE_M = 1.4
UNBOUNDED_TIME_S = 1e9
_TURN_S = 0.25  # A turn or a stop takes twice this long.


class Actor:
    """A figure that follows waypoints (t, x, y), and exists only between the first and the last.

    It faces its direction of travel, unless `headings` gives an angle in radians for each waypoint.
    """

    def __init__(
        self, figure: Figure, route: ArrayLike, headings: Sequence[float] | None = None, phase: float = 0.0
    ) -> None:
        self.figure = figure
        self.times, self.xs, self.ys = np.array(route, np.float64).T.copy()
        segments = np.diff(self.xs) + 1j * np.diff(self.ys)
        self._distances_m = np.concatenate([[0], np.cumsum(np.abs(segments))])
        self._phase = phase
        self._posture = (figure.posture or Posture()).as_array()
        if headings is None:
            moving_indices = np.flatnonzero(np.abs(segments) > 0.02)
            if len(moving_indices):
                transition_s = np.minimum(_TURN_S, np.diff(self.times)[moving_indices] / 3)
                key_times = np.column_stack(
                    [self.times[moving_indices] + transition_s, self.times[moving_indices + 1] - transition_s]
                ).ravel()
                self._headings = key_times, np.unwrap(np.angle(segments[moving_indices])).repeat(2)
                return
            headings = [phase] * len(self.times)
        self._headings = self.times, np.array(headings, np.float64)

    @classmethod
    def create_stationary(cls, figure: Figure, x: float, y: float, heading: float = math.pi / 2) -> "Actor":
        """Return an actor that stays at one position at all times."""
        return cls(figure, [(-UNBOUNDED_TIME_S, x, y), (UNBOUNDED_TIME_S, x, y)], [heading, heading])

    def is_present(self, t: float) -> bool:
        return bool(self.times[0] <= t <= self.times[-1])

    def get_chest_positions(self, times: ArrayLike) -> Floats:
        """Return the world positions (..., 3) of the chest at `times`."""
        key_times = np.asarray(times, np.float64)
        x = np.interp(key_times, self.times, self.xs)
        y = np.interp(key_times, self.times, self.ys)
        return np.stack([x, y, np.full_like(x, self.figure.chest_height_m)], axis=-1).astype(np.float32)

    def build_solids(self, t: float) -> Floats:
        """Return the posed solids at time `t`, (part count, COLUMN_COUNT)."""
        earlier_m, distance_m, later_m = np.interp(
            [t - _TURN_S, t, t + _TURN_S], self.times, self._distances_m
        )
        stride = min(((later_m - earlier_m) / (2 * _TURN_S) / WALKING_SPEED_M_S) ** 0.6, 1.7)
        phase = self._phase + 2 * math.pi * distance_m / (STRIDE_M * self.figure.scale)
        joints = np.empty((JOINT_COUNT, 4, 3), np.float32)
        pose_joints(joints, self._posture, float(phase), float(stride), 7 * self._phase + 0.9 * t)
        x = float(np.interp(t, self.times, self.xs))
        y = float(np.interp(t, self.times, self.ys))
        return transform_parts(
            self.figure.parts, joints, x, y, float(np.interp(t, *self._headings)), self.figure.scale
        )


@dataclass(frozen=True)
class Lamp:
    """A directional light. Shadows remove `shadow_strength` of the light, blurred by `softness_m`."""

    bearing: float = 0.8
    elevation: float = 1.1
    shadow_strength: float = 0.25
    softness_m: float = 0.08

    @property
    def direction(self) -> Vector:
        horizontal = math.cos(self.elevation)
        return (
            horizontal * math.cos(self.bearing),
            horizontal * math.sin(self.bearing),
            math.sin(self.elevation),
        )


@dataclass
class World:
    """Everything that is rendered.

    Attributes:
        furniture: Static actors, which are rendered once.
        lamps: All cast shadows, and the first also shades the solids.
        illumination: Returns the gain at a time and at floor positions (height, width, 2).
    """

    floor: Floor
    furniture: list[Actor] = field(default_factory=list)
    actors: list[Actor] = field(default_factory=list)
    lamps: Sequence[Lamp] = (Lamp(),)
    ambient: float = 0.6
    illumination: Callable[[float, Floats], Floats | float] | None = None

    @property
    def people(self) -> list[Actor]:
        return [actor for actor in self.actors if actor.figure.posture]

    @cached_property
    def furniture_solids(self) -> Floats:
        return concatenate_solids([actor.build_solids(0.0) for actor in self.furniture])


def concatenate_solids(arrays: list[Floats]) -> Floats:
    return np.concatenate([np.empty((0, COLUMN_COUNT), np.float32), *arrays])
