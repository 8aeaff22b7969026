"""The service's frames, counted with the draft's lines and zones so that they can be tested unapplied."""

from collections import Counter
from itertools import product
from threading import Condition
from typing import Any

from transom.algorithms.types import Frame, TimedPoint, Track
from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.protocol import FrameMessage
from transom.appliance.pipeline.counting_stage import CountingStage
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Crossing, ZoneEnter, ZoneExit
from transom.tools.commissioning.frame_source import decode_image
from transom.tools.commissioning.jpeg import encode_jpeg

JPEG_QUALITY = 75
MAX_IMAGE_WIDTH_PX = 960
FRAME_TIMEOUT_S = 1.0
GUIDE_FRACTIONS = (0.17, 0.5, 0.83)
GUIDE_POINTS = tuple(product(GUIDE_FRACTIONS, GUIDE_FRACTIONS))
"""Where the page shows the size of a person, as fractions of the image."""


class _DraftCounter:
    """Counts the service's tracks with `settings`, starting at `first_message`."""

    def __init__(self, settings: Settings, first_message: FrameMessage) -> None:
        self.view = settings.scene.create_view(first_message.size)
        self.crossing_counts: Counter[tuple[str, str]] = Counter()
        self.zone_counts: dict[str, int] = {}
        self._stage = CountingStage(settings, self.view)
        # A track that exists already starts here, so that its earlier crossings are not counted.
        self._origins = {track.id: (track.t, track.x, track.y) for track in first_message.tracks}

    def update(self, message: FrameMessage) -> None:
        tracks = []
        for record in message.tracks:
            origin = TimedPoint(*self._origins.get(record.id, record.origin))
            tracks.append(Track(record.id, record.t, record.x, record.y, record.shoulder_width, origin))
        for event in self._stage.update(message.detections.t, tracks):
            if isinstance(event, Crossing):
                self.crossing_counts[event.line, event.dir] += 1
            elif isinstance(event, ZoneEnter | ZoneExit):
                self.zone_counts[event.zone] = event.count


class LiveView:
    """Thread-safe. One thread calls `process_frame`, and the HTTP threads call the other methods."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._condition = Condition()
        self._latest_frame: StreamedFrame | None = None
        self._counter: _DraftCounter | None = None

    def set_settings(self, settings: Settings) -> None:
        """Count from zero with `settings`, unless they are the current ones."""
        with self._condition:
            if settings != self._settings:
                self._settings = settings
                self._counter = None

    def process_frame(self, frame: StreamedFrame) -> None:
        with self._condition:
            if self._counter is None or self._counter.view.size != frame.message.size:
                self._counter = _DraftCounter(self._settings, frame.message)
            self._counter.update(frame.message)
            self._latest_frame = frame
            self._condition.notify_all()

    def get_counts(self) -> dict[str, dict[str, str]]:
        """Return the text for each of the draft's lines and zones, by kind and name."""
        with self._condition:
            crossings = self._counter.crossing_counts if self._counter else Counter()
            people = self._counter.zone_counts if self._counter else {}
            lines = {
                name: f"{crossings[name, 'in']} in, {crossings[name, 'out']} out"
                for name in self._settings.lines
            }
            return {
                "line": lines,
                "zone": {name: f"{people.get(name, 0)} inside" for name in self._settings.zones},
            }

    def wait_for_frame(self) -> dict[str, Any] | None:
        """Return the next frame with its tracks and the counts, or None after `FRAME_TIMEOUT_S`."""
        with self._condition:
            if not self._condition.wait(FRAME_TIMEOUT_S) or self._latest_frame is None:
                return None
            frame = self._latest_frame
            view = self._settings.scene.create_view(frame.message.size)
        guide_widths = view.compute_shoulder_widths(view.from_fractions(GUIDE_POINTS)).tolist()
        return {
            "jpeg": _encode_image(frame),
            "size": frame.message.size,
            "tracks": frame.message.tracks,
            "guides": [
                {"point": point, "width": width}
                for point, width in zip(GUIDE_POINTS, guide_widths, strict=True)
            ],
            "counts": self.get_counts(),
        }


def _encode_image(frame: StreamedFrame) -> bytes:
    image = decode_image(frame)
    height, width = image.shape[:2]
    if width > MAX_IMAGE_WIDTH_PX:
        image = Frame(0, image).get_resized((MAX_IMAGE_WIDTH_PX, round(height * MAX_IMAGE_WIDTH_PX / width)))
    return encode_jpeg(image, JPEG_QUALITY)
