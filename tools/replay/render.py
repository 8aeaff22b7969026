"""Draws the state of the pipeline on the frames of a replay."""

from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import msgspec

from transom.algorithms.types import Image
from transom.common.protocol.events import Alert, Crossing, Event, Flow, Group, Speed, ZoneExit
from transom.hal.camera.base import Capture
from transom.tools.drawing import (
    ALERT_COLOUR,
    DIRECTION_COLOURS,
    LABEL_OFFSET,
    ZONE_COLOUR,
    Canvas,
    TrackTrails,
)
from transom.tools.metrics_format import format_metrics
from transom.tools.outputs import VideoOutput
from transom.tools.replay.player import Player

CROSSING_MARKER_DURATION_S = 1.2
CROSSING_MARKER_RADIUS = 0.012  # image widths
MAX_CROSSING_MARKERS = 64
EVENT_CAPTION_DURATION_S = 3.0
MAX_EVENT_CAPTIONS = 4
MAX_METRIC_CAPTIONS = 12


class _EventCaption(NamedTuple):
    t: float
    text: str


class FrameAnnotator:
    """Annotates frames. It needs every event and, for the trails, the frames of the last `HISTORY_S`."""

    HISTORY_S = 2.0

    def __init__(self) -> None:
        self._trails = TrackTrails()
        self._crossings: deque[Crossing] = deque(maxlen=MAX_CROSSING_MARKERS)
        self._event_captions: deque[_EventCaption] = deque(maxlen=MAX_EVENT_CAPTIONS)
        self._last_frame_time_s = 0.0

    def add_event(self, event: Event) -> None:
        if isinstance(event, Crossing):
            self._crossings.append(event)
        elif text := _format_event_caption(event):
            self._event_captions.append(_EventCaption(max(self._last_frame_time_s, event.t), text))

    def annotate_frame(self, capture: Capture, player: Player) -> Image:
        """Return an annotated copy of `capture`, which `player` has just processed."""
        self._last_frame_time_s = capture.t
        pipeline = player.pipeline
        status: dict[str, Any] = msgspec.to_builtins(pipeline.aggregator.get_status())
        canvas = Canvas(capture.image)
        if pipeline.heat_map:
            presence_s = pipeline.heat_map.get_presence_s()
            if presence_s.any():
                canvas.draw_heat_map((presence_s / presence_s.max()) ** 0.5)
        for name, zone in player.settings.zones.items():
            colour = ALERT_COLOUR if name in status.get("alerts", ()) else ZONE_COLOUR
            label = f"{name}: {status['zones'][name]['count']}"
            canvas.draw_zone(label, pipeline.view.from_fractions(zone.points), colour)
        for line in pipeline.lines:
            canvas.draw_line(line)
        canvas.draw_detections(pipeline.detections)
        self._trails.draw_tracks(canvas, pipeline.tracker.t, pipeline.tracks)
        self._draw_crossing_markers(canvas, capture.t, pipeline.view.aspect)
        canvas.draw_captions(self._format_captions(capture.t, player, status))
        return canvas.image

    def _draw_crossing_markers(self, canvas: Canvas, t: float, aspect: float) -> None:
        for crossing in self._crossings:
            if t - crossing.t < CROSSING_MARKER_DURATION_S:
                y = crossing.y * aspect
                colour = DIRECTION_COLOURS[crossing.dir]
                canvas.draw_circle((crossing.x, y), CROSSING_MARKER_RADIUS, colour, cv2.FILLED)
                canvas.draw_label(crossing.dir, (crossing.x + LABEL_OFFSET, y), colour)

    def _format_captions(self, t: float, player: Player, status: dict[str, Any]) -> list[str]:
        metrics = [
            f"{name}  in {player.totals[name, 'in']}  out {player.totals[name, 'out']}"
            for name in player.settings.lines
        ]
        metrics += format_metrics(status | {"zones": {}, "flows": {}})
        events = [
            caption.text for caption in self._event_captions if t - caption.t < EVENT_CAPTION_DURATION_S
        ]
        return [f"{t:.1f} s", *metrics[:MAX_METRIC_CAPTIONS], *events]


def _format_event_caption(event: Event) -> str | None:
    match event:
        case ZoneExit():
            return f"> {event.track} left {event.zone} after {event.dwell_s:.1f} s"
        case Flow():
            return f"> {event.track} went from {event.from_zone} to {event.to_zone}"
        case Group():
            return f"> {', '.join(map(str, event.tracks))} walked together"
        case Speed():
            return f"> {event.track} walked at {event.speed_m_s:.1f} m/s"
        case Alert(active=True):
            return f"> {event.detail}"
    return None


class VideoRenderer:
    """Writes annotated frames to the video file `path`. Send every event to `annotator.add_event`."""

    def __init__(self, path: Path, fps: float) -> None:
        self.annotator = FrameAnnotator()
        self._video = VideoOutput(path, fps)

    def render_frame(self, capture: Capture, player: Player) -> None:
        self._video.write_frame(capture.t, self.annotator.annotate_frame(capture, player))

    def close(self) -> None:
        self._video.close()
