"""The service's counting: the pipeline, and the state that outlives it across reloads and restarts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from transom.algorithms.interfaces import Detector
from transom.algorithms.types import Track
from transom.appliance.analytics.aggregator import AnalyticsAggregator
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.intervals import Interval, Visibility
from transom.appliance.analytics.reset_clock import UtcMapping
from transom.appliance.analytics.state import AnalyticsState
from transom.appliance.analytics.status import AnalyticsStatus
from transom.appliance.mqtt.home_assistant import build_discovery_messages
from transom.appliance.pipeline.factory import create_pipeline, reconfigure_pipeline
from transom.appliance.pipeline.frame_pipeline import FramePipeline
from transom.appliance.pipeline.scheduler import Scheduler
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.settings.memory_budget import check_memory_budget
from transom.appliance.settings.schema import Settings
from transom.appliance.storage.epoch_state import ClockState, CountingProgress, attach_clock_state
from transom.common.config.section import ConfigValidationError
from transom.common.errors import SettingsError
from transom.common.protocol.events import Event
from transom.hal.camera.base import Capture

CAMERA_GEOMETRY_FIELDS = (
    "source",
    "number",
    "device",
    "url",
    "path",
    "sensor_mode",
    "size",
    "rotate",
    "mirror",
)


@dataclass(frozen=True)
class SessionState:
    """What a session stores for the next run.

    Attributes:
        clock_state: The clock that `progress` refers to. None if nothing has been stored yet.
        progress: The next track ID and the open intervals.
        analytics: The occupancy, the alerts of locations, and the Home Assistant entities.
        device_alerts: The detail of each active device alert, by name.
    """

    clock_state: ClockState | None
    progress: CountingProgress
    analytics: AnalyticsState
    device_alerts: dict[str, str]


def require_memory_for_frame_size(settings: Settings, size: tuple[int, int]) -> None:
    """Raise `SettingsError` if a pipeline for images of `size` (width, height) exceeds the memory budget."""
    try:
        check_memory_budget(settings, size)
    except ConfigValidationError as error:
        width, height = size
        raise SettingsError(f"for images of {width}x{height}, budget.memory_mb {error}") from None


def _has_same_image(previous: CameraSettings, new: CameraSettings) -> bool:
    """Return whether a person has the same image position under both camera settings."""
    return all(getattr(previous, name) == getattr(new, name) for name in CAMERA_GEOMETRY_FIELDS)


class CountingSession:
    """Turns captures and the passage of time into events.

    Only `request_occupancy_correction` may be called from a thread other than the frame thread.

    Args:
        settings: The validated configuration.
        scheduler: The scheduler of the pipeline.
        clock_state: The current mapping from `t` to UTC.
        restored_state: The previous run's state. The caller must have reported its unsent counts.
        detector: Replaces the configured detector.

    Attributes:
        pipeline: None until the first frame gives the image size.
        discovery_messages: The retained Home Assistant messages, by topic.
    """

    def __init__(
        self,
        settings: Settings,
        scheduler: Scheduler,
        clock_state: ClockState,
        restored_state: SessionState,
        detector: Detector | None = None,
    ) -> None:
        self.settings = settings
        self.scheduler = scheduler
        self.pipeline: FramePipeline | None = None
        analytics = restored_state.analytics
        self.alerts = AlertRegistry(analytics.location_alerts, restored_state.device_alerts)
        self.discovery_messages, self._announced_entities = build_discovery_messages(
            settings, analytics.announced_entities
        )
        self._clock_state = clock_state
        self._detector = detector
        self._first_track_id = restored_state.progress.next_track
        # Interval times are relative to a boot, so only those of the current boot can be continued.
        previous_clock = restored_state.clock_state
        is_same_boot = previous_clock is not None and previous_clock.boot == clock_state.boot
        intervals = msgspec.convert(restored_state.progress.intervals, list[Interval]) if is_same_boot else []
        self._aggregator = AnalyticsAggregator(
            settings,
            self.alerts,
            utc_mapping=self._get_utc_mapping(),
            area_states=analytics.areas,
            previous_intervals=intervals,
        )

    @property
    def tracks(self) -> Sequence[Track]:
        return () if self.pipeline is None else self.pipeline.tracks

    def start(self, t: float) -> list[Event]:
        """Open the first interval, and return each area's initial occupancy."""
        return self.advance(t)

    def process_frame(self, capture: Capture, visibility: Visibility = "clear") -> list[Event]:
        """Return the events of a frame. The first frame allocates the pipeline.

        Raises:
            SettingsError: If the pipeline for the first frame's size exceeds the memory budget.
        """
        if self.pipeline is None:
            height, width = capture.image.shape[:2]
            self.pipeline = self._create_pipeline((width, height))
        return self.pipeline.process_frame(capture, visibility)

    def advance(self, t: float) -> list[Event]:
        """Return the events that are due at time `t`, in an iteration without a frame."""
        return self._aggregator.advance_without_frame(t)

    def set_clock(self, t: float, clock_state: ClockState) -> list[Event]:
        """Follow a changed clock. The returned events must be stored with the previous clock state."""
        self._clock_state = clock_state
        return self._aggregator.set_utc_mapping(t, self._get_utc_mapping())

    def reload(self, t: float, settings: Settings, scheduler: Scheduler) -> list[Event]:
        """Continue under `settings`, and return the final events of what they remove.

        The people in view are kept, unless the camera's image changes. `scheduler` replaces the current one,
        with its cost estimates and counters, only if the latency budget or the pipeline changes.
        """
        previous = self.settings
        events = []
        if self.pipeline is not None and _has_same_image(previous.camera, settings.camera):
            events += reconfigure_pipeline(self.pipeline, t, previous, settings, detector=self._detector)
            if settings.budget.latency_ms != previous.budget.latency_ms:
                self.scheduler = scheduler
                self.pipeline.scheduler = scheduler
        else:
            events += self._release_pipeline()
            self.scheduler = scheduler
        self.settings = settings
        self.discovery_messages, self._announced_entities = build_discovery_messages(
            settings, self._announced_entities
        )
        return events + self._aggregator.reconfigure(t, settings)

    def finish(self, t: float) -> list[Event]:
        """End all tracks and the open intervals, and return the remaining events."""
        return self._release_pipeline() + self._aggregator.finish(t)

    def export_state(self, t: float) -> SessionState:
        """Return a snapshot that agrees with the events returned so far."""
        checkpoint = self._aggregator.intervals.create_checkpoint(t)
        progress = CountingProgress(
            self._first_track_id if self.pipeline is None else self.pipeline.tracker.next_id,
            msgspec.to_builtins(checkpoint.open_intervals),
            attach_clock_state(checkpoint.unreported_counts, self._clock_state),
        )
        analytics = AnalyticsState(
            areas=self._aggregator.copy_area_states(),
            location_alerts=self.alerts.list_location_alerts(),
            announced_entities=self._announced_entities,
        )
        return SessionState(self._clock_state, progress, analytics, self.alerts.device_alerts)

    def get_status(self) -> AnalyticsStatus:
        return self._aggregator.get_status()

    def request_occupancy_correction(self, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Queue a correction. See `AnalyticsAggregator.request_occupancy_correction`."""
        return self._aggregator.request_occupancy_correction(arguments)

    def _get_utc_mapping(self) -> UtcMapping:
        return UtcMapping(self._clock_state.offset_s, self._clock_state.synced)

    def _release_pipeline(self) -> list[Event]:
        if self.pipeline is None:
            return []
        events = self.pipeline.finish_tracks()
        self._first_track_id = self.pipeline.tracker.next_id
        self.pipeline = None
        return events

    def _create_pipeline(self, size: tuple[int, int]) -> FramePipeline:
        require_memory_for_frame_size(self.settings, size)
        return create_pipeline(
            self.settings,
            size,
            scheduler=self.scheduler,
            detector=self._detector,
            aggregator=self._aggregator,
            first_track_id=self._first_track_id,
        )
