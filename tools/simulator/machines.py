"""Conveyor belts, loose goods and working vehicles."""

from random import Random

from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.primitives import (
    BOX,
    CAPSULE,
    CYLINDER,
    MOTTLED,
    RUBBER,
    Material,
    ModelBuilder,
    Vector,
    convert_hsv,
    sample_cloth,
    sample_colour,
    sample_paint,
    scale_colour,
)

BELT_HEIGHT_M = 0.9
_BELT_HALF_LENGTH_M = 5.0
_MAX_PERFORATIONS = 160


def create_item(rng: Random) -> Figure:
    """Return one parcel, sack, ball, egg or container that is about as wide as a person."""
    model = ModelBuilder()
    _add_item(model, rng, rng.getrandbits(32), (0, 0, rng.choice([0, BELT_HEIGHT_M])))
    return Figure(model.to_array())


def create_loaded_belt(rng: Random) -> Figure:
    """Return the moving part of a conveyor: a plain or perforated belt along y, with goods on it."""
    model = ModelBuilder()
    half_width_m = rng.choice([rng.uniform(0.25, 0.8), rng.uniform(0.8, 3)])
    surface = rng.choice([RUBBER, sample_paint(rng, 0), sample_paint(rng, 0), sample_paint(rng)])
    model.add_box(surface, (half_width_m, _BELT_HALF_LENGTH_M, 0.01), (0, 0, BELT_HEIGHT_M))
    if rng.random() < 0.5:
        _add_perforations(model, rng, half_width_m)
    shared_seed = rng.getrandbits(32) if rng.random() < 0.7 else None
    for _ in range(rng.choice([0, 2, 5, 10, 20])):
        position = (rng.uniform(-0.8, 0.8) * half_width_m, rng.gauss(0, 1.5), BELT_HEIGHT_M)
        _add_item(model, rng, rng.getrandbits(32) if shared_seed is None else shared_seed, position)
    return Figure(model.to_array())


def create_work_vehicle(rng: Random) -> Figure:
    """Return a lorry, tractor, fork-lift or cart: a row of boxes on wheels."""
    model = ModelBuilder()
    body = sample_paint(rng, 0)
    half_width_m = rng.uniform(0.3, 0.9)
    y = -rng.uniform(0.5, 2)
    for _ in range(rng.randint(2, 5)):
        half_length_m = rng.uniform(0.25, 0.9)
        half_height_m = rng.uniform(0.2, 0.7)
        radii = (half_width_m * rng.uniform(0.5, 1), half_length_m, half_height_m)
        material = rng.choice([body, body, sample_paint(rng)])
        centre = (0, y + half_length_m, 0.3 + half_height_m)
        model.add_part(material, radii, centre, shape=rng.choice([BOX, BOX, CAPSULE]))
        roof_radii = (radii[0] * rng.uniform(0.2, 0.9), half_length_m * rng.uniform(0.2, 0.9), 0.03)
        model.add_box(sample_paint(rng), roof_radii, (0, centre[1], centre[2] + half_height_m))
        wheel_radius_m = rng.uniform(0.15, 0.55)
        for sign in rng.choice([(), (-1, 1), (-1, 1)]):
            model.add_wheel(RUBBER, wheel_radius_m, sign * half_width_m, centre[1], 0.3 * wheel_radius_m)
        y += 2 * half_length_m + rng.choice([0, 0, rng.uniform(0, 0.5)])
    return Figure(model.to_array(), scale=rng.uniform(0.4, 1.3))


def _add_item(model: ModelBuilder, rng: Random, type_seed: int, position: Vector) -> None:
    """Add an item whose shape and material follow `type_seed`, and whose orientation follows `rng`."""
    type_rng = Random(type_seed)
    shell = Material(
        convert_hsv(type_rng.uniform(0.03, 0.12), type_rng.uniform(0, 0.6), type_rng.uniform(0.5, 1))
    )
    printed = sample_paint(type_rng)._replace(pattern=MOTTLED, roughness=type_rng.uniform(0, 1))
    material = type_rng.choice([shell, printed, sample_paint(type_rng), sample_cloth(type_rng)])
    shape = type_rng.choice([CAPSULE, CAPSULE, BOX, BOX, CYLINDER])
    radius_m = type_rng.uniform(0.1, 0.33)
    half_height_m = radius_m * type_rng.choice([1, 1, type_rng.uniform(0.15, 1)])
    elongation_m = radius_m * type_rng.uniform(0.05, 0.7)
    x, y, z = position
    z += half_height_m
    offset_x = rng.gauss(0, 0.7) * elongation_m
    offset_y = rng.gauss(0, 0.7) * elongation_m
    radii = (radius_m, half_height_m, radius_m)
    model.add_part(
        material, radii, (x - offset_x, y - offset_y, z), (x + offset_x, y + offset_y, z), shape=shape
    )
    if type_rng.random() < 0.35:  # A label, a cap or a stalk.
        label_radius_m = radius_m * type_rng.uniform(0.2, 0.6)
        label_radii = (label_radius_m, label_radius_m * type_rng.uniform(0.5, 1.5), 0.015)
        label_shape = type_rng.choice([BOX, BOX, CYLINDER])
        model.add_part(sample_paint(type_rng), label_radii, (x, y, z + half_height_m), shape=label_shape)


def _add_perforations(model: ModelBuilder, rng: Random, half_width_m: float) -> None:
    """Add a regular grid of holes, slats or cleats."""
    material = Material(scale_colour(sample_colour(rng, 0.7), rng.uniform(0.3, 1)))
    pitch_x_m = rng.uniform(0.25, 0.9)
    pitch_y_m = rng.uniform(0.25, 1.0)
    radii = (pitch_x_m * rng.uniform(0.15, 0.5), pitch_y_m * rng.uniform(0.1, 0.35), 0.004)
    shape = rng.choice([BOX, BOX, CYLINDER])
    column_count = max(int(2 * half_width_m / pitch_x_m), 1)
    row_count = min(_MAX_PERFORATIONS // column_count, int(2 * _BELT_HALF_LENGTH_M / pitch_y_m))
    for row in range(row_count):
        for column in range(column_count):
            x = (column - (column_count - 1) / 2) * pitch_x_m
            y = (row - row_count / 2) * pitch_y_m
            model.add_part(material, radii, (x, y, BELT_HEIGHT_M + 0.012), shape=shape)
