"""Animals of random proportions. Their legs hang on the skeleton's knees, so they move with the gait."""

from random import Random

from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.primitives import (
    BLOTCHES,
    HOOPS,
    KNEE,
    MOTTLED,
    PLAIN,
    ROOT,
    STRANDS,
    Material,
    ModelBuilder,
    convert_hsv,
    sample_colour,
    scale_colour,
)

_KNEE_TO_FLOOR_M = 0.46


def create_quadruped(rng: Random) -> Figure:
    """Return an animal between a rodent and a pig or a sheep in build, 0.5 to 2 m long."""
    model = ModelBuilder()
    fur = _sample_coat(rng)
    radius_m = rng.uniform(0.1, 0.27)
    half_length_m = rng.uniform(0.1, 0.42)
    height_m = radius_m + rng.uniform(0.05, 0.4)
    bend_m = rng.gauss(0, 0.07)
    for end_y in (-half_length_m, half_length_m):
        radii = (radius_m * rng.uniform(0.85, 1.1), radius_m, radius_m)
        model.add_part(fur, radii, (bend_m, 0, height_m), (0, end_y, height_m + rng.gauss(0, 0.03)))

    head_fur = rng.choice([fur, fur, _sample_coat(rng)])
    head_radius_m = radius_m * rng.uniform(0.5, 0.8)
    head_x = rng.gauss(0, 0.1)
    head_y = half_length_m + radius_m + rng.uniform(0, 0.2)
    head_z = max(height_m + rng.uniform(-0.3, 0.3), head_radius_m)
    model.add_rod(fur, 0.85 * head_radius_m, (0, half_length_m, height_m), (head_x, head_y, head_z))
    model.add_ellipsoid(head_fur, (head_radius_m,) * 3, (head_x, head_y, head_z))
    snout = (1.4 * head_x, head_y + head_radius_m * rng.uniform(0.5, 1.6), head_z - 0.04)
    model.add_rod(head_fur, 0.5 * head_radius_m, (head_x, head_y, head_z), snout)
    ear_m = rng.uniform(0.02, 0.08)
    leg_radius_m = rng.uniform(0.025, 0.06)
    for side, sign in enumerate((-1, 1)):
        ear = (head_x + sign * head_radius_m * 0.9, head_y - 0.02, head_z + head_radius_m * 0.7)
        model.add_ellipsoid(head_fur, (ear_m, 0.6 * ear_m, ear_m), ear)
        for leg_y, knee in ((half_length_m, KNEE + side), (-half_length_m, KNEE + 1 - side)):
            hip = (sign * 0.6 * radius_m, leg_y, height_m)
            foot = (sign * 0.4 * radius_m, leg_y, -_KNEE_TO_FLOOR_M)
            model.add_part(fur, (leg_radius_m,) * 3, hip, foot, (ROOT, knee))

    tail_y = -half_length_m - radius_m - rng.uniform(0, 0.6)
    tail_tip = (rng.gauss(0, 0.2), tail_y, max(height_m + rng.uniform(-0.3, 0.3), 0.03))
    model.add_rod(fur, rng.uniform(0.01, 0.045), (0, -half_length_m, height_m + 0.5 * radius_m), tail_tip)
    return Figure(model.to_array(), scale=rng.uniform(0.6, 1.7))


def create_bird(rng: Random) -> Figure:
    """Return a walking or flapping bird, up to a person's width."""
    model = ModelBuilder()
    feathers = _sample_coat(rng)
    radius_m = rng.uniform(0.13, 0.2)
    head = (rng.gauss(0, 0.05), rng.uniform(0.18, 0.36), rng.uniform(0.15, 0.8))
    model.add_part(feathers, (radius_m,) * 3, (0, -0.1, 0.42), (0, 0.06, 0.4))
    model.add_part(
        feathers, (rng.uniform(0.03, 0.12), 0.08, 0.1), (0, -0.2, 0.45), (0, -0.36, rng.uniform(0.3, 0.7))
    )
    model.add_rod(feathers, rng.uniform(0.04, 0.08), (0, 0.12, 0.45), head)
    beak = Material(sample_colour(rng, 0.1))
    model.add_rod(beak, 0.025, head, (head[0], head[1] + 0.1, head[2] + rng.gauss(0, 0.04)))
    wing_span_m = rng.choice([0, 0, 0, rng.uniform(0.2, 0.6)])
    for side, sign in enumerate((-1, 1)):
        foot = (0, 0, -_KNEE_TO_FLOOR_M)
        model.add_part(beak, (0.014,) * 3, (sign * 0.06, 0, 0.3), foot, (ROOT, KNEE + side))
        wing_tip = (sign * wing_span_m, -0.1, 0)
        model.add_part(feathers, (0.11, 0.02, 0.08), (0, 0, 0.48), wing_tip, (ROOT, KNEE + side))
    return Figure(model.to_array(), scale=rng.uniform(0.6, 2.0))


def _sample_coat(rng: Random) -> Material:
    dark = sample_colour(rng, 1)
    brown = convert_hsv(rng.uniform(0.02, 0.11), rng.uniform(0.1, 0.7), rng.uniform(0.2, 0.9))
    pale = convert_hsv(rng.uniform(0, 0.12), rng.uniform(0, 0.3), rng.uniform(0.5, 1))
    colour = rng.choice([dark, brown, pale])
    second_colour = rng.choice([scale_colour(colour, rng.uniform(0.3, 1)), dark, brown, pale])
    return Material(
        colour,
        second_colour,
        pattern=rng.choice([PLAIN, PLAIN, BLOTCHES, HOOPS, MOTTLED, MOTTLED, STRANDS]),
        pattern_period_m=rng.uniform(0.03, 0.25),
        gloss=rng.uniform(0, 0.2),
        roughness=rng.uniform(0.1, 1),
    )
