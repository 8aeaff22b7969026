"""Draws lines, zones, tracks and text on an image. Positions and lengths are in image widths."""

import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np
from anyascii import anyascii

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.geometry.polyline import interpolate_point
from transom.algorithms.types import Detections, FloatArray, Image, Point, Track

Colour = tuple[int, int, int]
"""Blue, green and red, from 0 to 255."""

WHITE = (255, 255, 255)
GREY = (170, 170, 170)
LINE_COLOUR = (0, 215, 255)
ZONE_COLOUR = (255, 220, 120)
ALERT_COLOUR = (80, 80, 255)
HEAT_MAP_COLOUR = (0, 90, 255)
DIRECTION_COLOURS = {"in": (110, 230, 90), "out": (70, 120, 255)}
TRACK_COLOURS = [(255, 190, 60), (230, 120, 255), (255, 255, 120), (150, 200, 255), (255, 140, 170)]
HEAT_MAP_OPACITY = 0.5

MIN_CANVAS_WIDTH_PX = 640
MAX_CANVAS_WIDTH_PX = 1280
MAX_TRAIL_POINTS = 30
MIN_CONFIDENT_SCORE = 0.5
ARROW_LENGTH = 0.05
DETECTION_RADIUS = 0.005
LABEL_OFFSET = 0.015

FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE = 0.5
LABEL_HEIGHT_PX = 20
LABEL_PADDING_PX = 4
LABEL_BASELINE_PX = 14
ZONE_LABEL_INSET_PX = 2


class Canvas:
    """A BGR copy of `source_image`, scaled so that text is legible. The result is in `image`."""

    def __init__(self, source_image: Image) -> None:
        source_height, source_width = source_image.shape[:2]
        # Video encoders need even sizes.
        self._width_px = min(max(source_width, MIN_CANVAS_WIDTH_PX), MAX_CANVAS_WIDTH_PX) // 2 * 2
        height_px = max(round(source_height * self._width_px / source_width / 2), 1) * 2
        resized = cv2.resize(source_image, (self._width_px, height_px))
        self.image: Image = cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR) if resized.ndim == 2 else resized

    def draw_polyline(
        self, points: Iterable[Point], colour: Colour, *, closed: bool = False, thickness: int = 2
    ) -> None:
        pixels = np.array([self._convert_to_pixel(point) for point in points], dtype=np.int32)
        cv2.polylines(self.image, [pixels], closed, colour, thickness, cv2.LINE_AA)

    def draw_circle(self, centre: Point, radius: float, colour: Colour, thickness: int = 2) -> None:
        radius_px = round(radius * self._width_px)
        cv2.circle(self.image, self._convert_to_pixel(centre), radius_px, colour, thickness, cv2.LINE_AA)

    def draw_label(self, text: str, point: Point, colour: Colour = WHITE) -> None:
        """Draw `text` on a dark background with its top left at `point`, clamped to the image."""
        text = anyascii(text)  # OpenCV 4's fonts have only ASCII.
        (text_width_px, _), _ = cv2.getTextSize(text, FONT, FONT_SCALE, 1)
        label_width_px = text_width_px + 2 * LABEL_PADDING_PX
        left, top = self._convert_to_pixel(point)
        left = max(min(left, self._width_px - label_width_px), 0)
        top = max(min(top, len(self.image) - LABEL_HEIGHT_PX), 0)
        self.image[top : top + LABEL_HEIGHT_PX, left : left + label_width_px] //= 4
        origin = (left + LABEL_PADDING_PX, top + LABEL_BASELINE_PX)
        cv2.putText(self.image, text, origin, FONT, FONT_SCALE, colour, 1, cv2.LINE_AA)

    def draw_captions(self, texts: Iterable[str]) -> None:
        """Draw one label per text, downwards from the top left corner."""
        for row, text in enumerate(texts):
            self.draw_label(text, (0, row * LABEL_HEIGHT_PX / self._width_px))

    def draw_line(self, line: Line) -> None:
        """Draw a counting line, with an arrow from its longest segment to its inside."""
        self.draw_polyline(line.polyline.points, LINE_COLOUR)
        start, end = max(line.polyline.segments, key=lambda segment: math.dist(*segment))
        tail_x, tail_y = interpolate_point(start, end, 0.5)
        normal_scale = line.inside_sign * ARROW_LENGTH / math.dist(start, end)
        tip_x = tail_x - (end[1] - start[1]) * normal_scale
        tip_y = tail_y + (end[0] - start[0]) * normal_scale
        tail_px = self._convert_to_pixel((tail_x, tail_y))
        tip_px = self._convert_to_pixel((tip_x, tip_y))
        cv2.arrowedLine(self.image, tail_px, tip_px, LINE_COLOUR, 2, cv2.LINE_AA, tipLength=0.3)
        self.draw_label(f"{line.name}: in", (tip_x + LABEL_OFFSET, tip_y - LABEL_OFFSET), LINE_COLOUR)

    def draw_zone(self, name: str, points: Iterable[Iterable[float]], colour: Colour = ZONE_COLOUR) -> None:
        """Draw a polygon, with `name` at its bottom left corner, away from the captions."""
        corners = [(x, y) for x, y in points]
        self.draw_polyline(corners, colour, closed=True)
        corner_x, corner_y = max(corners, key=lambda corner: corner[1] - corner[0] / 4)
        label_x = corner_x + ZONE_LABEL_INSET_PX / self._width_px
        label_y = corner_y - (LABEL_HEIGHT_PX + ZONE_LABEL_INSET_PX) / self._width_px
        self.draw_label(name, (label_x, label_y), colour)

    def draw_heat_map(self, intensities: FloatArray) -> None:
        """Tint the image by a (rows, columns) grid of `intensities` from 0 to 1."""
        size = (self._width_px, len(self.image))
        weights = HEAT_MAP_OPACITY * cv2.resize(intensities.astype(np.float32), size)
        tint = np.full_like(self.image, HEAT_MAP_COLOUR)
        self.image = cv2.blendLinear(self.image, tint, 1 - weights, weights)

    def draw_detections(self, detections: Detections) -> None:
        """Draw a dot per detection: white if it is confident, otherwise grey."""
        for (x, y), score in zip(detections.points.tolist(), detections.scores.tolist(), strict=True):
            colour = WHITE if score >= MIN_CONFIDENT_SCORE else GREY
            self.draw_circle((x, y), DETECTION_RADIUS, colour, cv2.FILLED)

    def _convert_to_pixel(self, point: Point) -> tuple[int, int]:
        return round(point[0] * self._width_px), round(point[1] * self._width_px)


class TrackTrails:
    """Draws tracks with their recent positions."""

    def __init__(self) -> None:
        self._trails: Mapping[int, deque[Point]] = {}

    def draw_tracks(self, canvas: Canvas, t: float, tracks: Sequence[Track]) -> None:
        """Extend and draw the trail of each track. A track that was not observed at `t` is grey."""
        self._trails = {
            track.id: self._trails.get(track.id, deque(maxlen=MAX_TRAIL_POINTS)) for track in tracks
        }
        for track in tracks:
            trail = self._trails[track.id]
            trail.append((track.x, track.y))
            colour = TRACK_COLOURS[track.id % len(TRACK_COLOURS)] if track.t >= t else GREY
            radius = track.shoulder_width / 2
            canvas.draw_polyline(trail, colour, thickness=1)
            canvas.draw_circle((track.x, track.y), radius, colour)
            canvas.draw_label(str(track.id), (track.x + radius, track.y), colour)
