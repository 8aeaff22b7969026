"""Builds the frame pipeline from the settings. Every caller gets its pipeline here."""

from dataclasses import replace

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.detection.calibrated import build_calibrated_detector
from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.algorithms.interfaces import Detector, ReIdentifier
from transom.algorithms.registry import Setup
from transom.algorithms.tracking.factory import create_tracker
from transom.appliance.analytics.aggregator import AnalyticsAggregator
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.pipeline.counting_stage import CountingStage
from transom.appliance.pipeline.frame_pipeline import FramePipeline, VisionComponents
from transom.appliance.pipeline.region_selector import RegionSelector
from transom.appliance.pipeline.scheduler import Scheduler
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Event
from transom.hal.clock import BootClock
from transom.hal.inference.loader import load_backend


def create_setup(view: View, max_tracks: int) -> Setup:
    """Return a `Setup` with which every method can be built, including those that load a model."""
    return Setup(view, max_tracks, load_model=load_backend)


def create_pipeline(
    settings: Settings,
    size: tuple[int, int],
    *,
    scheduler: Scheduler | None = None,
    detector: Detector | None = None,
    aggregator: AnalyticsAggregator | None = None,
    first_track_id: int = 1,
) -> FramePipeline:
    """Allocate a pipeline, load its models and compile its kernels.

    Args:
        settings: The validated configuration.
        size: The image's (width, height) in pixels.
        scheduler: By default, one that sheds nothing, so that the same input always gives the same events.
        detector: Replaces the configured detector.
        aggregator: One that continues from stored state. By default, all counts start from zero.
        first_track_id: The ID of the first confirmed track.
    """
    view = settings.scene.create_view(size)
    aggregator = aggregator or AnalyticsAggregator(settings, AlertRegistry())
    counting = CountingStage(settings, view, aggregator.alerts, aggregator.get_utc_offset_s)
    return FramePipeline(
        view,
        scheduler or Scheduler(BootClock()),
        _create_vision_components(settings, view, detector, first_track_id),
        _create_region_selector(settings, view, counting.lines),
        counting,
        aggregator,
    )


def reconfigure_pipeline(
    pipeline: FramePipeline,
    t: float,
    previous_settings: Settings,
    settings: Settings,
    *,
    detector: Detector | None = None,
) -> list[Event]:
    """Apply `settings` to a running pipeline, without losing the people in view.

    The detector and the tracker are rebuilt only if their own settings changed. The people of a replaced
    tracker are stitched to the new tracker's tracks. The caller reconfigures the aggregator afterwards.

    Args:
        pipeline: A pipeline whose camera keeps its image size and orientation.
        t: The time of the change.
        previous_settings: The settings that `pipeline` has now.
        settings: The new settings.
        detector: As for `create_pipeline`.

    Returns:
        The final events of the components that were removed or replaced.
    """
    view = settings.scene.create_view(pipeline.view.size)
    setup = create_setup(view, settings.budget.max_tracks)
    is_setup_changed = (
        settings.scene != previous_settings.scene
        or settings.budget.max_tracks != previous_settings.budget.max_tracks
    )
    vision = pipeline.vision
    if detector is None and (is_setup_changed or settings.detector != previous_settings.detector):
        vision = replace(vision, detector=build_calibrated_detector(settings.detector, setup))
    events = []
    if is_setup_changed or settings.tracker != previous_settings.tracker:
        events += pipeline.flush_tracker()
        vision = _create_vision_components(settings, view, vision.detector, pipeline.tracker.next_id)
    events += pipeline.aggregator.add_events(pipeline.counting.reconfigure(t, settings, view))
    pipeline.set_vision(view, vision, _create_region_selector(settings, view, pipeline.lines))
    return events


def _create_vision_components(
    settings: Settings, view: View, detector: Detector | None, first_track_id: int
) -> VisionComponents:
    setup = create_setup(view, settings.budget.max_tracks)
    if detector is None:
        detector = build_calibrated_detector(settings.detector, setup)
    reidentifier: ReIdentifier | None = settings.tracker.recognition.build(setup)
    tracker = create_tracker(
        setup,
        settings.tracker.motion.build(setup),
        settings.tracker.association.build(setup),
        first_track_id=first_track_id,
        reidentifier=reidentifier,
    )
    return VisionComponents(detector, tracker, settings.tracker.follower.build(setup), reidentifier)


def _create_region_selector(settings: Settings, view: View, lines: list[Line]) -> RegionSelector:
    """Give priority to the cells near the lines or, if there are no lines, near the zone outlines."""
    if lines:
        return RegionSelector(view, [line.polyline for line in lines])
    outlines = [
        Polyline(view.from_fractions([*zone.points, zone.points[0]])) for zone in settings.zones.values()
    ]
    return RegionSelector(view, outlines)
