"""A real service with a stored recording of a simulated door, and a browser behind a faulty network."""

import secrets
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest

from tests.support.commands import write_config
from tests.tools.commissioning.doorway import run_service
from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.protocol import DetectionRecord, FrameMessage
from transom.appliance.recording.job import RecorderJob
from transom.appliance.recording.recorder import write_recording
from transom.appliance.recording.store import RecordingMetadata, RecordingStore
from transom.common.fleet.managed_settings import compute_settings_digest, read_settings_tree
from transom.hal.camera.orientation import Orientation
from transom.tools.simulator import scripted

FPS = 8
SIZE = (256, 192)
DURATION_S = 18
LINES = {
    "door": {"points": [[0, 0.5], [0.68, 0.5]], "inside": [0.5, 0.2]},
    "side": {"points": [[0.95, 0], [0.95, 0.2]], "inside": [1, 0.1]},
}
# Out at 2 s; in at 4.5 s, beyond the end of `door`; an idle gap; in at 12.5 s; out at 16 s.
ROUTES = [
    [(0.5, 0.2, -0.3), (3.5, 0.2, 1.3)],
    [(3, 0.82, 1.3), (6, 0.82, -0.3)],
    [(11, 0.4, 1.3), (14, 0.4, -0.3)],
    [(14.5, 0.55, -0.3), (17.5, 0.55, 1.3)],
]


class Device(NamedTuple):
    config_path: Path
    store: RecordingStore
    clip_directory: Path

    def add_recording(self):
        """Store a finished recording of `ROUTES`, and return its ID."""
        digest = compute_settings_digest(read_settings_tree(self.config_path))
        recording = RecordingMetadata(
            secrets.token_hex(4), time.time(), DURATION_S, "pi", "finished", "", digest
        )
        staging = RecordingStore(self.config_path.parent)
        staging.save_metadata(recording)
        shutil.copytree(self.clip_directory, staging.get_directory(recording.id), dirs_exist_ok=True)
        self.store.directory.mkdir(exist_ok=True)
        staging.get_directory(recording.id).rename(self.store.get_directory(recording.id))
        return recording.id


@pytest.fixture(scope="session")
def stopped_device(tmp_path_factory):
    directory = tmp_path_factory.mktemp("validation")
    frames_directory = tmp_path_factory.mktemp("frames")
    clip_directory = tmp_path_factory.mktemp("clip")
    scene = scripted(ROUTES, seed=1, size=SIZE, duration_s=DURATION_S)
    frames = []
    for index in range(DURATION_S * FPS):
        image = scene.render(index / FPS)
        cv2.imwrite(str(frames_directory / f"{index}.bmp"), image)
        message = FrameMessage(SIZE, DetectionRecord(index / FPS), [], [], image_shape=image.shape)
        frames.append(StreamedFrame(message, image.tobytes()))
    write_recording(frames, RecorderJob("", str(clip_directory), DURATION_S, 10**8, "pi", FPS, Orientation()))
    config_path = write_config(
        directory,
        device={"site": "high-street", "id": "front-door", "timezone": "Europe/Berlin"},
        camera={"source": "file", "path": frames_directory, "loop": True, "fps": FPS},
        scene={"shoulder_width": scene.shoulder_width},
        lines=LINES,
    )
    (directory / "state").mkdir()
    return Device(config_path, RecordingStore(directory / "state"), clip_directory)


@pytest.fixture(scope="module")
def device(stopped_device):
    with run_service(stopped_device.config_path):
        yield stopped_device
