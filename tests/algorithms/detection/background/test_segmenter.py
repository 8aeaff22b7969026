"""The steps that all background models share, on scenes that are busy from the first frame."""

from functools import partial

import numpy as np
import pytest

from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.algorithms.detection.background.gaussian_mixture import GaussianMixture, GaussianMixtureOptions
from transom.algorithms.detection.background.kernel_density import KernelDensity, KernelDensityOptions
from transom.algorithms.detection.background.segmenter import Segmenter
from transom.algorithms.detection.background.single_gaussian import SingleGaussian, SingleGaussianOptions
from transom.algorithms.detection.background.wave_back import WaveBack, WaveBackOptions

pytestmark = pytest.mark.slow

FPS = 15
WIDTH = 96
HEIGHT = 48
FRAME_COUNT = 120
EVALUATED_FRAME_COUNT = 30
FLOOR = create_texture(1, (WIDTH, HEIGHT), levels=(100, 130))
VEHICLE_ROWS = slice(12, 36)
VEHICLE_LENGTH = 24


def generate_traffic(seed, pixels_per_frame):
    """Yield images and masks of vehicles in random colours, which cover about 40% of their lane."""
    rng = np.random.default_rng(seed)
    lane = np.full((WIDTH + pixels_per_frame * FRAME_COUNT, 3), np.nan)
    left = 10
    while left < len(lane):
        lane[left : left + VEHICLE_LENGTH] = rng.permutation(
            [rng.uniform(0, 255), rng.uniform(0, 60), rng.uniform(190, 255)]
        )
        left += VEHICLE_LENGTH + rng.integers(20, 50)
    for index in range(FRAME_COUNT):
        colours = lane[pixels_per_frame * index :][:WIDTH]
        is_vehicle = np.zeros((HEIGHT, WIDTH), bool)
        is_vehicle[VEHICLE_ROWS] = np.isfinite(colours[:, 0])
        yield np.where(is_vehicle[..., None], colours, FLOOR), is_vehicle


def segment_images(model_class, options, images):
    """Return the last `EVALUATED_FRAME_COUNT` masks."""
    images = [add_sensor_noise(image, index) for index, image in enumerate(images)]
    segmenter = Segmenter(partial(model_class, options), options, 0.0, images[0])
    masks = []
    for index, image in enumerate(images):
        segmenter.set_frame(index / FPS, image)
        masks.append(segmenter.compute_mask(slice(0, None)) > 0)
        list(segmenter.update_background())
    return np.array(masks[-EVALUATED_FRAME_COUNT:])


@pytest.mark.parametrize("pixels_per_frame", [3, 9])
@pytest.mark.parametrize(
    ("model_class", "options"),
    [
        (SingleGaussian, SingleGaussianOptions()),
        (GaussianMixture, GaussianMixtureOptions()),
        (KernelDensity, KernelDensityOptions()),
    ],
)
def test_model_recovers_from_dense_traffic_in_first_frame(model_class, options, pixels_per_frame):
    images, true_masks = zip(*generate_traffic(pixels_per_frame, pixels_per_frame), strict=True)
    masks = segment_images(model_class, options, images)
    expected = np.array(true_masks[-EVALUATED_FRAME_COUNT:])
    assert 2 * (masks & expected).sum() / (masks.sum() + expected.sum()) > 0.85


def test_wave_back_ignores_lamp_that_single_gaussian_flags():
    lamp = np.zeros_like(FLOOR)
    lamp[16:32, 40:56] = 120
    images = [FLOOR + lamp * (index % 16 == 8) for index in range(FRAME_COUNT)]
    assert segment_images(SingleGaussian, SingleGaussianOptions(), images).any()
    assert not segment_images(WaveBack, WaveBackOptions(), images).any()
