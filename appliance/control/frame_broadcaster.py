"""Passes frames and events from the frame thread to socket clients without blocking the frame thread."""

import queue
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any, NamedTuple

import msgspec

from transom.algorithms.types import Detections, FloatArray, Image, Track
from transom.appliance.control.protocol import DetectionRecord, FrameMessage, TrackRecord
from transom.appliance.pipeline.frame_pipeline import FramePipeline
from transom.common.protocol.events import Event
from transom.hal.camera.base import Capture

MAX_QUEUED_FRAMES = 256
MAX_QUEUED_IMAGE_BYTES = 4 * 1024 * 1024
"""Per subscriber, but one image is always accepted. At either limit, the new frame is dropped."""
MAX_QUEUED_EVENTS = 4096
"""Per subscriber. At the limit, the oldest event is dropped."""
DETECTION_DECIMALS = 5


class FrameSnapshot(NamedTuple):
    """One frame's results. Serialization is deferred to the subscriber's thread."""

    t: float
    size: tuple[int, int]
    detections: Detections
    tracks: Sequence[Track]
    image: Image | None
    is_detection_skipped: bool

    @classmethod
    def from_pipeline(
        cls, capture: Capture, pipeline: FramePipeline, *, include_image: bool
    ) -> "FrameSnapshot":
        """Return the state of `pipeline` after it has processed `capture`. The image is copied."""
        return cls(
            t=capture.t,
            size=pipeline.view.size,
            detections=pipeline.detections,
            tracks=tuple(pipeline.tracks),
            image=capture.image.copy() if include_image else None,
            is_detection_skipped=pipeline.is_frame_skipped,
        )

    def to_message(self, events: Sequence[Event], dropped_frame_count: int = 0) -> FrameMessage:
        velocities = self.detections.velocities
        detections = DetectionRecord(
            t=self.t,
            points=_to_rounded_list(self.detections.points),
            boxes=_to_rounded_list(self.detections.boxes),
            scores=_to_rounded_list(self.detections.scores),
            steps=None if velocities is None else _to_rounded_list(velocities),
        )
        tracks = [
            TrackRecord(track.id, track.t, track.x, track.y, track.shoulder_width, track.origin)
            for track in self.tracks
        ]
        return FrameMessage(
            size=self.size,
            detections=detections,
            tracks=tracks,
            events=msgspec.to_builtins(events),
            dropped_frame_count=dropped_frame_count,
            image_shape=None if self.image is None else self.image.shape,
            is_detection_skipped=self.is_detection_skipped,
        )


class OutgoingFrame(NamedTuple):
    message: FrameMessage
    image: Image | None


class FrameSubscriber:
    """The bounded queues of one client. The frame thread adds to them, and the client's thread reads."""

    def __init__(self, include_images: bool) -> None:
        self._include_images = include_images
        self._events: deque[Event] = deque(maxlen=MAX_QUEUED_EVENTS)
        self._snapshots: queue.SimpleQueue[FrameSnapshot] = queue.SimpleQueue()
        self._dropped_frame_count = 0

    def enqueue_event(self, event: Event) -> None:
        self._events.append(event)

    def enqueue_frame(self, capture: Capture, pipeline: FramePipeline) -> None:
        capacity = MAX_QUEUED_FRAMES
        if self._include_images:
            capacity = min(capacity, max(MAX_QUEUED_IMAGE_BYTES // capture.image.nbytes, 1))
        if self._snapshots.qsize() >= capacity:
            self._dropped_frame_count += 1
            return
        self._snapshots.put(
            FrameSnapshot.from_pipeline(capture, pipeline, include_image=self._include_images)
        )

    def dequeue_frame(self, timeout_s: float) -> OutgoingFrame | None:
        """Return the oldest frame with all queued events, or None if no frame arrives in `timeout_s`."""
        try:
            snapshot = self._snapshots.get(timeout=timeout_s)
        except queue.Empty:
            return None
        events = [self._events.popleft() for _ in range(len(self._events))]
        return OutgoingFrame(snapshot.to_message(events, self._dropped_frame_count), snapshot.image)


class FrameBroadcaster:
    """Distributes frames and events to subscribers, and records the frame count for `status`."""

    def __init__(self) -> None:
        self.frame_count = 0
        self.has_usable_image = False
        self.last_frame_monotonic_s: float | None = None
        # The tuple is replaced on every change, so the frame thread reads it without the lock.
        self._subscribers: tuple[FrameSubscriber, ...] = ()
        self._subscribers_lock = Lock()

    def publish_event(self, event: Event) -> None:
        for subscriber in self._subscribers:
            subscriber.enqueue_event(event)

    def publish_frame(self, capture: Capture, pipeline: FramePipeline, *, is_image_usable: bool) -> None:
        """Call this on the frame thread, after `pipeline` has processed `capture`.

        Args:
            is_image_usable: The camera monitor found nothing wrong with the image.
        """
        self.has_usable_image |= is_image_usable
        self.frame_count += 1
        self.last_frame_monotonic_s = time.monotonic()
        for subscriber in self._subscribers:
            subscriber.enqueue_frame(capture, pipeline)

    @contextmanager
    def subscribe(self, *, include_images: bool) -> Iterator[FrameSubscriber]:
        subscriber = FrameSubscriber(include_images)
        with self._subscribers_lock:
            self._subscribers += (subscriber,)
        try:
            yield subscriber
        finally:
            with self._subscribers_lock:
                self._subscribers = tuple(other for other in self._subscribers if other is not subscriber)


def _to_rounded_list(values: FloatArray) -> Any:
    return values.round(DETECTION_DECIMALS).tolist()
