"""Floor textures, which repeat across the world."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np

from transom.tools.simulator.camera import Floats
from transom.tools.simulator.primitives import Vector, convert_hsv, sample_colour, scale_colour

TEXTURE_SIZE_PX = 384


@dataclass(frozen=True)
class Floor:
    """A square texture whose centre is at the origin. `rotation` is in radians."""

    texture: Floats
    texture_size_m: float = 8.0
    rotation: float = 0.0
    reflectance: float = 0.0

    def sample_colours(self, points: Floats) -> Floats:
        """Return the colour at each floor position in `points`, (height, width, 2)."""
        to_texture = cv2.getRotationMatrix2D(
            (0, 0), np.degrees(self.rotation), TEXTURE_SIZE_PX / self.texture_size_m
        )
        to_texture[:, 2] = TEXTURE_SIZE_PX / 2
        texture_points = np.clip(cv2.transform(points, to_texture), -8 * TEXTURE_SIZE_PX, 8 * TEXTURE_SIZE_PX)
        x, y = cv2.split(texture_points)
        return np.asarray(cv2.remap(self.texture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def create_smooth_noise(generator: np.random.Generator, cells: int, size: tuple[int, int]) -> Floats:
    """Return smooth noise with a standard deviation near 1 and about `cells` extrema along a side."""
    coarse = generator.standard_normal((cells, cells), np.float32)
    return np.asarray(cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC), np.float32)


def create_tile_texture(
    rng: Random, colour: Vector, tile: tuple[int, int], tone_std: float, grout: float, chequer: float = 0
) -> Floats:
    """Return a texture of tiles, slabs or planks, each `tile` pixels in size."""
    generator = np.random.default_rng(rng.getrandbits(32))
    rows = np.arange(TEXTURE_SIZE_PX)[:, None]
    columns = np.arange(TEXTURE_SIZE_PX)[None, :]
    columns = columns + rng.choice([0, tile[0] // 2]) * (rows // tile[1] % 2)
    tones = 1 + tone_std * generator.standard_normal((TEXTURE_SIZE_PX, TEXTURE_SIZE_PX), np.float32)
    if chequer:
        tones[::2, ::2] = tones[1::2, 1::2] = chequer
    tone = tones[rows // tile[1], columns // tile[0]]
    tone[(rows % tile[1] == 0) | (columns % tile[0] == 0)] *= grout
    for cells in (5, 24, 150):
        tone *= 1 + rng.uniform(0, 0.3) ** 2 * create_smooth_noise(
            generator, cells, (TEXTURE_SIZE_PX, TEXTURE_SIZE_PX)
        )
    return np.asarray(cv2.merge([tone * channel for channel in colour]), np.float32)


def create_random_floor(rng: Random) -> Floor:
    colour = rng.choice(
        [
            sample_colour(rng, 0.3),
            convert_hsv(rng.uniform(0.02, 0.13), rng.uniform(0.05, 0.6), rng.uniform(0.12, 0.85)),
            convert_hsv(rng.random(), rng.uniform(0, 0.12), rng.uniform(0.15, 0.95)),
        ]
    )
    side = rng.randint(6, 44)
    tile = rng.choice(
        [
            (side, side),
            (side, side),
            (2 * side, side),
            (60, rng.randint(4, 9)),
            (TEXTURE_SIZE_PX, TEXTURE_SIZE_PX),
        ]
    )
    chequer = rng.uniform(0.2, 0.8) if rng.random() < 0.08 else 0
    texture = create_tile_texture(rng, colour, tile, rng.uniform(0, 0.4) ** 2, rng.uniform(0.5, 1.2), chequer)
    for _ in range(rng.choice([0, 0, 3, 8, 25, 80, 250])):
        _draw_marking(
            texture, rng, rng.choice([sample_colour(rng), scale_colour(colour, rng.uniform(0.4, 1.6))])
        )
    reflectance = rng.choice([0, 0, rng.uniform(0.05, 0.4)])
    return Floor(texture, rng.uniform(5, 11), rng.choice([0, rng.uniform(0, 6.3)]), reflectance)


def _draw_marking(texture: Floats, rng: Random, colour: Vector) -> None:
    """Draw a mat, a painted line or a stain."""
    x = rng.randrange(TEXTURE_SIZE_PX)
    y = rng.randrange(TEXTURE_SIZE_PX)
    width, height = (round(2 * 40 ** rng.random()) for _ in range(2))
    marking_type = rng.randrange(5)
    if marking_type < 2:
        cv2.rectangle(texture, (x, y), (x + width, y + height), colour, rng.choice([-1, -1, 2]))
    elif marking_type == 2:
        cv2.line(
            texture,
            (x, y),
            (rng.choice([x, rng.randrange(TEXTURE_SIZE_PX)]), rng.randrange(TEXTURE_SIZE_PX)),
            colour,
            2,
        )
    elif marking_type == 3:
        cv2.ellipse(texture, (x, y), (width // 2, height // 2), rng.uniform(0, 180), 0, 360, colour, -1)
    else:
        outline = [(x + rng.randint(-width, width), y + rng.randint(-height, height)) for _ in range(6)]
        cv2.fillPoly(texture, [np.array(outline, np.int32)], colour)
