import cv2
import numpy as np
import pytest

from transom.algorithms.detection.neural.preprocessing import encode_input, encode_scale


def encode_plainly(layers, shoulders_px):
    """The documented encoding, in floating point and without lookup tables or shared buffers."""
    current, background, previous = layers.astype(float)

    def compress(values):
        return 38 * np.sign(values) * np.log1p(np.abs(values) / 5)

    def encode_distance(first, second):
        return np.minimum(compress(np.minimum(np.round(0.4 * np.abs(first - second).sum(axis=2)), 255)), 127)

    def encode_difference(first, second):
        first_grey, second_grey = (
            cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_BGR2GRAY) for image in (first, second)
        )
        return compress(np.clip(first_grey.astype(float) - second_grey, -128, 127))

    return np.dstack(
        [
            127 * (np.sqrt(current / 128) - 1),
            encode_distance(current, background),
            encode_distance(background, previous),
            encode_difference(current, background),
            encode_difference(current, previous),
            np.full(current.shape[:2], 4 * shoulders_px),
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_encode_input_matches_plain_version(seed):
    layers = np.random.default_rng(seed).integers(0, 256, (3, 20, 28, 3), np.uint8)
    expected = encode_plainly(layers, 12)
    errors = np.abs(encode_input(layers, np.full((20, 28), encode_scale(12))) - np.round(expected))
    # OpenCV sums the colour channels in fixed point, which changes a distance by at most one level.
    assert np.all(errors.max(axis=(0, 1)) <= [0, 0, 0, 1, 1, 0, 0, 0])


def test_padding_encodes_as_zero():
    assert not encode_input(np.full((3, 4, 4, 3), 128, np.uint8), np.zeros((4, 4), np.int8)).any()
