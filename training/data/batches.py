"""Builds augmented training batches from rendered samples."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.preprocessing import (
    INPUT_CHANNEL_COUNT,
    STRIDE,
    encode_input,
    encode_scale,
)
from transom.algorithms.types import Image
from transom.tools.simulator.camera import Floats
from transom.training.data.augmentation import (
    Layers,
    add_reflection,
    augment_layers,
    distort_layers,
    sample_background,
)
from transom.training.data.samples import (
    CELL_COUNT,
    CHEST,
    NECK,
    SAMPLE_DTYPE,
    SAMPLE_SIZE_PX,
    VISIBLE_AREA,
    WIDTH,
    render_samples,
)
from transom.training.data.targets import TARGET_CHANNEL_COUNT, draw_targets

_EXAMPLES_PER_SAMPLE = 16
"""How often a rendered sample is used, on average. Rendering costs about as much as that many uses."""
_FRAME_PAIRS = {(0, 1): 8, (1, 2): 15, (0, 2): 6, (0, 0): 1}
"""Weights of the (previous, current) frame indices. Some cameras repeat frames."""
_CALIBRATION_BATCH_SIZE = 64
_MIN_CHANGE_LEVELS = 4
_LOG_SCALE_STD = 0.2
"""Installers misjudge the shoulder width, and it varies across the image."""
_ZOOM_PROBABILITY = 0.16
"""People close to a low camera are far larger than the configured scale."""


class Batch(NamedTuple):
    inputs: NDArray[np.int8]
    """(count, height, width, channels)."""
    targets: Floats
    """For the first stage, (count, TARGET_CHANNEL_COUNT, rows, columns). For the second, one-hot classes."""


def generate_batches(rng: Random, batch_size: int, pool_size: int) -> Iterator[Batch]:
    """Yield batches without end, from a pool of `pool_size` samples in which new ones replace the oldest."""
    capacity = max(pool_size, batch_size)
    pool = np.zeros(capacity, SAMPLE_DTYPE)
    rendered_count = 0
    new_count = math.ceil(batch_size / 2)
    while True:
        pool[np.arange(rendered_count, rendered_count + new_count) % capacity] = render_samples(
            rng, new_count
        )
        rendered_count += new_count
        new_count = math.ceil(batch_size / _EXAMPLES_PER_SAMPLE)
        yield create_batch(rng, pool[:rendered_count], batch_size)


def create_calibration_inputs() -> NDArray[np.int8]:
    """Return a fixed batch of inputs, on which activation statistics are measured."""
    rng = Random("calibration")
    return create_batch(rng, render_samples(rng, _CALIBRATION_BATCH_SIZE), _CALIBRATION_BATCH_SIZE).inputs


def create_batch(rng: Random, pool: NDArray[np.void], batch_size: int) -> Batch:
    """Return `batch_size` augmented examples, drawn from `pool` with replacement."""
    inputs = np.zeros((batch_size, SAMPLE_SIZE_PX, SAMPLE_SIZE_PX, INPUT_CHANNEL_COUNT), np.int8)
    targets = np.zeros((batch_size, TARGET_CHANNEL_COUNT, CELL_COUNT, CELL_COUNT), np.float32)
    for index in range(batch_size):
        sample = pool[rng.randrange(len(pool))]
        other_sample = pool[rng.randrange(len(pool))]
        _create_example(rng, sample, other_sample, inputs[index], targets[index])
    return Batch(inputs, targets)


def _create_example(
    rng: Random, sample: np.void, other_sample: np.void, input_tensor: NDArray[np.int8], targets: Floats
) -> None:
    previous, current = rng.choices(list(_FRAME_PAIRS), list(_FRAME_PAIRS.values()))[0]
    labels = sample["labels"][:, : sample["person_count"]].copy()
    background = sample_background(rng, sample, other_sample)
    images = [
        sample["frames"][current],
        background,
        sample["frames"][previous],
        sample["segmentation"][current],
    ]
    images = _flip_images(rng, images, labels)
    if rng.random() < _ZOOM_PROBABILITY:
        images = _zoom_images(rng.uniform(1.15, 1.7), images, labels)
    layers = Layers(*images[:3])
    segmentation = np.ascontiguousarray(images[3])
    _ignore_static_people(labels[current], layers)
    if rng.random() < 0.3:
        layers = distort_layers(rng, layers, float(sample["shoulders_px"]))
    if rng.random() < 0.08:
        other_frames = other_sample["frames"]
        reflected = Layers(other_frames[current], other_sample["background"], other_frames[previous])
        layers = add_reflection(rng, layers, reflected)

    configured_shoulders_px = float(sample["shoulders_px"]) * math.exp(rng.gauss(0, _LOG_SCALE_STD))
    scale = np.full((SAMPLE_SIZE_PX, SAMPLE_SIZE_PX), encode_scale(configured_shoulders_px))
    encoded = encode_input(np.stack(augment_layers(rng, layers)), scale)
    left, right = _sample_span(rng, configured_shoulders_px)
    top, bottom = _sample_span(rng, configured_shoulders_px)
    input_tensor[top:bottom, left:right] = encoded[top:bottom, left:right]
    draw_targets(labels[current], labels[previous], segmentation, (left, top, right, bottom), targets)


def _ignore_static_people(labels: Floats, layers: Layers) -> None:
    """Mark people who are still and part of the background as occluded, or clutter would be detected."""
    change = cv2.max(
        cv2.absdiff(layers.current, layers.previous), cv2.absdiff(layers.current, layers.background)
    )
    local_change = cv2.blur(cv2.cvtColor(change, cv2.COLOR_BGR2GRAY), (7, 7))
    columns, rows = np.clip(labels[:, NECK], 0, SAMPLE_SIZE_PX - 1).astype(int).T
    labels[local_change[rows, columns] < _MIN_CHANGE_LEVELS, VISIBLE_AREA] *= 0.01


def _flip_images(rng: Random, images: list[Image], labels: Floats) -> list[Image]:
    """Mirror and, less often, transpose `images`, and update `labels` in place."""
    if rng.random() < 0.3:
        images = [cv2.transpose(image) for image in images]
        for point in (NECK, CHEST):
            labels[..., point] = labels[..., point][..., ::-1]
    for axis, probability in enumerate((0.5, 0.3)):
        if rng.random() < probability:
            images = [cv2.flip(image, 1 - axis) for image in images]
            for point in (NECK, CHEST):
                labels[..., point.start + axis] = SAMPLE_SIZE_PX - labels[..., point.start + axis]
    return images


def _zoom_images(factor: float, images: list[Image], labels: Floats) -> list[Image]:
    """Zoom about the centre, and update `labels` in place. The last image is the segmentation."""
    centre = SAMPLE_SIZE_PX / 2
    for point in (NECK, CHEST):
        labels[..., point] = (labels[..., point] - centre) * factor + centre
    labels[..., WIDTH] *= factor
    zoomed = []
    for image in images:
        matrix = cv2.getRotationMatrix2D(((len(image) - 1) / 2,) * 2, 0, factor)
        interpolation = cv2.INTER_NEAREST if image is images[-1] else cv2.INTER_LINEAR
        zoomed.append(cv2.warpAffine(image, matrix, image.shape[:2], flags=interpolation))
    return zoomed


def _sample_span(rng: Random, shoulders_px: float) -> tuple[int, int]:
    """Return the first and last pixel to keep along one axis. Mosaic patches also end in padding."""
    if rng.random() > (0.35 if shoulders_px > 15 else 0.2):
        return 0, SAMPLE_SIZE_PX
    return STRIDE * rng.randrange(8), SAMPLE_SIZE_PX - STRIDE * rng.randrange(8)
