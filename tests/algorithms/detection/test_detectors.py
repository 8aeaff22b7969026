"""Requirements that every registered detector meets in the real pipeline."""

import tracemalloc
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import pytest

from tests.support.scripted_detector import select_crossings
from tests.support.video_helpers import (
    FPS,
    SIZE,
    UPWARD_ROUTE,
    collect_events,
    create_site_pipeline,
    render_walkers,
)
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.common.units import MIB
from transom.hal.camera.base import Capture

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("detector", [method.name for method in list_methods("detector")]),
]

SCENE_SEED = 4
UNTRACED_LIBRARY_MB = {"centre-net": 25}
"""Memory that the method declares, but that tracemalloc cannot see."""


class MemoryProfile(NamedTuple):
    retained_mb: list[float]
    """After each frame."""
    peak_mb: float
    estimated_mb: float


def render_one_walker():
    return render_walkers(UPWARD_ROUTE, seed=SCENE_SEED)


def render_empty_scene():
    return render_walkers(seed=SCENE_SEED, duration_s=2)


def get_directions(events):
    return [crossing.dir for crossing in select_crossings(events)]


@cache
def collect_one_walker_events(detector):
    return collect_events(render_one_walker(), detector=detector)


@cache
def profile_memory(detector):
    size = (240, 180)
    sections = {"detector": detector, "scene": {"shoulder_width": 0.05}}
    images = [cv2.resize(image, size) for image in render_one_walker()[20:50:3]]
    create_site_pipeline(size, **sections)  # Loads the kernels before tracing starts.
    tracemalloc.start()
    try:
        pipeline = create_site_pipeline(size, **sections)
        retained_mb = []
        for index, image in enumerate(images * 3):
            pipeline.process_frame(Capture(3 * index / FPS, image, 0.0))
            current_bytes, peak_bytes = tracemalloc.get_traced_memory()
            retained_mb.append(current_bytes / MIB)
    finally:
        tracemalloc.stop()
    choice = choose_method("detector", detector)
    estimated_mb = choice.method.estimate_memory_mb(choice.options, Setup(pipeline.view, max_tracks=128))
    return MemoryProfile(retained_mb, peak_bytes / MIB + UNTRACED_LIBRARY_MB.get(detector, 0), estimated_mb)


def test_empty_scene_produces_no_events(detector):
    assert collect_events(render_empty_scene(), detector=detector) == []


def test_one_walker_is_counted_once_at_crossing_time(detector):
    (crossing,) = select_crossings(collect_one_walker_events(detector))
    assert crossing.dir == "in"
    assert crossing.t == pytest.approx(2.5, abs=0.3)


def test_events_are_identical_on_second_run(detector):
    assert collect_events(render_one_walker(), detector=detector) == collect_one_walker_events(detector)


def test_walker_is_counted_in_grey_images(detector):
    images = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in render_one_walker()]
    assert get_directions(collect_events(images, detector=detector)) == ["in"]


def test_walker_is_counted_when_odd_resolution_changes_during_crossing(detector):
    images = [
        cv2.resize(image, (157, 119) if index < 37 else (321, 241))
        for index, image in enumerate(render_one_walker())
    ]
    assert get_directions(collect_events(images, detector=detector)) == ["in"]


@pytest.mark.parametrize(("size", "shoulder_width"), [((17, 19), 0.8), ((400, 16), 0.05), ((16, 120), 0.5)])
def test_detections_stay_within_image_of_extreme_shape(detector, size, shoulder_width):
    pipeline = create_site_pipeline(size, detector=detector, scene={"shoulder_width": shoulder_width})
    half_extent = np.divide(size, 2 * size[0])
    images = render_one_walker()
    for index, image in enumerate(images[:3] + images[30:38]):
        pipeline.process_frame(Capture(index / 5, cv2.resize(image, size), 0.0))
        distances_outside = np.abs(pipeline.detections.points - half_extent) - half_extent
        assert (distances_outside < shoulder_width / 2).all()


def test_walker_is_counted_when_timestamp_repeats(detector):
    pipeline = create_site_pipeline(SIZE, detector=detector)
    events = []
    for index, image in enumerate(render_one_walker()):
        t = 32 / FPS if index == 33 else index / FPS
        events += pipeline.process_frame(Capture(t, image, 0.0))
    events += pipeline.finish()
    assert get_directions(events) == ["in"]


def test_no_crossing_when_timestamp_repeats_as_person_appears(detector):
    pipeline = create_site_pipeline(SIZE, detector=detector)
    images = render_one_walker()
    events = []
    for t, index in ((0, 0), (0.3, 1), (0.6, 2), (0.9, 33), (0.9, 34)):
        events += pipeline.process_frame(Capture(t, images[index], 0.0))
    assert select_crossings(events) == []


def test_walker_is_counted_after_whole_scene_changes(detector):
    other_scene = [~image // 3 for image in render_empty_scene()]
    images = other_scene + 2 * render_empty_scene() + render_one_walker()
    assert get_directions(collect_events(images, detector=detector)) == ["in"]


def test_retained_memory_does_not_grow(detector):
    retained_mb = profile_memory(detector).retained_mb
    assert max(retained_mb[20:]) - max(retained_mb[10:20]) < 0.3


def test_peak_memory_matches_estimate(detector):
    profile = profile_memory(detector)
    assert 0.6 < profile.peak_mb / profile.estimated_mb < 1.1
