"""Generates random people: build, hair, headwear, clothes and props."""

import math
from dataclasses import dataclass
from random import Random

from transom.tools.simulator import props
from transom.tools.simulator.camera import Floats
from transom.tools.simulator.primitives import (
    BLOTCHES,
    CHEST,
    ELBOW,
    FOOT,
    HAND,
    HEAD,
    HIP,
    HIPS,
    KNEE,
    NECK,
    PLAIN,
    SHOULDER,
    ZERO,
    Material,
    ModelBuilder,
    convert_hsv,
    sample_cloth,
    sample_colour,
    scale_colour,
)
from transom.tools.simulator.skeleton import Arm, Posture

SHOULDER_WIDTH_M = 0.46


@dataclass(frozen=True)
class Figure:
    """A person, or an object if `posture` is None. `front_clearance_m` is the length of a pushed prop."""

    parts: Floats
    posture: Posture | None = None
    scale: float = 1.0
    front_clearance_m: float = 0.0

    @property
    def chest_height_m(self) -> float:
        return self.scale * self.posture.chest_height_m if self.posture else 0.0


def create_person(
    rng: Random,
    *,
    large_prop_probability: float = 0.2,
    child_probability: float = 0.1,
    dark_probability: float = 0.4,
    seated: bool = False,
) -> Figure:
    """Return a random person. `dark_probability` is the probability of dark clothes."""
    is_child = rng.random() < child_probability
    scale = rng.uniform(0.58, 0.85) if is_child else rng.uniform(0.88, 1.1)
    girth = rng.uniform(0.88, 1.15) + rng.choice([0, 0, rng.uniform(0, 0.4)])
    skin = convert_hsv(
        rng.uniform(0.02, 0.08), rng.uniform(0.22, 0.52), rng.choice([0.3, 0.5, 0.7, 0.8, 0.9])
    )
    top = sample_cloth(rng, dark_probability)
    model = ModelBuilder()
    _add_head(model, rng, Material(skin, gloss=0.1), top, rng.uniform(0.9, 1.2) * (1.2 if is_child else 1))
    _add_trunk_and_arms(model, rng, Material(skin), top, girth)
    _add_legs(model, rng, Material(skin), top, girth, dark_probability)
    posture = Posture(
        half_shoulder_width_m=rng.uniform(0.15, 0.185) * math.sqrt(girth),
        lean=rng.choice([rng.gauss(0.05, 0.05)] * 5 + [rng.uniform(0.1, 0.7)]),
        head_pitch=rng.uniform(-0.15, 0.6),
        head_yaw=rng.gauss(0, 0.35),
        seated=float(seated),
        left=_sample_arm_pose(rng),
        right=_sample_arm_pose(rng),
    )
    props.add_small_bags(model, rng)
    front_clearance_m = 0.0
    if seated:
        props.add_chair(model, rng)
    elif not is_child and rng.random() < large_prop_probability:
        posture, front_clearance_m = rng.choice(props.LARGE_PROPS)(model, rng, posture)
    return Figure(model.to_array(), posture, scale, front_clearance_m)


def _sample_arm_pose(rng: Random) -> Arm:
    if rng.random() < 0.6:
        return Arm(rng.gauss(0, 0.08), rng.uniform(0.1, 0.6), rng.uniform(0.03, 0.25), rng.uniform(0.3, 1.5))
    holding = Arm(rng.uniform(-0.2, 0.5), rng.uniform(1.0, 2.2), rng.uniform(0.05, 0.4), 0.15)
    in_pocket = Arm(-0.3, 0.9, rng.uniform(0.15, 0.4), 0.1)
    reaching = Arm(rng.uniform(0.3, 1.5), rng.uniform(0, 0.9), rng.uniform(0, 0.9), 0.2)
    return rng.choice([holding, holding, in_pocket, reaching])


def _add_head(model: ModelBuilder, rng: Random, skin: Material, top: Material, size: float) -> None:
    def add_ellipsoid(material: Material, x: float, y: float, z: float, forward: float, up: float) -> None:
        model.add_ellipsoid(material, (x * size, y * size, z * size), (0, forward * size, up * size), HEAD)

    add_ellipsoid(skin, 0.076, 0.094, 0.112, 0.006, 0)
    add_ellipsoid(skin, 0.016, 0.025, 0.028, 0.094, -0.015)
    add_ellipsoid(skin, 0.092, 0.018, 0.028, 0, -0.005)  # Ears.
    add_ellipsoid(Material(scale_colour(skin.colour, 0.5)), 0.056, 0.03, 0.011, 0.068, 0.018)  # Eye sockets.
    model.add_part(skin, (0.052, 0.052, 0.04), joints=(NECK, HEAD))
    black = convert_hsv(rng.random(), rng.uniform(0, 0.3), rng.uniform(0.02, 0.14))
    brown = convert_hsv(rng.uniform(0.03, 0.09), rng.uniform(0.3, 0.65), rng.uniform(0.12, 0.42))
    fair = convert_hsv(rng.uniform(0.06, 0.12), rng.uniform(0.25, 0.6), rng.uniform(0.45, 0.82))
    grey = convert_hsv(0.1, rng.uniform(0, 0.12), rng.uniform(0.3, 0.85))
    colour = rng.choices([black, brown, fair, grey], [10, 5, 2, 2])[0]
    second_colour = rng.choice([scale_colour(colour, 0.7), scale_colour(colour, 1.2)])
    hair_pattern = rng.choice([PLAIN, PLAIN, BLOTCHES])
    hair = Material(colour, second_colour, hair_pattern, rng.uniform(0.02, 0.06), rng.uniform(0, 0.2), 0.5)
    style = rng.choices(["short", "long", "bun", "balding", "bald"], [10, 6, 2, 1.5, 0.5])[0]
    hair_volume = rng.uniform(1, 1.17)
    if style == "balding":
        add_ellipsoid(hair, 0.084, 0.088, 0.075, -0.016, 0.008)
    elif style != "bald":
        add_ellipsoid(
            hair, 0.083 * hair_volume, 0.098 * hair_volume, 0.095, rng.uniform(-0.026, -0.004), 0.032
        )
    if style == "long":
        hair_end = (0, -0.1, -rng.uniform(0.08, 0.26))
        model.add_part(hair, (rng.uniform(0.085, 0.12), 0.065, 0.07), (0, -0.035, 0), hair_end, (HEAD, HEAD))
    elif style == "bun":
        add_ellipsoid(hair, 0.042, 0.055, rng.uniform(0.04, 0.11), -0.12, rng.uniform(-0.04, 0.07))
    hat = sample_cloth(rng, 0.35, 0.2)
    headwear = rng.choices(["none", "cap", "beanie", "brim", "hood"], [14, 2, 2, 0.7, 1.6])[0]
    if headwear == "hood":
        add_ellipsoid(rng.choice([top, top, hat]), 0.115, 0.125, 0.135, -0.03, 0.01)
    elif headwear != "none":
        add_ellipsoid(hat, 0.098, 0.112, 0.09, -0.008, 0.052)
    if headwear == "cap":
        add_ellipsoid(hat, 0.075, 0.085, 0.012, 0.1, 0.045)
    elif headwear == "brim":
        add_ellipsoid(hat, 0.16, 0.175, 0.015, 0, 0.05)


def _add_trunk_and_arms(
    model: ModelBuilder, rng: Random, skin: Material, top: Material, girth: float
) -> None:
    model.add_part(top, (0.165 * girth, 0.112 * girth, 0.11), (0, 0, 0.03), (0, 0, 0.04), (HIPS, CHEST))
    sleeve = top if top.pattern <= BLOTCHES else top._replace(pattern=PLAIN)
    if rng.random() < 0.12:
        sleeve = sample_cloth(rng)
    bare_part = rng.choices(["none", "forearm", "arm"], [14, 5, 1])[0]
    for side in (0, 1):
        shoulder_radii = (0.08 * girth, 0.062 * girth, 0.06)
        model.add_part(sleeve, shoulder_radii, (0, -0.01, -0.035), ZERO, (NECK, SHOULDER + side))
        upper_radius = 0.054 * girth
        lower_radius = (0.046 if bare_part == "none" else 0.036) * girth
        model.add_part(
            skin if bare_part == "arm" else sleeve,
            (upper_radius, upper_radius, upper_radius),
            joints=(SHOULDER + side, ELBOW + side),
        )
        model.add_part(
            sleeve if bare_part == "none" else skin,
            (lower_radius, lower_radius, 0.02),
            joints=(ELBOW + side, HAND + side),
        )
        model.add_ellipsoid(skin, (0.032, 0.045, 0.055), (0, 0.015, -0.02), HAND + side)
    if rng.random() < 0.15:  # An open, flared coat.
        for sign in (-1, 1):
            hem = (sign * rng.uniform(0.14, 0.3), rng.uniform(-0.15, 0.1), rng.uniform(-0.2, 0.05))
            model.add_part(sleeve, (0.07, 0.13, 0.08), hem, (sign * 0.1, 0, 0), (HIPS, CHEST))
    if rng.random() < 0.4:  # A collar, a scarf or a lowered hood.
        radii = (rng.uniform(0.08, 0.14), rng.uniform(0.08, 0.12), 0.05)
        model.add_ellipsoid(
            rng.choice([sleeve, sample_cloth(rng)]), radii, (0, rng.uniform(-0.09, 0.01), 0.01), NECK
        )


def _add_legs(
    model: ModelBuilder, rng: Random, skin: Material, top: Material, girth: float, dark_probability: float
) -> None:
    denim = Material(convert_hsv(0.6, rng.uniform(0.25, 0.6), rng.uniform(0.2, 0.6)), roughness=0.6)
    trousers = denim if rng.random() < 0.25 else sample_cloth(rng, dark_probability + 0.2, 0.05)
    shin = skin if rng.random() < 0.15 else trousers
    shoe = Material(sample_colour(rng, 0.55), gloss=0.1)
    thigh = 0.08 * girth
    calf = rng.uniform(0.048, 0.066)
    for side in (0, 1):
        model.add_part(trousers, (thigh, thigh, thigh), joints=(HIP + side, KNEE + side))
        model.add_part(shin, (calf, calf, 0.04), joints=(KNEE + side, FOOT + side))
        model.add_ellipsoid(shoe, (0.05, 0.135, 0.048), (0, 0.06, -0.025), FOOT + side)
    if rng.random() < 0.3:  # A long coat or a skirt.
        radii = (rng.uniform(0.19, 0.24) * girth, rng.uniform(0.13, 0.2) * girth, 0.2)
        hem = (0, 0, -rng.uniform(0.12, 0.55))
        model.add_part(rng.choice([top, top, sample_cloth(rng)]), radii, hem, (0, 0, -0.02), (HIPS, HIPS))
