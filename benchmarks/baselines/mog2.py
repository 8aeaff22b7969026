"""A people counter built from open-source parts: OpenCV's MOG2, ByteTrack and supervision's LineZone."""

import cv2
import numpy as np
import supervision
import trackers
from numpy.typing import NDArray

from transom.algorithms.geometry.polyline import compute_cross_product
from transom.algorithms.types import Image
from transom.common.protocol.events import Crossing, Direction, Event
from transom.hal.camera.base import Capture
from transom.tools.evaluation.labelled_clips import LINE_NAME, LabelledClip

WORKING_WIDTH_PX = 320
MIN_BLOB_AREA_SHOULDERS = 0.4
"""In square shoulder widths."""
FOREGROUND_THRESHOLD = 200
"""MOG2 marks shadows with 127 and foreground with 255."""
DIRECTIONS: tuple[Direction, ...] = ("in", "out")


class Mog2Counter:
    """Has the `process_frame` and `finish` methods of `FramePipeline`."""

    def __init__(self, clip: LabelledClip, fps: float) -> None:
        self._size = (WORKING_WIDTH_PX, round(WORKING_WIDTH_PX * clip.size[1] / clip.size[0]))
        shoulder_width_px = clip.shoulder_width * WORKING_WIDTH_PX
        self._min_area_px = MIN_BLOB_AREA_SHOULDERS * shoulder_width_px**2
        closing_side_px = int(shoulder_width_px / 8) * 2 + 3
        self._opening_kernel = np.ones((3, 3), dtype=np.uint8)
        self._closing_kernel = np.ones((closing_side_px, closing_side_px), dtype=np.uint8)
        self._subtractor = cv2.createBackgroundSubtractorMOG2()
        self._tracker = trackers.ByteTrackTracker(frame_rate=fps)
        # LineZone counts `in` towards the left of the direction from start to end.
        endpoints = clip.line if compute_cross_product(*clip.line, clip.inside) < 0 else clip.line[::-1]
        start, end = (supervision.Point(x * self._size[0], y * self._size[1]) for x, y in endpoints)
        self._line_zone = supervision.LineZone(start, end, triggering_anchors=[supervision.Position.CENTER])

    def process_frame(self, capture: Capture) -> list[Event]:
        boxes = self._detect_boxes(capture.image)
        detections = supervision.Detections(
            boxes, confidence=np.ones(len(boxes)), class_id=np.zeros(len(boxes), dtype=int)
        )
        tracks = self._tracker.update(detections)
        tracks = tracks[tracks.tracker_id >= 0]
        events: list[Event] = []
        for direction, has_crossed in zip(DIRECTIONS, self._line_zone.trigger(tracks), strict=True):
            for box, track_id in zip(tracks.xyxy[has_crossed], tracks.tracker_id[has_crossed], strict=True):
                x, y = ((box[:2] + box[2:]) / 2 / self._size).tolist()
                events.append(Crossing(capture.t, LINE_NAME, direction, int(track_id), x, y))
        return events

    def finish(self) -> list[Event]:
        """Return no events: each crossing is reported in the frame in which it happens."""
        return []

    def _detect_boxes(self, image: Image) -> NDArray[np.float32]:
        """Return (n, 4) boxes as left, top, right, bottom, in pixels of the working size."""
        labels = self._subtractor.apply(cv2.resize(image, self._size))
        _, mask = cv2.threshold(labels, FOREGROUND_THRESHOLD, 255, cv2.THRESH_BINARY)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, self._opening_kernel)
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, self._closing_kernel)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        rectangles = [
            cv2.boundingRect(contour) for contour in contours if cv2.contourArea(contour) >= self._min_area_px
        ]
        boxes = [(x, y, x + width, y + height) for x, y, width, height in rectangles]
        return np.array(boxes, dtype=np.float32).reshape(-1, 4)
