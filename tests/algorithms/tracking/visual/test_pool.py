"""The visual trackers as a stage of the pipeline."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import RouteDetector, interpolate_position, select_crossings
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import (
    FPS,
    SHOULDER_WIDTH,
    SIZE,
    UPWARD_ROUTE,
    add_sensor_noise,
    collect_events,
    render_walkers,
)
from transom import list_visual_trackers
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.pipeline.scheduler import Scheduler, StageName
from transom.common.protocol.events import TrackStart
from transom.hal.camera.base import Capture
from transom.hal.clock import BootClock

pytestmark = pytest.mark.slow

TURNING_ROUTE = ((0, 0.25, 1.25), (1.5, 0.3, 0.68), (2.8, 0.62, 0.62), (4.2, 0.66, 0.2))


class GapResult(NamedTuple):
    mean_error_shoulders: float
    events: list


@cache
def render_turning_walker(seed):
    """Return the clip. Seeds above 0 add 1 grey level of noise, which exposes a dependence on rounding."""
    images = render_walkers(TURNING_ROUTE)
    if seed == 0:
        return images
    return [add_sensor_noise(image + 0.5, 1000 * seed + index, 1.0) for index, image in enumerate(images)]


@cache
def run_detection_gap(name, seed=0, repeated_frame_index=None, **tracker_settings):
    """Run the pipeline on a person who turns while the detector misses them for 1.6 s."""
    follower = name if name == "none" else {"method": name, "seed": seed}
    settings = build_settings(tracker={"follower": follower, **tracker_settings})
    view = settings.scene.create_view(SIZE)
    route = [(t, x, y * view.aspect) for t, x, y in TURNING_ROUTE]
    detector = RouteDetector([route], view, is_hidden=lambda t: t < 0.8 or 1.4 < t < 3)
    pipeline = create_pipeline(settings, SIZE, detector=detector)
    events = []
    errors = []
    for index, image in enumerate(render_turning_walker(seed)):
        t = (index - 1 if index == repeated_frame_index else index) / FPS
        events += pipeline.process_frame(Capture(t, image, 0.0))
        if 1.4 < t < 2.7:
            offsets = pipeline.tracker.predict(pipeline.tracker.t) - interpolate_position(route, t)
            errors.append(np.linalg.norm(offsets, axis=1).min(initial=1))
    events += pipeline.finish()
    return GapResult(np.mean(errors) / SHOULDER_WIDTH, events)


@for_each_seed
@pytest.mark.parametrize("name", list_visual_trackers())
def test_tracker_halves_coasting_error_when_undetected_person_turns(name, seed):
    coasting_error = run_detection_gap("none").mean_error_shoulders
    assert run_detection_gap(name, seed).mean_error_shoulders < coasting_error / 2


@for_each_seed
@pytest.mark.parametrize("name", list_visual_trackers())
def test_pipeline_counts_one_crossing_when_undetected_person_turns(name, seed):
    assert [crossing.dir for crossing in select_crossings(run_detection_gap(name, seed).events)] == ["in"]


def test_pool_keeps_target_when_timestamp_repeats():
    coasting_error = run_detection_gap("none").mean_error_shoulders
    assert run_detection_gap("template", repeated_frame_index=24).mean_error_shoulders < coasting_error / 2


@for_each_seed
@pytest.mark.parametrize("motion", ["extended-kalman", "particle", "box-kalman"])
@pytest.mark.parametrize("association", ["jpda", "mht"])
def test_pool_keeps_one_track_with_other_tracker_methods(motion, association, seed):
    result = run_detection_gap(
        "mean-shift", seed, motion=motion, association=association, recognition="manifold-recognition"
    )
    assert len({event.track for event in result.events if isinstance(event, TrackStart)}) == 1
    assert len(select_crossings(result.events)) == 1


def test_pool_adds_no_crossing_after_person_leaves():
    images = [*render_walkers(UPWARD_ROUTE), *render_walkers(duration_s=2)]
    resized_images = [cv2.resize(image, (157, 119)) for image in images]
    events = collect_events(resized_images, tracker={"follower": {"method": "template", "pool": 1}})
    assert [crossing.dir for crossing in select_crossings(events)] == ["in"]


def test_scheduler_sheds_visual_tracking_when_frame_is_late():
    scheduler = Scheduler(BootClock(), latency_s=0.05)
    scheduler.begin_frame(BootClock().now() - 1)
    with scheduler.measure_stage(StageName.VISUAL_TRACKING, 3):
        pass
    assert scheduler.grant_units(StageName.VISUAL_TRACKING, 3) == 0
    assert scheduler.get_counters()["people_shed"] == 3
