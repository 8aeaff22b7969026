"""Photometric augmentation: the lighting, camera defects and background errors of real sites."""

import math
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.types import Image
from transom.tools.simulator.sensor import compress_jpeg
from transom.training.data.samples import SAMPLE_SIZE_PX, WHITE_LEVEL

_SIZE = (SAMPLE_SIZE_PX, SAMPLE_SIZE_PX)
_TO_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_LEVELS = np.arange(256) / 255
_UNIT_GAIN_LEVEL = 64
"""Gain maps are uint8 images in which this level is a gain of 1."""
_NOISE_STD_LEVELS = 14
_UNIT_NOISE = np.random.default_rng(0).standard_normal((64 * SAMPLE_SIZE_PX, SAMPLE_SIZE_PX, 3), np.float32)
_NOISE = np.clip(128 + _NOISE_STD_LEVELS * (_UNIT_NOISE + _UNIT_NOISE[..., :1] * 1.5) / 1.8, 0, 255).astype(
    np.uint8
)


class Layers(NamedTuple):
    """The three images of one network input."""

    current: Image
    background: Image
    previous: Image


def sample_background(rng: Random, sample: np.void, other_sample: np.void) -> Image:
    """Return the background of `sample` with the errors of a running median.

    `other_sample` supplies the residual images of people who have left.
    """
    background = sample["background"]
    first_frame = sample["frames"][0]
    draw = rng.random()
    if draw < 0.6:
        return np.asarray(background)
    if draw < 0.67:  # The people were there when the camera started.
        weight = rng.choice([1, rng.uniform(0.4, 1)])
        return np.asarray(cv2.addWeighted(first_frame, weight, background, 1 - weight, 0))
    residual = other_sample["frames"][0]
    difference = cv2.cvtColor(cv2.absdiff(residual, other_sample["background"]), cv2.COLOR_BGR2GRAY)
    _, mask = cv2.threshold(difference, 8, 1, cv2.THRESH_BINARY)
    if draw > 0.86:  # A crowd has covered the floor for a long time.
        side = rng.randrange(3, 15)
        residual = cv2.blur(cv2.addWeighted(residual, 0.6, first_frame, 0.4, 0), (side, side))
        mask = cv2.dilate(mask, np.ones((side, side), np.uint8))
    opacity = mask.astype(np.float32) * rng.choice([1, rng.uniform(0.2, 1)])
    return np.asarray(cv2.blendLinear(residual, background, opacity, 1 - opacity))


def add_reflection(rng: Random, layers: Layers, reflected: Layers) -> Layers:
    """Blend in a faint second scene, as glass does. Its people are not labelled."""
    weight = rng.uniform(0.04, 0.2)
    pairs = zip(layers, reflected, strict=True)
    return Layers(*(cv2.addWeighted(image, 1 - weight, overlay, weight, 0) for image, overlay in pairs))


def distort_layers(rng: Random, layers: Layers, shoulders_px: float) -> Layers:
    """Warp all layers by one small random field, since real outlines are less regular than rendered ones."""
    generator = np.random.default_rng(rng.getrandbits(32))
    node_count = round(SAMPLE_SIZE_PX / shoulders_px * rng.uniform(2, 5))
    nodes = generator.standard_normal((node_count, node_count, 2), np.float32)
    std_px = rng.uniform(0.08, 0.2) * SAMPLE_SIZE_PX / node_count
    pixels = np.mgrid[:SAMPLE_SIZE_PX, :SAMPLE_SIZE_PX][::-1].transpose(1, 2, 0)
    field = (pixels + cv2.resize(nodes * std_px, (SAMPLE_SIZE_PX, SAMPLE_SIZE_PX))).astype(np.float32)
    x, y = cv2.split(field)
    return Layers(*(cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for image in layers))


def augment_layers(rng: Random, layers: Layers) -> Layers:
    """Apply one camera's defects to all layers, and changes of light between them."""
    if rng.random() < 0.2:
        layers = _add_light_patch(rng, layers)
    if rng.random() < 0.2:
        layers = _add_uneven_light(rng, layers)
    if rng.random() < 0.04:
        layers = _add_flicker_bands(rng, layers)
    if rng.random() < 0.16:
        layers = _add_vibration(rng, layers)
    stacked = _degrade_image(rng, _adjust_colours(rng, layers))
    layers = Layers(*stacked.reshape(3, *_SIZE, 3))
    if rng.random() < 0.1:
        _draw_caption(rng, layers)
    if rng.random() < 0.06:
        _draw_specks(rng, layers.current)
        _draw_specks(rng, layers.previous)
    if rng.random() < 0.05:
        layers = _add_insect(rng, layers)
    if rng.random() < 0.02:  # Packet loss repeats one row to the bottom of a frame.
        image = rng.choice([layers.current, layers.previous])
        row = rng.randrange(SAMPLE_SIZE_PX // 2, SAMPLE_SIZE_PX)
        image[row:] = image[row]
    return layers


def _adjust_colours(rng: Random, layers: Layers) -> Image:
    """Return the layers stacked vertically, with random saturation, gain, white balance and tone curve."""
    saturation = 0 if rng.random() < 0.15 else rng.uniform(0.35, 1.25)
    log_gain = rng.choice([rng.gauss(0, 0.2), rng.gauss(0, 0.3), rng.uniform(-1.5, 1.1)])
    matrix = saturation * np.eye(3) + (1 - saturation) * _TO_GREY
    matrix *= 255 / WHITE_LEVEL * math.exp(log_gain) * _sample_tint(rng, 0.07 * saturation)
    drift_std = rng.choice([0.01, 0.03, 0.06, 0.25])
    background_gain = math.exp(rng.gauss(0, drift_std)) * _sample_tint(rng, 0.25 * drift_std * saturation)
    previous_gain = math.exp(rng.gauss(0, drift_std * rng.choice([0.1, 0.1, 0.6])))
    stacked = np.vstack(
        [
            cv2.transform(layers.current, matrix),
            cv2.transform(layers.background, matrix * background_gain),
            cv2.transform(layers.previous, matrix * previous_gain),
        ]
    )
    haze = rng.choice([0, 0, rng.uniform(-0.2, 0.1), rng.uniform(0, 0.3)])
    curve = haze + (1 - haze) * _LEVELS ** math.exp(rng.gauss(-0.03, 0.28))
    return cv2.LUT(stacked, np.clip(255 * curve, 0, 255).astype(np.uint8))


def _degrade_image(rng: Random, image: Image) -> Image:
    if rng.random() < 0.5:  # Soft focus, or the halos of sharpening.
        sharpness = rng.uniform(-1, 0.9)
        image = cv2.addWeighted(image, 1 + sharpness, cv2.GaussianBlur(image, (3, 3), 0), -sharpness, 0)
    elif rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.8, 1.3))
    if rng.random() < 0.15:  # Local tone mapping.
        strength = rng.uniform(0.2, 0.8)
        image = cv2.addWeighted(image, 1 + strength, cv2.blur(image, (9, 9)), -strength, 0)
    first_row = rng.randrange(len(_NOISE) - len(image))
    noise_gain = 0.4 * 16 ** rng.random() ** 1.6 / _NOISE_STD_LEVELS
    image = cv2.addWeighted(
        image, 1, _NOISE[first_row : first_row + len(image)], noise_gain, -128 * noise_gain
    )
    if rng.random() < 0.2:
        image = compress_jpeg(np.asarray(image, np.uint8), rng.randint(35, 92))
    return image


def _sample_tint(rng: Random, std: float) -> Image:
    return np.array([[1 + rng.gauss(0, std)] for _ in range(3)])


def _apply_gain(image: Image, gain_map: Image) -> Image:
    return cv2.multiply(image, gain_map, scale=1 / _UNIT_GAIN_LEVEL)


def _add_light_patch(rng: Random, layers: Layers) -> Layers:
    """Add sun or shade that is static, has appeared since the background was learned, or moves."""
    centre = np.array([rng.randrange(SAMPLE_SIZE_PX), rng.randrange(SAMPLE_SIZE_PX)])
    radius_px = rng.uniform(6, 60)
    outline = centre + [(rng.gauss(0, radius_px), rng.gauss(0, radius_px)) for _ in range(rng.randint(3, 6))]
    level = round(_UNIT_GAIN_LEVEL * math.exp(rng.uniform(-0.9, 0.9)))
    blur_px = rng.choice([2, 3, 7, 21])
    displacement = np.array([rng.gauss(0, 2), rng.gauss(0, 2)]) * rng.choice([0, 0, 1])
    background_shift = rng.choice([0, 10 * displacement, 1000])
    images = []
    for image, shift in zip(layers, (0, background_shift, displacement), strict=True):
        gain_map = np.full_like(image, _UNIT_GAIN_LEVEL)
        cv2.fillPoly(gain_map, [(outline + shift).astype(np.int32)], (level,) * 3)
        images.append(_apply_gain(image, cv2.blur(gain_map, (blur_px, blur_px))))
    return Layers(*images)


def _add_uneven_light(rng: Random, layers: Layers) -> Layers:
    """Add a smooth gain map, as of a dark doorway beside a bright street."""
    side = rng.randint(2, 5)
    gains = np.exp([rng.gauss(-0.1, 0.8) for _ in range(side**2)]).reshape(side, side)
    gain_map = _expand_gains(gains)
    return Layers(*(_apply_gain(image, gain_map) for image in layers))


def _add_flicker_bands(rng: Random, layers: Layers) -> Layers:
    phases = np.linspace(0, rng.uniform(2, 20), SAMPLE_SIZE_PX)[:, None]
    depth = rng.uniform(0.03, 0.25)
    gain_maps = [_expand_gains(1 + depth * np.sin(phases + rng.uniform(0, math.tau))) for _ in layers]
    return Layers(*map(_apply_gain, layers, gain_maps))


def _expand_gains(gains: Image) -> Image:
    levels = np.minimum(_UNIT_GAIN_LEVEL * gains, 255).astype(np.uint8)
    return np.asarray(cv2.cvtColor(cv2.resize(levels, _SIZE), cv2.COLOR_GRAY2BGR))


def _add_vibration(rng: Random, layers: Layers) -> Layers:
    std_px = rng.choice([0.4, 0.4, rng.uniform(0.5, 2.2)])
    centre = (SAMPLE_SIZE_PX - 1) / 2
    background, previous = (
        cv2.getRectSubPix(image, _SIZE, (rng.gauss(centre, std_px), rng.gauss(centre, std_px)))
        for image in (layers.background, layers.previous)
    )
    return Layers(layers.current, background, previous)


def _add_insect(rng: Random, layers: Layers) -> Layers:
    """Add a defocused, translucent spot that moves in front of the lens."""
    centre = np.array([rng.randrange(SAMPLE_SIZE_PX), rng.randrange(SAMPLE_SIZE_PX)])
    radii = (rng.randint(2, 12), rng.randint(2, 8))
    peak_opacity = rng.uniform(0.4, 0.95)
    blur_px = rng.uniform(1.2, 3.5)
    spot = np.full_like(layers.current, rng.choice([15, rng.randint(180, 255), 255]))
    images = []
    for image in (layers.current, layers.previous):
        opacity = np.zeros(_SIZE, np.float32)
        cv2.ellipse(opacity, centre.tolist(), radii, rng.uniform(0, 180), 0, 360, (peak_opacity,), cv2.FILLED)
        blurred = np.asarray(cv2.GaussianBlur(opacity, (0, 0), blur_px), np.float32)
        images.append(cv2.blendLinear(spot, image, blurred, 1 - blurred))
        centre = centre + [round(rng.gauss(0, 9)) for _ in range(2)]
    return Layers(images[0], layers.background, images[1])


def _draw_specks(rng: Random, image: Image) -> None:
    """Draw rain, snow, birds or litter."""
    level = rng.choice([20, 140, 240])
    for _ in range(rng.choice([1, 2, 12])):
        centre = (rng.randrange(SAMPLE_SIZE_PX), rng.randrange(SAMPLE_SIZE_PX))
        radii = (rng.randint(1, 6), rng.randint(0, 2))
        cv2.ellipse(image, centre, radii, rng.uniform(0, 180), 0, 360, (level,) * 3, cv2.FILLED, cv2.LINE_AA)


def _draw_caption(rng: Random, layers: Layers) -> None:
    text = str(rng.getrandbits(40))
    font_scale = rng.uniform(0.2, 0.5)
    corner = (rng.randint(-20, 50), rng.randrange(SAMPLE_SIZE_PX))
    colour = rng.choice([(255, 255, 255), (0, 0, 0), (30, 30, 230), (40, 230, 230)])
    for image in layers:
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, font_scale, colour, 1, cv2.LINE_AA)
