"""Variations of a finished figure: irregular shapes and textures, ribbed umbrellas and carried children."""

import math
from dataclasses import replace
from random import Random

import numpy as np

from transom.tools.simulator.person_appearance import Figure
from transom.tools.simulator.primitives import (
    BLOTCHES,
    CHEST,
    COLOUR,
    HEAD,
    JOINT_A,
    MOTTLED,
    NECK,
    OFFSET_A,
    OFFSET_B,
    PATTERN,
    PATTERN_PERIOD,
    PLAIN,
    RADII,
    SECOND_COLOUR,
    STEEL,
    STRANDS,
    Material,
    ModelBuilder,
    convert_hsv,
    sample_cloth,
    sample_colour,
    scale_colour,
)

_MAX_WRINKLED_RADIUS_M = 0.3


def roughen_figure(rng: Random, figure: Figure) -> Figure:
    """Return `figure` with mottled surfaces and irregular outlines, as cloth, hair and fur have.

    People and objects both get this, so that texture alone does not tell them apart.
    """
    generator = np.random.default_rng(rng.getrandbits(32))
    parts = figure.parts.copy()
    is_plain = np.isin(parts[:, PATTERN], (PLAIN, BLOTCHES))
    is_head = parts[:, JOINT_A] == HEAD
    parts[is_plain, PATTERN] = np.where(is_head[is_plain], STRANDS, MOTTLED)
    parts[is_plain, PATTERN_PERIOD] = rng.uniform(0.04, 0.2)
    shaded = parts[is_plain, COLOUR : COLOUR + 3] * rng.uniform(0.45, 1.35) + rng.uniform(0, 0.2) ** 2 * 4
    parts[is_plain, SECOND_COLOUR : SECOND_COLOUR + 3] = shaded

    is_wrinkled = ~is_head & (parts[:, RADII : RADII + 3].max(axis=1) < _MAX_WRINKLED_RADIUS_M)
    is_wrinkled &= generator.random(len(parts)) < min(rng.uniform(0, 0.8), 20 / len(parts))
    wrinkles = parts[is_wrinkled]
    radii = wrinkles[:, RADII : RADII + 3]
    for column in (OFFSET_A, OFFSET_B):
        wrinkles[:, column : column + 3] += generator.normal(0, 0.3, radii.shape) * radii.min(axis=1)[:, None]
    radii *= generator.uniform(0.65, 1.05, radii.shape)
    return replace(figure, parts=np.concatenate([parts, wrinkles]))


def add_ribbed_umbrella(rng: Random, figure: Figure, offset_m: float = 0.0) -> Figure:
    """Return `figure` under an umbrella of separate panels, held `offset_m` to its right."""
    model = ModelBuilder()
    colour = rng.choice([sample_colour(rng, 0.5), convert_hsv(rng.random(), rng.uniform(0.2, 0.8), 0.95)])
    canopy = sample_cloth(rng, pattern_probability=0.2)._replace(colour=colour, roughness=rng.uniform(0, 0.3))
    other_canopy = rng.choice([canopy, canopy, canopy, canopy._replace(colour=sample_colour(rng))])
    rib = canopy._replace(colour=scale_colour(colour, rng.uniform(0.6, 1.3)))
    radius_m = rng.uniform(0.4, 0.62)
    tip = (offset_m + rng.gauss(0, 0.06), rng.gauss(0.03, 0.1), rng.uniform(1.98, 2.1))
    panel_count = rng.choice([6, 8, 8, 8, 10])
    model.add_ellipsoid(canopy, (0.92 * radius_m, 0.92 * radius_m, 0.17), (tip[0], tip[1], tip[2] - 0.19))
    model.add_ellipsoid(rng.choice([STEEL, rib]), (0.025, 0.025, 0.04), tip)
    first_angle = rng.uniform(0, math.tau)
    for index in range(panel_count):
        angle = first_angle + index * math.tau / panel_count
        reach_x = radius_m * math.cos(angle)
        reach_y = radius_m * math.sin(angle)
        inner = (tip[0] + 0.35 * reach_x, tip[1] + 0.35 * reach_y, tip[2] - 0.05)
        outer = (tip[0] + 0.75 * reach_x, tip[1] + 0.75 * reach_y, tip[2] - 0.13)
        rim = (tip[0] + reach_x, tip[1] + reach_y, tip[2] - 0.2)
        panel = other_canopy if index % 2 else canopy
        panel = panel._replace(colour=scale_colour(panel.colour, rng.uniform(0.92, 1.08)))
        model.add_part(panel, (1.8 * radius_m / panel_count, 0.025, 0.24 * radius_m), inner, outer)
        model.add_rod(rib, 0.012, outer, rim)
    return _append_parts(figure, model)


def add_carried_child(rng: Random, figure: Figure) -> Figure:
    """Return `figure` with an infant on its arm or shoulders. The infant is not counted."""
    model = ModelBuilder()
    clothes = sample_cloth(rng, 0.15)
    on_shoulders = rng.random() < 0.25
    x, y, z = (0, -0.12, 0.12) if on_shoulders else (rng.uniform(-0.2, 0.2), 0.2, -0.15)
    joint = NECK if on_shoulders else CHEST
    model.add_part(clothes, (0.11, 0.085, 0.08), (x, y, z), (x, y, z + 0.16), (joint, joint))
    hair = Material(convert_hsv(0.07, rng.uniform(0.2, 0.6), rng.uniform(0.1, 0.8)))
    model.add_ellipsoid(hair, (0.068, 0.075, 0.08), (x, y, z + 0.32), joint)
    return _append_parts(figure, model)


def _append_parts(figure: Figure, model: ModelBuilder) -> Figure:
    return replace(figure, parts=np.concatenate([figure.parts, model.to_array()]))
