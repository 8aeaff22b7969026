"""Generates random objects: vehicles, robots, doors, screens and furniture."""

from collections.abc import Callable
from random import Random

from transom.tools.simulator import props
from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.primitives import (
    BLOTCHES,
    BOX,
    CAPSULE,
    CYLINDER,
    HOOPS,
    RUBBER,
    STEEL,
    Material,
    ModelBuilder,
    convert_hsv,
    sample_cloth,
    sample_colour,
    sample_paint,
    scale_colour,
)
from transom.tools.simulator.skeleton import Posture


def create_car(rng: Random) -> Figure:
    model = ModelBuilder()
    body = sample_paint(rng, 0)._replace(pattern_period_m=0.6)
    glass = Material(
        convert_hsv(0.55, 0.2, rng.uniform(0.04, 0.35)), gloss=0.4, roughness=0.4, pattern_period_m=0.3
    )
    half_width = rng.uniform(0.75, 0.95)
    half_length = rng.uniform(1.6, 2.4)
    bonnet_y = half_length - 0.4
    model.add_part(body, (half_width, 0.42, 0.5), (0, -bonnet_y, 0.55), (0, bonnet_y, 0.55))
    model.add_box(body, (half_width * 0.92, bonnet_y, 0.3), (0, 0, 0.55))
    back = -half_length * rng.uniform(0.3, 0.6)
    front = half_length * 0.12
    model.add_part(glass, (half_width * 0.86, 0.5, 0.75), (0, back, 0.92), (0, front, 0.92))
    model.add_part(
        body,
        (half_width * 0.7, 0.16, 0.3),
        (0, back, 1.32),
        (0, front, 1.32),
        shape=rng.choice([CAPSULE, BOX]),
    )
    if rng.random() < 0.2:  # A van.
        model.add_box(body, (half_width * 0.95, half_length * 0.62, 0.55), (0, -half_length * 0.35, 1.2))
    for _ in range(rng.choice([0, 2, 6])):  # A sunroof, rails, a load or a reflection.
        radii = (rng.uniform(0.03, 0.4), rng.uniform(0.03, 0.4), 0.02)
        centre = (rng.uniform(-0.4, 0.4), rng.uniform(-bonnet_y, bonnet_y), 1.06)
        is_on_roof = back - 0.3 < centre[1] < front + 0.3
        model.add_box(
            rng.choice([glass, sample_paint(rng)]),
            radii,
            (centre[0], centre[1], 1.5) if is_on_roof else centre,
        )
    for side in (-1, 1):
        x = side * half_width
        model.add_ellipsoid(body, (0.11, 0.06, 0.06), (x * 1.08, front + 0.5, 1.0))
        for end, lamp in ((1, (0.9, 0.9, 0.9)), (-1, (0.1, 0.1, 0.6))):
            model.add_wheel(RUBBER, 0.32, x * 0.9, end * half_length * 0.62, 0.1)
            model.add_ellipsoid(
                Material(lamp, gloss=0.5), (0.2, 0.15, 0.1), (x * 0.6, end * (bonnet_y + 0.2), 0.72)
            )
    return Figure(model.to_array())


def create_dog(rng: Random) -> Figure:
    model = ModelBuilder()
    colour = rng.choice(
        [sample_colour(rng, 1), convert_hsv(0.08, rng.uniform(0, 0.6), rng.uniform(0.3, 0.9))]
    )
    fur = Material(colour, scale_colour(colour, rng.uniform(0.2, 1)), BLOTCHES, 0.15, 0.05, 0.6)
    model.add_part(fur, (0.12, 0.13, 0.13), (0, -0.22, 0.45), (0, 0.2, 0.47))
    model.add_part(fur, (0.07, 0.07, 0.08), (0, 0.28, 0.52), (rng.uniform(-0.08, 0.08), 0.43, 0.62))
    model.add_rod(fur, 0.04, (0, 0.45, 0.6), (0, 0.58, 0.56))
    model.add_rod(fur, 0.025, (0, -0.33, 0.5), (rng.uniform(-0.15, 0.15), -0.58, 0.58))
    for x in (-0.09, 0.09):
        for y in (-0.24, 0.2):
            model.add_part(fur, (0.035, 0.035, 0.035), (x, y, 0.4), (x, y + x * 5 * y, 0.03))
    return Figure(model.to_array(), scale=rng.uniform(0.45, 1.25))


def create_robot(rng: Random) -> Figure:
    model = ModelBuilder()
    radius = rng.uniform(0.16, 0.38)
    height = rng.choice([0.05, rng.uniform(0.1, 0.5)])
    model.add_part(
        sample_paint(rng),
        (radius, radius, height),
        (0, 0, height),
        shape=rng.choice([CYLINDER, CYLINDER, BOX]),
    )
    model.add_part(
        sample_paint(rng), (radius * 0.3, radius * 0.3, 0.02), (0, radius * 0.4, 2 * height), shape=CYLINDER
    )
    return Figure(model.to_array())


def create_unattended_prop(rng: Random) -> Figure:
    """Return a trolley, pushchair or suitcase without a person."""
    model = ModelBuilder()
    rng.choice([props.add_trolley, props.add_pushchair, props.add_suitcase])(model, rng, Posture())
    return Figure(model.to_array())


def create_bag(rng: Random) -> Figure:
    model = ModelBuilder()
    radii = (rng.uniform(0.12, 0.32), rng.uniform(0.1, 0.22), rng.uniform(0.1, 0.3))
    model.add_part(sample_cloth(rng), radii, (0, 0, radii[2]), shape=rng.choice([CAPSULE, BOX]))
    return Figure(model.to_array())


def create_random_shapes(rng: Random) -> Figure:
    """Return a few random shapes of about a person's volume, which represent unknown objects."""
    model = ModelBuilder()
    for _ in range(rng.randint(1, 5)):
        radii = (rng.uniform(0.04, 0.45), rng.uniform(0.04, 0.45), rng.uniform(0.03, 0.4))
        centre = (rng.gauss(0, 0.2), rng.gauss(0, 0.25), rng.uniform(0.1, 1.0))
        model.add_part(
            rng.choice([sample_paint(rng), sample_cloth(rng)]),
            radii,
            centre,
            shape=rng.choice([CAPSULE, BOX, BOX, CYLINDER]),
        )
    return Figure(model.to_array())


def create_door_leaf(rng: Random, width: float = 0.9) -> Figure:
    """Return a leaf that is hinged at its origin and extends along y. A glass leaf is only its frame."""
    model = ModelBuilder()
    frame = rng.choice([STEEL, RUBBER, sample_paint(rng)])
    thickness = rng.uniform(0.02, 0.06)
    for y in (0, width):
        model.add_box(frame, (thickness, thickness, 1.0), (0, y, 1.0))
    for z in (0.08, rng.uniform(0.8, 1.2), 2.0):
        model.add_box(frame, (thickness, width / 2, 0.05), (0, width / 2, z))
    if rng.random() < 0.6:
        half_height = rng.choice([1.0, 1.0, 0.5, 0.2])
        model.add_box(
            sample_paint(rng), (0.015, width / 2, half_height), (0, width / 2, rng.choice([1.0, half_height]))
        )
    return Figure(model.to_array())


def create_escalator(rng: Random) -> Figure:
    model = ModelBuilder()
    tread = convert_hsv(0, 0, rng.uniform(0.1, 0.5))
    edge = rng.choice([scale_colour(tread, 0.4), convert_hsv(0.14, 0.8, 0.8)])
    steps = Material(tread, edge, HOOPS, 0.4, 0.1, 0.2, rng.choice([-0.6, 0.6]))
    model.add_part(steps, (0.5, 0.02, 0.01), (0, -3, 0.02), (0, 3, 0.02), shape=BOX)
    for x in (-0.6, 0.6):
        model.add_rod(RUBBER, 0.05, (x, -3, 0.9), (x, 3, 0.9))
    return Figure(model.to_array())


def create_screen(rng: Random) -> Figure:
    model = ModelBuilder()
    content = Material(
        sample_colour(rng, 0), sample_colour(rng), BLOTCHES, rng.uniform(0.15, 0.5), pattern_speed_m_s=1.5
    )
    model.add_part(
        content, (rng.uniform(0.25, 0.7), 0.03, 0.01), (0, 0, 0.7), (0, rng.uniform(0.1, 0.7), 1.3), shape=BOX
    )
    return Figure(model.to_array())


def create_plant(rng: Random) -> Figure:
    model = ModelBuilder()
    model.add_part(sample_paint(rng), (0.2, 0.2, 0.2), (0, 0, 0.2), shape=CYLINDER)
    green = convert_hsv(rng.uniform(0.2, 0.38), rng.uniform(0.3, 0.8), rng.uniform(0.2, 0.6))
    leaves = Material(green, scale_colour(green, 0.3), BLOTCHES, 0.06, 0.1, 1.2)
    for _ in range(rng.randint(5, 14)):
        radii = (rng.uniform(0.05, 0.22), rng.uniform(0.05, 0.22), 0.1)
        model.add_ellipsoid(leaves, radii, (rng.gauss(0, 0.22), rng.gauss(0, 0.22), rng.uniform(0.5, 1.7)))
    return Figure(model.to_array())


def create_desk(rng: Random) -> Figure:
    """Return a desk, shelf or counter with small objects on it."""
    model = ModelBuilder()
    half_width = rng.uniform(0.2, 0.5)
    half_length = rng.uniform(0.3, 1.1)
    height = rng.uniform(0.4, 1.1)
    model.add_box(sample_paint(rng), (half_width, half_length, height / 2), (0, 0, height / 2))
    for _ in range(rng.randrange(9)):
        radii = (rng.uniform(0.04, 0.2), rng.uniform(0.04, 0.2), rng.uniform(0.02, 0.15))
        centre = (rng.uniform(-half_width, half_width), rng.uniform(-half_length, half_length), height)
        model.add_part(sample_paint(rng), radii, centre, shape=rng.choice([CAPSULE, BOX, BOX, CYLINDER]))
    return Figure(model.to_array())


def create_rails(rng: Random) -> Figure:
    model = ModelBuilder()
    metal = rng.choice([STEEL, sample_paint(rng, 0), Material(convert_hsv(0.14, 0.85, 0.85), gloss=0.3)])
    radius = rng.uniform(0.015, 0.035)
    half_length = rng.uniform(0.3, 1.5)
    height = rng.uniform(0.8, 1.9)
    for y in (-half_length, 0, half_length):
        model.add_rod(metal, radius, (0, y, 0), (0, y, height))
    for height_fraction in (0.5, 1):
        model.add_rod(
            metal,
            radius,
            (0, -half_length, height * height_fraction),
            (0, half_length, height * height_fraction),
        )
    return Figure(model.to_array())


def create_empty_chair(rng: Random) -> Figure:
    model = ModelBuilder()
    props.add_chair(model, rng)
    return Figure(model.to_array())


def create_wall_with_door(rng: Random, gap: float, height: float, lintel: bool = False) -> Figure:
    """Return a wall along x, with an opening that is `gap` metres wide at its origin."""
    model = ModelBuilder()
    surface = sample_paint(rng)
    trim = sample_paint(rng)
    for side in (-1, 1):
        model.add_box(surface, (2, 0.06, height / 2), (side * (2 + gap / 2), 0, height / 2))
        model.add_box(trim, (0.06, 0.09, height / 2 + 0.01), (side * gap / 2, 0, height / 2))
    if lintel:
        model.add_box(surface, (4, 0.12, 0.15), (0, 0, 2.15))
    return Figure(model.to_array())


def create_facade(rng: Random) -> Figure:
    """Return a wall along x with random windows, signs and pillars."""
    model = ModelBuilder()
    model.add_box(sample_paint(rng), (12, 0.1, 4), (0, 0.5, 4))
    for _ in range(rng.choice([4, 15, 40])):
        radii = (0.04 * 30 ** rng.random(), rng.uniform(0.02, 0.3), 0.04 * 50 ** rng.random())
        centre = (rng.gauss(0, 2.5), 0, rng.uniform(0, 3.5))
        model.add_part(sample_paint(rng), radii, centre, shape=rng.choice([BOX, BOX, BOX, CYLINDER, CAPSULE]))
    return Figure(model.to_array())


FigureFactory = Callable[[Random], Figure]
MOVING_OBJECTS: list[FigureFactory] = [
    create_car,
    create_car,
    create_dog,
    create_dog,
    create_robot,
    create_unattended_prop,
    create_unattended_prop,
    create_bag,
    create_random_shapes,
    create_random_shapes,
    create_random_shapes,
    create_plant,
]
FURNITURE: list[FigureFactory] = [
    create_desk,
    create_desk,
    create_rails,
    create_rails,
    create_plant,
    create_empty_chair,
    create_random_shapes,
    create_bag,
]
