"""The primitives of all models: capsules, boxes and cylinders, each attached between two joints."""

import colorsys
from random import Random
from typing import NamedTuple

import numpy as np

from transom.tools.simulator.camera import Floats

Vector = tuple[float, float, float]
"""Right, forward and up in metres; or blue, green and red from 0 to 1."""
ZERO: Vector = (0.0, 0.0, 0.0)

# Shapes.
CAPSULE = 0
BOX = 1
CYLINDER = 2

# Surface patterns. Up to BADGE, a point has one of two colours; the rest blend them.
PLAIN = 0
HOOPS = 1
STRIPES = 2
CHECKS = 3
BLOTCHES = 4
OPEN_FRONT = 5
YOKE = 6
BADGE = 7
MOTTLED = 8
STRANDS = 9

# Joint indices. From SHOULDER on, each is the left joint, and the right one follows it.
ROOT = 0
HIPS = 1
CHEST = 2
NECK = 3
HEAD = 4
SHOULDER = 5
ELBOW = 7
HAND = 9
HIP = 11
KNEE = 13
FOOT = 15
JOINT_COUNT = 17

# First columns of the fields of a part, which is attached to joints, and of a solid, which is in the world.
SHAPE = 0
RADII = 1
COLOUR = 4
SECOND_COLOUR = 7
PATTERN = 10
PATTERN_PERIOD = 11
GLOSS = 12
ROUGHNESS = 13
PATTERN_SPEED = 14
# Parts only.
JOINT_A = 15
OFFSET_A = 16
JOINT_B = 19
OFFSET_B = 20
# Solids only.
CENTRE = 15
AXES = 18
HALF_LENGTH = 27
COLUMN_COUNT = 28


class Material(NamedTuple):
    """A surface. Its fields are in the order of the columns COLOUR to PATTERN_SPEED."""

    colour: Vector
    second_colour: Vector = ZERO
    pattern: int = PLAIN
    pattern_period_m: float = 0.1
    gloss: float = 0.0
    roughness: float = 0.0
    pattern_speed_m_s: float = 0.0


class ModelBuilder:
    """Collects the parts of one person or object."""

    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []

    def add_part(
        self,
        material: Material,
        radii: Vector,
        start: Vector = ZERO,
        end: Vector | None = None,
        joints: tuple[int, int] = (ROOT, ROOT),
        shape: int = CAPSULE,
    ) -> None:
        """Add a part from `start` to `end`, as offsets from `joints`. The last radius lies along it."""
        ends = (joints[0], *start, joints[1], *(end or start))
        self._rows.append((shape, *radii, *material.colour, *material.second_colour, *material[2:], *ends))

    def add_ellipsoid(
        self, material: Material, radii: Vector, centre: Vector = ZERO, joint: int = ROOT
    ) -> None:
        self.add_part(material, radii, centre, joints=(joint, joint))

    def add_box(self, material: Material, radii: Vector, centre: Vector = ZERO, joint: int = ROOT) -> None:
        self.add_part(material, radii, centre, joints=(joint, joint), shape=BOX)

    def add_rod(self, material: Material, radius: float, start: Vector, end: Vector) -> None:
        self.add_part(material, (radius, radius, radius), start, end)

    def add_wheel(self, material: Material, radius: float, x: float, y: float, width: float = 0.02) -> None:
        self.add_part(
            material, (radius, radius, 0.001), (x - width, y, radius), (x + width, y, radius), shape=CYLINDER
        )

    def to_array(self) -> Floats:
        """Return the parts as (part count, COLUMN_COUNT)."""
        parts = np.zeros((len(self._rows), COLUMN_COUNT), np.float32)
        if self._rows:
            parts[:, : OFFSET_B + 3] = self._rows
        return parts


def convert_hsv(hue: float, saturation: float, value: float) -> Vector:
    """Return blue, green and red for a hue, saturation and value from 0 to 1."""
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return blue, green, red


def scale_colour(colour: Vector, factor: float) -> Vector:
    return colour[0] * factor, colour[1] * factor, colour[2] * factor


def sample_colour(rng: Random, dark_probability: float = 0.35) -> Vector:
    """Return a colour of clothes or buildings: mostly near black, grey, white or muted."""
    if rng.random() < dark_probability:
        return convert_hsv(rng.gauss(0.62, 0.15), rng.uniform(0, 0.45), rng.uniform(0.03, 0.24))
    saturation, value = rng.choice(
        [
            (rng.uniform(0, 0.12), rng.uniform(0.2, 0.75)),
            (rng.uniform(0, 0.18), rng.uniform(0.75, 1.0)),
            (rng.uniform(0.15, 0.55), rng.uniform(0.2, 0.85)),
            (rng.uniform(0.5, 0.95), rng.uniform(0.3, 0.95)),
        ]
    )
    return convert_hsv(
        rng.choice([rng.random(), rng.gauss(0.6, 0.05), rng.gauss(0.06, 0.06)]), saturation, value
    )


def sample_cloth(rng: Random, dark_probability: float = 0.35, pattern_probability: float = 0.4) -> Material:
    """Return a rough, matt material."""
    colour = sample_colour(rng, dark_probability)
    second_colour = rng.choice([sample_colour(rng), sample_colour(rng, 0.1), scale_colour(colour, 0.6)])
    pattern = rng.randint(HOOPS, BADGE) if rng.random() < pattern_probability else PLAIN
    gloss = rng.choice([0, 0, rng.uniform(0, 0.22)])
    return Material(colour, second_colour, pattern, rng.uniform(0.04, 0.16), gloss, rng.uniform(0.2, 1.1))


def sample_paint(rng: Random, pattern_probability: float = 0.4) -> Material:
    """Return a smooth, glossy material."""
    pattern = rng.randint(HOOPS, BADGE) if rng.random() < pattern_probability else PLAIN
    period_m = rng.uniform(0.05, 0.5)
    return Material(sample_colour(rng, 0.25), sample_colour(rng), pattern, period_m, rng.uniform(0, 0.5), 0.1)


RUBBER = Material((0.06, 0.06, 0.06))
STEEL = Material((0.62, 0.6, 0.58), gloss=0.5)
