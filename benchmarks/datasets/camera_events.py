"""Runs the device pipeline for one camera, and returns its track events as the server reads them."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.frame_step import MID_DOOR, collect_events
from transom.benchmarks.oracle_detector import ChestLocator, OracleDetector
from transom.hal.camera.base import Capture
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.recording_input import parse_recording


def collect_track_events(
    camera_name: str,
    scene_config: dict[str, Any],
    image_size: tuple[int, int],
    captures: Iterable[Capture],
    clock_offset_s: float,
    locate_chests: ChestLocator | None = None,
) -> list[StoredEvent]:
    """Return the track events under default settings, after a round trip through JSON.

    Args:
        locate_chests: Replaces the default detector.
    """
    # The device's settings require a line, although the server reads only the tracks.
    config = {"scene": scene_config, "lines": MID_DOOR}
    detector = None
    if locate_chests:
        detector = OracleDetector(settings_from_dict(config).scene.create_view(image_size), locate_chests)
    lines = [
        msgspec.json.encode(event).decode()
        for event in collect_events(config, image_size, captures, detector)
    ]
    return list(parse_recording(lines, camera_name, clock_offset_s, camera_name))


def generate_blank_captures(image_size: tuple[int, int], duration_s: float, fps: float) -> Iterator[Capture]:
    image = np.zeros((image_size[1], image_size[0], 3), np.uint8)
    for index in range(round(duration_s * fps)):
        yield Capture(index / fps, image, index / fps)
