"""The control socket's messages: one JSON line for the request, then JSON lines for the response.

The encoded field names are also the format of `transom status --json` and of detection recordings. This
module imports no numpy, so that `transom status` starts quickly.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

PROTOCOL_VERSION = 1
SOCKET_NAME = "control.sock"
MAX_REQUEST_BYTES = 4096
STREAM_ACTION = "follow"
"""After its `Reply`, the server sends a `FrameMessage` for each frame until the client disconnects."""
INCLUDE_IMAGES_ARGUMENT = "pictures"
REPORT_ACCESS_ACTION = "report_image_access"
"""Its arguments are an `AccessRecord`, for images that do not come from the frame stream."""


class Request(msgspec.Struct, frozen=True):
    version: int = msgspec.field(name="v")
    action: str = msgspec.field(name="ask")
    arguments: dict[str, Any] = {}


class Reply(msgspec.Struct, frozen=True):
    result: Any = None
    error: str | None = None


class RunningSettings(msgspec.Struct, frozen=True):
    """Identifies the settings that the service is using."""

    path: str
    digest: str
    error: str = msgspec.field(name="fault")
    """Why the last load of the file was rejected, or "" if it succeeded."""
    rejection_count: int = msgspec.field(name="refusals")
    broker_url: str | None = msgspec.field(name="broker", default=None)


class ServiceStatus(msgspec.Struct, frozen=True):
    pid: int
    frame_count: int = msgspec.field(name="frames")
    frame_age_s: float | None
    """Time since the last frame, or None before the first."""
    settings: RunningSettings
    state: dict[str, Any]
    """The payload of the MQTT `state` topic. Empty until the first report."""
    health: dict[str, Any]
    """The payload of the MQTT `health` topic. Empty until the first report."""
    has_usable_image: bool = True
    """Whether any frame since the start was usable. `health` reports a dark camera only after a delay."""


class DetectionRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """One frame's detections as parallel lists. Coordinates are in image widths."""

    t: float
    points: list[tuple[float, float]] = []
    boxes: list[tuple[float, float, float, float]] = []
    scores: list[float] = []
    steps: list[tuple[float, float]] | None = None
    """Velocities in image widths per second, if the detector estimates them."""


class TrackRecord(msgspec.Struct, frozen=True):
    """A serializable `Track`, without its tentative history."""

    id: int
    t: float
    x: float
    y: float
    shoulder_width: float = msgspec.field(name="shoulder")
    origin: tuple[float, float, float]


class FrameMessage(msgspec.Struct, frozen=True):
    """The result of one frame. If `image_shape` is set, the image's raw uint8 pixels follow the line."""

    size: tuple[int, int]
    detections: DetectionRecord = msgspec.field(name="sightings")
    tracks: list[TrackRecord] = msgspec.field(name="people")
    events: list[dict[str, Any]]
    """The events since the previous message."""
    dropped_frame_count: int = msgspec.field(name="skipped", default=0)
    """The total number of frames dropped because this client read too slowly."""
    image_shape: tuple[int, ...] | None = msgspec.field(name="picture_shape", default=None)
    is_detection_skipped: bool = msgspec.field(name="passed_over", default=False)
    """The detector did not run on this frame, and `detections` repeats its last result."""


@contextmanager
def open_socket_address(state_dir: Path) -> Iterator[str]:
    """Yield an address for the socket in `state_dir` that is valid within the block.

    It goes through a directory descriptor, because `sun_path` holds only 107 bytes.
    """
    descriptor = os.open(state_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


def encode_line(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"
