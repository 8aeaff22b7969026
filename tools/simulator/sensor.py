"""The defects of a real image sensor."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.tools.simulator.camera import Floats

Image = NDArray[np.uint8]


@dataclass(frozen=True)
class Sensor:
    """Converts rendered light to a camera image.

    Attributes:
        exposure_hunting: Relative amplitude of the oscillation of exposure and white balance.
        flicker: Relative amplitude of the bands that mains lighting causes under a rolling shutter.
        noise: Standard deviation, in grey levels.
    """

    gain: float = 1.0
    exposure_hunting: float = 0.0
    flicker: float = 0.0
    shake_px: float = 0.0
    blur_px: float = 0.5
    noise: float = 1.5
    grey: bool = False
    jpeg_quality: int | None = None

    def capture(self, light: Floats, t: float) -> Image:
        """Return the BGR image of `light`. The same `t` always gives the same image."""
        generator = np.random.default_rng(abs(round(t * 1000)))
        height, width = light.shape[:2]
        oscillation = [math.sin(1.9 * t) + 0.4 * math.sin(rate * t) for rate in (0.7, 0.0, -1.1)]
        light = np.asarray(
            cv2.transform(
                light, np.diag(255 * self.gain * (1 + self.exposure_hunting * np.array(oscillation)))
            )
        )
        if self.flicker:
            bands = 1 + self.flicker * np.sin(
                np.linspace(0, 14, height, dtype=np.float32) + 31 * t % math.tau
            )
            light *= bands[:, None, None]
        if self.shake_px:
            shift = np.hstack([np.eye(2), generator.normal(0, self.shake_px, (2, 1))])
            light = np.asarray(cv2.warpAffine(light, shift, (width, height), borderMode=cv2.BORDER_REPLICATE))
        if self.blur_px:
            light = np.asarray(cv2.GaussianBlur(light, (0, 0), self.blur_px))
        unit_noise = sample_noise(generator, light.shape)
        image = cv2.addWeighted(light, 1, unit_noise, self.noise, 0, dtype=cv2.CV_8U)
        if self.grey:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        result = np.asarray(image, np.uint8)
        return compress_jpeg(result, self.jpeg_quality) if self.jpeg_quality else result


def compress_jpeg(image: Image, quality: int) -> Image:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR), np.uint8)


def sample_noise(generator: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Return unit Gaussian noise, sliced from a cached buffer because generating it is slow."""
    count = math.prod(shape)
    start = int(generator.integers(count))
    return _get_noise_buffer(2 * count)[start : start + count].reshape(shape)


@cache
def _get_noise_buffer(length: int) -> Floats:
    return np.random.default_rng(0).standard_normal(length, np.float32)
