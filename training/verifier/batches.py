"""Cuts and augments the second stage's training crops."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.neural.crops import (
    BESIDE_PERSON,
    CROP_SIZE_PX,
    CROP_SIZE_SHOULDERS,
    OTHER_OBJECT,
    PERSON,
    encode_crop,
)
from transom.algorithms.types import Image, Point
from transom.tools.simulator.sensor import compress_jpeg
from transom.training.data.augmentation import Layers, augment_layers, distort_layers
from transom.training.data.batches import Batch
from transom.training.data.samples import CHEST, VISIBLE_AREA, WIDTH
from transom.training.verifier.stills import STILL_SIZE_PX, Still, generate_stills

CLASS_FREQUENCIES = {OTHER_OBJECT: 0.4, BESIDE_PERSON: 0.2, PERSON: 0.4}
_CROPS_PER_STILL = 16
_MIN_STILL_COUNT = 32
"""Enough that every class occurs."""
_MIN_VISIBLE_AREA = 0.15
_MIN_BESIDE_SHOULDERS = 0.65
_MIN_OBJECT_SHOULDERS = 1.3
"""From the nearest chest. An object that is nearer counts as `BESIDE_PERSON`."""
_EDGE_CROP_PROBABILITY = 0.25
_CALIBRATION_BATCH_SIZE = 128


def generate_batches(rng: Random, batch_size: int, pool_size: int) -> Iterator[Batch]:
    """Yield batches without end, from a pool of `pool_size` stills in which new ones replace the oldest."""
    stills = generate_stills(rng)
    initial_count = max(2 * batch_size, _MIN_STILL_COUNT)
    pool = deque(islice(stills, initial_count), maxlen=max(pool_size, initial_count))
    while True:
        classes = rng.choices(list(CLASS_FREQUENCIES), list(CLASS_FREQUENCIES.values()), k=batch_size)
        inputs = np.stack([encode_crop(_create_crop(rng, pool, class_index)) for class_index in classes])
        yield Batch(inputs, np.eye(len(CLASS_FREQUENCIES), dtype=np.float32)[classes])
        pool.extend(islice(stills, math.ceil(batch_size / _CROPS_PER_STILL)))


def create_calibration_inputs() -> NDArray[np.int8]:
    """Return a fixed batch of inputs, on which activation statistics are measured."""
    return next(generate_batches(Random("calibration"), _CALIBRATION_BATCH_SIZE, 0)).inputs


def _create_crop(rng: Random, pool: Sequence[Still], class_index: int) -> Image:
    while True:
        still = rng.choice(pool)
        centre = _sample_centre(rng, still, class_index)
        if centre is not None:
            break
    crop = _warp_crop(rng, still, centre)
    layers = Layers(crop, crop, crop)
    if rng.random() < 0.4:
        layers = distort_layers(rng, layers, CROP_SIZE_PX / CROP_SIZE_SHOULDERS)
    return _reduce_detail(rng, augment_layers(rng, layers).current)


def _sample_centre(rng: Random, still: Still, class_index: int) -> Point | None:
    """Return a point of the class, or None if this attempt found none."""
    labels = still.labels
    if class_index == PERSON:
        points = labels[labels[:, VISIBLE_AREA] > _MIN_VISIBLE_AREA, CHEST]
    elif class_index == BESIDE_PERSON:
        points = np.vstack([still.person_points, still.object_points])
    else:
        points = still.object_points
    if not len(points):
        return None
    x, y = (rng.gauss(value, 0.15 * still.shoulders_px) for value in rng.choice(points).tolist())
    margin_shoulders = min(x, y, STILL_SIZE_PX - x, STILL_SIZE_PX - y) / still.shoulders_px
    if margin_shoulders < 0 or (margin_shoulders < 0.9 and rng.random() > _EDGE_CROP_PROBABILITY):
        return None
    distances_shoulders = np.linalg.norm(labels[:, CHEST] - (x, y), axis=1) / labels[:, WIDTH]
    nearest_shoulders = distances_shoulders.min(initial=math.inf)
    if class_index == BESIDE_PERSON and not _MIN_BESIDE_SHOULDERS < nearest_shoulders < _MIN_OBJECT_SHOULDERS:
        return None
    if class_index == OTHER_OBJECT and nearest_shoulders < _MIN_OBJECT_SHOULDERS:
        return None
    return x, y


def _warp_crop(rng: Random, still: Still, centre: Point) -> Image:
    """Return the crop around `centre`, with a random error of scale, rotation and mirroring."""
    side_px = CROP_SIZE_SHOULDERS * still.shoulders_px * math.exp(rng.gauss(0, 0.18))
    angle_degrees = rng.gauss(0, 8) + rng.choices([0, 90, 180, 270], [5, 1, 1, 1])[0]
    matrix = np.asarray(cv2.getRotationMatrix2D(centre, angle_degrees, CROP_SIZE_PX / side_px), np.float64)
    matrix[:, 2] -= centre
    matrix[0] *= rng.choice([1, -1]) * math.exp(rng.gauss(0, 0.06))
    matrix[:, 2] += CROP_SIZE_PX / 2
    return cv2.warpAffine(still.image, matrix, (CROP_SIZE_PX, CROP_SIZE_PX), borderMode=cv2.BORDER_REPLICATE)


def _reduce_detail(rng: Random, crop: Image) -> Image:
    """Imitate a camera at night, and one with few pixels to a shoulder width and strong compression."""
    is_night = rng.random() < 0.15
    if is_night:
        crop = cv2.convertScaleAbs(crop, alpha=rng.uniform(0.15, 0.5), beta=rng.uniform(0, 20))
    if not is_night and rng.random() < 0.55:
        return crop
    side_px = round(CROP_SIZE_PX * rng.uniform(0.2, 0.8))
    small = np.asarray(cv2.resize(crop, (side_px, side_px), interpolation=cv2.INTER_AREA), np.uint8)
    if rng.random() < 0.5:
        small = compress_jpeg(small, rng.randint(30, 90))
    return cv2.resize(small, (CROP_SIZE_PX, CROP_SIZE_PX))
