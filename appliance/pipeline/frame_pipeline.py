"""The frame step, which the service, replay, tests and benchmarks all run. `factory` builds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import (
    CascadeDetector,
    Detector,
    MultiObjectTracker,
    RateLimitedDetector,
    ReIdentifier,
    VisualTrackingStage,
)
from transom.algorithms.types import EMPTY_DETECTIONS, CellMask, Detections, FloatArray, Frame, Image, Track
from transom.appliance.analytics.aggregator import AnalyticsAggregator
from transom.appliance.analytics.heat_map import HeatMapper
from transom.appliance.analytics.intervals import Visibility
from transom.appliance.pipeline.counting_stage import CountingStage
from transom.appliance.pipeline.region_selector import RegionSelector
from transom.appliance.pipeline.scheduler import Scheduler, StageName
from transom.common.protocol.events import Event
from transom.hal.camera.base import Capture

DETECTOR_OVERHEAD_FRACTION = 0.05
"""The fixed cost of a detector call, relative to its cost for all cells."""


class TrackObserver(Protocol):
    """Receives the tracks of every decided frame, for example to write them to a file."""

    def update(self, t: float, tracks: Sequence[Track]) -> None:
        """Receive the tracks at time `t`. A track that is missing from `tracks` has ended."""

    def finish(self) -> None:
        """Receive the end of the input."""


@dataclass(frozen=True)
class VisionComponents:
    """The components that turn images into tracks. `tracker` already applies `reidentifier` to its IDs."""

    detector: Detector
    tracker: MultiObjectTracker
    visual_tracking: VisualTrackingStage | None
    reidentifier: ReIdentifier | None


class FramePipeline:
    """Turns captures into events. Use it from one thread only.

    Attributes:
        detections: The detector's output for the last frame that was not skipped.
        tracks: The confirmed tracks at time `tracker.t`.
        is_frame_skipped: Whether the last frame was skipped without a detection pass.
        track_observers: Callers may append to this list.
    """

    def __init__(
        self,
        view: View,
        scheduler: Scheduler,
        vision: VisionComponents,
        region_selector: RegionSelector,
        counting: CountingStage,
        aggregator: AnalyticsAggregator,
    ) -> None:
        self.scheduler = scheduler
        self.counting = counting
        self.aggregator = aggregator
        self.detections = EMPTY_DETECTIONS
        self.tracks: Sequence[Track] = ()
        self.is_frame_skipped = False
        self.track_observers: list[TrackObserver] = []
        self._last_frame_t: float | None = None
        self.set_vision(view, vision, region_selector)

    @property
    def tracker(self) -> MultiObjectTracker:
        return self.vision.tracker

    @property
    def lines(self) -> list[Line]:
        return self.counting.lines

    @property
    def heat_map(self) -> HeatMapper | None:
        return self.counting.analytics.heat_map

    def set_vision(self, view: View, vision: VisionComponents, region_selector: RegionSelector) -> None:
        """Use these components from the next frame on. Call `flush_tracker` before replacing the tracker."""
        self.view = view
        self.vision = vision
        self._region_selector = region_selector
        self._rate_limit = vision.detector if isinstance(vision.detector, RateLimitedDetector) else None
        self._cascade = vision.detector if isinstance(vision.detector, CascadeDetector) else None
        row_count, column_count = view.grid_shape
        self._detector_overhead_cells = DETECTOR_OVERHEAD_FRACTION * row_count * column_count

    def process_frame(self, capture: Capture, visibility: Visibility = "clear") -> list[Event]:
        """Return all events that this frame confirms, including occupancy and interval counts.

        Args:
            capture: A BGR or greyscale image and its time. An image of another size is resized to the view.
            visibility: Whether the time since the previous frame counts as observed.
        """
        self._last_frame_t = capture.t
        self.scheduler.begin_frame(capture.arrival_time_s)
        events = self.aggregator.advance(capture.t)
        motion = self._detect_motion(capture)
        self.is_frame_skipped = motion is None
        if motion is None:
            self.scheduler.record_latency()
        else:
            frame, motion_cells = motion
            observed_cells = self._detect_people(frame, motion_cells)
            detections = self._add_synthetic_detections(frame)
            self._observe_appearance(frame)
            with self.scheduler.measure_stage(StageName.COUNTING):
                tracks = self.tracker.update(detections, observed_cells)
                events += self._count_tracks(self.tracker.t, tracks)
            self.scheduler.record_latency()
            self._update_background(frame)
        return events + self.aggregator.record_frame(capture.t, visibility)

    def process_tracks(self, t: float, tracks: Sequence[Track]) -> list[Event]:
        """Like `process_frame`, for tracks from another source, such as ground truth."""
        self._last_frame_t = t
        events = self.aggregator.advance(t)
        events += self._count_tracks(t, tracks)
        return events + self.aggregator.record_frame(t, "clear")

    def finish(self) -> list[Event]:
        """End all tracks and the open intervals at the last frame, and return the remaining events."""
        events = self.finish_tracks()
        if self._last_frame_t is not None:
            events += self.aggregator.finish(self._last_frame_t)
        return events

    def finish_tracks(self) -> list[Event]:
        """End all tracks, and return their remaining events. The intervals stay open."""
        events = self.flush_tracker()
        self.tracks = ()
        for observer in self.track_observers:
            observer.finish()
        return events + self.aggregator.add_events(self.counting.finish())

    def flush_tracker(self) -> list[Event]:
        """Count the frames that the tracker has deferred."""
        events = []
        while (tracks := self.tracker.flush_oldest_frame()) is not None:
            events += self._count_tracks(self.tracker.t, tracks)
        return events

    def get_boxes(self) -> dict[int, FloatArray]:
        """Return the box of each track that was observed at time `tracker.t`, keyed by track ID."""
        return self.tracker.get_boxes()

    def _detect_motion(self, capture: Capture) -> tuple[Frame, CellMask] | None:
        """Return the frame and its cells with motion, or None if the frame is skipped."""
        limit = self._rate_limit
        if limit is not None and not self.scheduler.grant_detection_pass(capture.t, limit.min_interval_s):
            return None
        with self.scheduler.measure_stage(StageName.MOTION):
            frame = self._create_frame(capture)
            motion_cells = self.vision.detector.detect_motion(frame)
        return None if motion_cells is None else (frame, motion_cells)

    def _create_frame(self, capture: Capture) -> Frame:
        image: Image = capture.image
        height, width = image.shape[:2]
        if (width, height) != self.view.size:
            image = cv2.resize(image, self.view.size, interpolation=cv2.INTER_AREA)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        return Frame(capture.t, image)

    def _detect_people(self, frame: Frame, motion_cells: CellMask) -> CellMask:
        """Set `detections`, and return the cells that the detector processed."""
        with self.scheduler.measure_stage(StageName.PREDICTION):
            predicted_positions = self.tracker.predict(frame.t)
            request = self._region_selector.request_cells(motion_cells, predicted_positions, self.tracks)
        granted_count = 0
        if request.cell_count > 0:
            granted_count = self.scheduler.grant_cells(
                request.cell_count, request.urgent_cell_count, self._detector_overhead_cells
            )
        cells = self._region_selector.select_cells(frame.t, granted_count)
        self.detections = EMPTY_DETECTIONS
        if granted_count > 0:
            with self.scheduler.measure_stage(
                StageName.DETECTION, granted_count + self._detector_overhead_cells
            ):
                self.detections = self._remove_ignored(self.vision.detector.detect(frame, cells))
            self._refine_detections(frame)
        return cells

    def _refine_detections(self, frame: Frame) -> None:
        if self._cascade is None:
            return
        requested_count = self._cascade.request_refinement(self._region_selector.line_distances)
        if requested_count == 0:
            return
        granted_count = self.scheduler.grant_units(StageName.REFINEMENT, requested_count)
        if granted_count > 0:
            with self.scheduler.measure_stage(StageName.REFINEMENT, granted_count):
                self.detections = self._remove_ignored(self._cascade.refine(frame, granted_count))

    def _add_synthetic_detections(self, frame: Frame) -> Detections:
        visual_tracking = self.vision.visual_tracking
        if visual_tracking is None:
            return self.detections
        requested_count = visual_tracking.count_requested_updates(self.detections)
        granted_count = self.scheduler.grant_units(StageName.VISUAL_TRACKING, requested_count)
        if granted_count == 0:
            return self.detections
        with self.scheduler.measure_stage(StageName.VISUAL_TRACKING, granted_count):
            detections = visual_tracking.add_synthetic_detections(frame, self.detections, granted_count)
            return self._remove_ignored(detections)

    def _observe_appearance(self, frame: Frame) -> None:
        reidentifier = self.vision.reidentifier
        if reidentifier is None:
            return
        granted_count = self.scheduler.grant_units(StageName.REIDENTIFICATION, len(self.detections))
        if granted_count > 0:
            with self.scheduler.measure_stage(StageName.REIDENTIFICATION, granted_count):
                reidentifier.observe_appearance(frame, self.detections.select_highest_scoring(granted_count))

    def _count_tracks(self, t: float, tracks: Sequence[Track]) -> list[Event]:
        self.tracks = tracks
        for observer in self.track_observers:
            observer.update(t, tracks)
        return self.aggregator.add_events(self.counting.update(t, tracks))

    def _update_background(self, frame: Frame) -> None:
        self.scheduler.run_background_update(
            lambda: self.vision.detector.update_background(frame, self.tracker.get_confirmed_positions())
        )

    def _remove_ignored(self, detections: Detections) -> Detections:
        if not self.view.has_ignore_regions:
            return detections
        return detections.select(np.flatnonzero(~self.view.compute_ignore_mask(detections.points)))
