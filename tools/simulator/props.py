"""Props that people carry, pull, push or sit on. A large prop also sets the pose of the arms."""

from collections.abc import Callable
from random import Random

from transom.tools.simulator.primitives import (
    BOX,
    CAPSULE,
    CHECKS,
    CHEST,
    HAND,
    HIPS,
    NECK,
    RUBBER,
    STEEL,
    ModelBuilder,
    sample_cloth,
    sample_paint,
)
from transom.tools.simulator.skeleton import Arm, Posture

PropResult = tuple[Posture, float]
"""The posture that holds the prop, and the floor length in metres that it takes in front."""
_PUSHING = Arm(0.45, 0.8, 0.15, 0.0)


def add_small_bags(model: ModelBuilder, rng: Random) -> None:
    if rng.random() < 0.22:
        pack = sample_cloth(rng, 0.5)
        radii = (rng.uniform(0.12, 0.18), rng.uniform(0.07, 0.13), 0.09)
        model.add_part(pack, radii, (0, -0.19, -0.2), (0, -0.18, rng.uniform(-0.05, 0.1)), (CHEST, CHEST))
        for x in (-0.11, 0.11):
            model.add_ellipsoid(pack, (0.026, 0.125, 0.11), (x, -0.005, -0.085), NECK)
    if rng.random() < 0.18:
        centre = (rng.choice([-0.25, 0.25]), rng.uniform(-0.1, 0.1), rng.uniform(0, 0.2))
        model.add_ellipsoid(sample_cloth(rng), (0.07, rng.uniform(0.12, 0.2), 0.14), centre, HIPS)
    for hand, outward in ((HAND, -1), (HAND + 1, 1)):
        for _ in range(rng.choices([0, 1, 2], [17, 2, 1])[0]):
            radii = (rng.uniform(0.05, 0.15), rng.uniform(0.1, 0.25), rng.uniform(0.12, 0.24))
            centre = (outward * rng.uniform(0, 0.14), rng.gauss(0, 0.06), -0.24)
            model.add_part(
                sample_cloth(rng, 0.3), radii, centre, None, (hand, hand), rng.choice([CAPSULE, BOX])
            )


def add_chair(model: ModelBuilder, rng: Random) -> None:
    """Add an office chair or a wheelchair."""
    seat = sample_cloth(rng, 0.6)
    model.add_box(seat, (0.23, 0.23, 0.03), (0, 0.08, 0.43))
    model.add_box(seat, (0.22, 0.03, 0.24), (0, -0.2, 0.72))
    if rng.random() < 0.5:
        for x in (-0.31, 0.31):
            model.add_wheel(RUBBER, 0.3, x, -0.03)
            model.add_rod(STEEL, 0.015, (x * 0.8, -0.32, 0.9), (x * 0.8, 0.5, 0.2))


def add_suitcase(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    shell = sample_paint(rng)
    x = rng.uniform(0.28, 0.42)
    radii = (rng.uniform(0.16, 0.25), rng.uniform(0.1, 0.15), 0.05)
    is_towed = rng.random() < 0.65
    foot, top = (
        ((x, -0.95, 0.12), (x, -0.6, 0.55)) if is_towed else ((x + 0.1, 0.1, 0.1), (x + 0.1, 0.1, 0.65))
    )
    model.add_part(shell, radii, foot, top, shape=rng.choice([BOX, BOX, CAPSULE]))
    model.add_rod(STEEL, 0.018, top, (x, -0.2 if is_towed else 0.1, 0.85))
    return posture._replace(right=Arm(-0.4 if is_towed else 0.1, 0.1, 0.25, 0.0)), 0.0


def add_umbrella(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    radius = rng.uniform(0.38, 0.55)
    centre = (rng.uniform(-0.05, 0.15), rng.uniform(-0.1, 0.15), rng.uniform(1.85, 1.95))
    canopy = sample_cloth(rng, 0.4, 0.25)._replace(pattern_period_m=rng.uniform(0.15, 0.4), roughness=0.35)
    model.add_ellipsoid(canopy, (radius, radius, 0.13), centre)
    return posture._replace(right=Arm(0.3, 1.9, 0.1, 0.0)), 0.0


def add_trolley(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    half_width = rng.uniform(0.22, 0.32)
    half_length = rng.uniform(0.3, 0.5)
    centre_y = 0.55 + half_length
    mesh = STEEL._replace(second_colour=(0.25, 0.25, 0.25), pattern=CHECKS, pattern_period_m=0.05)
    model.add_box(rng.choice([mesh, sample_paint(rng)]), (half_width, half_length, 0.02), (0, centre_y, 0.45))
    for height in (0.7, 0.95):
        for x in (-half_width, half_width):
            model.add_rod(STEEL, 0.012, (x, 0.5, height), (x, centre_y + half_length, height))
        for y in (0.5, centre_y + half_length):
            model.add_rod(STEEL, 0.016, (-half_width, y, height), (half_width, y, height))
    for _ in range(rng.randrange(7)):
        radii = (rng.uniform(0.06, 0.2), rng.uniform(0.06, 0.22), rng.uniform(0.05, 0.2))
        centre = (rng.uniform(-0.12, 0.12), centre_y + rng.uniform(-0.3, 0.3), rng.uniform(0.55, 0.85))
        model.add_part(sample_cloth(rng, 0.2), radii, centre, shape=rng.choice([CAPSULE, BOX]))
    return posture._replace(left=_PUSHING, right=_PUSHING), centre_y + half_length


def add_pushchair(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    fabric = sample_cloth(rng, 0.6, 0.2)
    model.add_part(fabric, (0.22, 0.12, 0.14), (0, 0.75, 0.65), (0, 1.15, 0.42))
    model.add_ellipsoid(
        rng.choice([fabric, sample_cloth(rng)]), (0.24, rng.uniform(0.12, 0.26), 0.17), (0, 0.72, 0.82)
    )
    for _ in range(rng.choice([0, 0, 1, 3])):  # Bags on the handle.
        model.add_ellipsoid(
            sample_cloth(rng), (0.12, 0.1, 0.17), (rng.uniform(-0.33, 0.33), rng.uniform(0.38, 0.55), 0.75)
        )
    if rng.random() < 0.6:  # A blanket or a passenger, who is not counted.
        model.add_part(sample_cloth(rng, 0.15), (0.12, 0.08, 0.08), (0, 0.92, 0.68), (0, 1.22, 0.52))
        model.add_ellipsoid(sample_cloth(rng, 0.3), (0.07, 0.07, 0.07), (0, 0.9, 0.8))
    frame = rng.choice([STEEL, RUBBER])
    model.add_rod(RUBBER, 0.02, (-0.23, 0.42, 1.0), (0.23, 0.42, 1.0))
    for x in (-0.25, 0.25):
        model.add_rod(frame, 0.016, (x, 0.42, 1.0), (x, 1.25, 0.2))
        model.add_wheel(RUBBER, 0.13, x * 1.15, 0.62)
        model.add_wheel(RUBBER, 0.1, x, 1.28)
    return posture._replace(left=_PUSHING, right=_PUSHING), 1.35


def add_parcel(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    radii = (rng.uniform(0.14, 0.3), rng.uniform(0.1, 0.2), rng.uniform(0.02, 0.18))
    model.add_box(sample_paint(rng), radii, (0, 0.15 + radii[1], -0.15), CHEST)
    carrying = Arm(0.2, 1.3, 0.25, 0.0)
    return posture._replace(left=carrying, right=carrying), 0.4


def add_bicycle(model: ModelBuilder, rng: Random, posture: Posture) -> PropResult:
    frame = sample_paint(rng, 0)
    for y in (-0.4, 0.65):
        model.add_wheel(RUBBER, 0.33, 0.45, y)
    model.add_rod(frame, 0.025, (0.45, -0.2, 0.85), (0.45, 0.5, 0.9))
    model.add_rod(frame, 0.018, (0.18, 0.45, 1.02), (0.72, 0.45, 1.02))
    return posture._replace(right=Arm(0.6, 0.4, 0.4, 0.0)), 0.6


LARGE_PROPS: list[Callable[[ModelBuilder, Random, Posture], PropResult]] = [
    *(add_suitcase, add_umbrella, add_trolley, add_pushchair) * 2,
    add_pushchair,
    add_parcel,
    add_bicycle,
]
