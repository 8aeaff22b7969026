"""Estimates the memory that a configuration needs, before anything is allocated."""

import math

import msgspec

from transom.algorithms.registry import NUMBA_MEMORY_MB, InvalidOptionError, Setup
from transom.appliance.settings.schema import Settings
from transom.common.config.section import ConfigValidationError
from transom.common.units import MIB

BASE_MEMORY_MB = 70
"""Python, numpy, OpenCV, MQTT, SQLite and the bounded queues."""
FRAME_BUFFER_COUNT = 6
BYTES_PER_PIXEL = 3
BYTES_PER_TRACK = 8192
BYTES_PER_PAIR = 64
"""The tracker's temporary arrays, for each pair of a track and a detection."""
MAX_DETECTIONS_PER_TRACK = 2


def estimate_memory_mb(settings: Settings, image_size: tuple[int, int]) -> dict[str, float]:
    """Return the estimated memory in MiB, by the setting or method that causes it.

    Args:
        image_size: Width and height of a frame, in pixels.
    """
    width, height = image_size
    max_tracks = settings.budget.max_tracks
    bytes_per_track = BYTES_PER_TRACK + MAX_DETECTIONS_PER_TRACK * max_tracks * BYTES_PER_PAIR
    estimates_mb = {
        "the program": BASE_MEMORY_MB,
        "camera.size": FRAME_BUFFER_COUNT * width * height * BYTES_PER_PIXEL / MIB,
        "budget.max_tracks": max_tracks * bytes_per_track / MIB,
    }
    setup = Setup(settings.scene.create_view(image_size), max_tracks)
    choices = [settings.detector, *msgspec.structs.astuple(settings.tracker)]
    for choice in choices:
        estimates_mb[choice.method.name] = choice.method.estimate_memory_mb(choice.options, setup)
    numba_method_names = [choice.method.name for choice in choices if choice.method.uses_numba]
    if numba_method_names:
        estimates_mb[numba_method_names[0]] += NUMBA_MEMORY_MB
    return estimates_mb


def check_memory_budget(settings: Settings, image_size: tuple[int, int] | None = None) -> None:
    """Raise `ConfigValidationError` if the estimate exceeds `budget.memory_mb`.

    Args:
        image_size: The camera's actual frame size, if known. Default: `camera.size`.
    """
    try:
        estimates_mb = estimate_memory_mb(settings, image_size or settings.camera.size)
    except InvalidOptionError as error:
        message, option_name = error.args
        raise ConfigValidationError(message, "detector", option_name) from None
    total_mb = math.ceil(sum(estimates_mb.values()))
    if total_mb > settings.budget.memory_mb:
        breakdown = ", ".join(
            f"{name} {size_mb:.0f}" for name, size_mb in estimates_mb.items() if size_mb >= 1
        )
        raise ConfigValidationError(
            f"is {settings.budget.memory_mb}, and these settings need {total_mb} MiB ({breakdown}); "
            "raise it, or choose a smaller image, fewer tracks or a lighter method",
            "budget",
            "memory_mb",
        )
