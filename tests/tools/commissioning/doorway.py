"""A simulated doorway, and a real service process that counts it."""

import subprocess
from contextlib import contextmanager

import cv2

from tests.support.commands import TRANSOM
from transom.appliance.control.client import ServiceClient
from transom.tools.commissioning.status import is_counting, wait_for_counting
from transom.tools.simulator import scripted

FPS = 15
LOOP_DURATION_S = 9
IMAGE_SIZE = (256, 192)
TIMEOUT_S = 120


def create_looping_scene():
    """Four pairs walk down and up alternately. The scene starts and ends empty, so that it can loop."""
    routes = []
    for pair_index in range(4):
        start_t = 0.5 + 1.7 * pair_index
        is_downward = pair_index % 2 == 0
        start_y, end_y = (-0.3, 1.3) if is_downward else (1.3, -0.3)
        for x in (0.2, 0.6) if is_downward else (0.4, 0.8):
            routes.append([(start_t, x, start_y), (start_t + 3.2, x, end_y)])
    return scripted(routes, seed=1, size=IMAGE_SIZE, duration_s=LOOP_DURATION_S)


def write_frames(scene, directory):
    for index in range(round(scene.duration_s * FPS)):
        cv2.imwrite(str(directory / f"{index}.bmp"), scene.render(index / FPS))
    return directory


@contextmanager
def run_service(config_path, **popen_options):
    """Yield the service's process once it is counting."""
    with subprocess.Popen([*TRANSOM, "run", "--config", str(config_path)], **popen_options) as process:
        try:
            assert is_counting(wait_for_counting(ServiceClient(config_path), TIMEOUT_S))
            yield process
        finally:
            process.terminate()
