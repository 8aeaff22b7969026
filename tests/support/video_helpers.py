"""Short rendered clips and synthetic images, and helpers that run the pipeline over them."""

from functools import cache

import cv2
import numpy as np

from tests.support.commands import build_settings
from transom.appliance.pipeline.factory import create_pipeline
from transom.common.protocol.events import LineCounts, ZoneCounts
from transom.hal.camera.base import Capture
from transom.tools.simulator import scripted

FPS = 15
SIZE = (160, 120)
SHOULDER_WIDTH = 0.12
UPWARD_ROUTE = ((1, 0.4, 1.3), (4, 0.45, -0.3))
"""Waypoints (t, x, y) of one person who crosses the default line inwards at t = 2.5 s."""


@cache
def render_walkers(*routes, seed=3, duration_s=4.2):
    """Return the images of a scripted scene at `FPS`. The list is cached, so do not modify it."""
    scene = scripted(routes, seed=seed, size=SIZE, duration_s=duration_s)
    return [scene.render(index / FPS) for index in range(round(duration_s * FPS))]


def create_site_pipeline(size, **sections):
    """Return a pipeline for the default doorway, with configuration `sections` added or replaced."""
    return create_pipeline(build_settings(**sections), size)


def collect_events(images, fps=FPS, **sections):
    """Run a new pipeline over `images`, and return its events without the interval counts."""
    events = []
    pipeline = None
    for index, image in enumerate(images):
        if pipeline is None:
            height, width = image.shape[:2]
            pipeline = create_site_pipeline((width, height), **sections)
        events += pipeline.process_frame(Capture(index / fps, image, 0.0))
    events += pipeline.finish()
    return [event for event in events if not isinstance(event, LineCounts | ZoneCounts)]


def create_texture(seed, size, grain=4, levels=(40, 215), planes=3):
    """Return a float32 BGR image of smooth noise, with features of `grain` pixels. One plane gives grey."""
    width, height = size
    coarse_shape = (height // grain + 1, width // grain + 1, planes)
    coarse = np.random.default_rng(seed).uniform(*levels, coarse_shape).astype(np.float32)
    smooth = cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)
    return np.broadcast_to(smooth.reshape(height, width, -1), (height, width, 3)).copy()


def add_sensor_noise(image, seed=0, noise=1.5):
    """Return `image` as uint8, with Gaussian noise whose standard deviation is `noise` grey levels."""
    noisy_image = image + np.random.default_rng(seed).normal(0, noise, image.shape)
    return np.clip(noisy_image, 0, 255).astype(np.uint8)
