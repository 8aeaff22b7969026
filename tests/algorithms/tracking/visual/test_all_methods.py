"""Requirements that every visual tracker must meet on its own."""

import tracemalloc

import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import (
    FLOOR,
    create_noisy_frame,
    render_plain_scene,
    run_tracker,
)
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import SHOULDER_WIDTH, SIZE
from transom import VisualTracker, create_visual_tracker, list_visual_trackers
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method
from transom.common.units import MIB

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("name", list_visual_trackers())]


def track_images(tracker, images, box):
    return [tracker.init(images[0], box), *map(tracker.update, images[1:])]


def render_grey_scene(index):
    return render_plain_scene(index).min(axis=2, keepdims=True).repeat(3, axis=2)


@for_each_seed
@pytest.mark.parametrize("scene", [render_plain_scene, render_grey_scene])
def test_tracker_follows_plain_target_with_high_confidence(name, scene, seed):
    run = run_tracker(name, scene, seed)
    assert run.errors_pixels.max() < 6
    assert np.median(run.confidences) > 0.6


def test_init_discards_previous_target(name):
    used_tracker = run_tracker(name, render_plain_scene, seed=0, frame_count=12).tracker
    images = [create_noisy_frame(render_plain_scene(30 - index), index).image for index in range(8)]

    def track_frames(tracker):
        return [(result.box, result.confidence) for result in track_images(tracker, images, (86, 18, 30, 34))]

    assert track_frames(VisualTracker(used_tracker)) == track_frames(create_visual_tracker(name))


@for_each_seed
def test_update_reports_low_confidence_without_learning_when_target_is_occluded(name, seed, monkeypatch):
    tracker = run_tracker(name, render_plain_scene, seed, frame_count=12).tracker
    monkeypatch.setattr(tracker, "_update_model", lambda frame: pytest.fail("the model was updated"))
    confidences = [tracker.update(create_noisy_frame(FLOOR + 80, index, seed)) for index in range(3)]
    assert max(confidences) < 0.35


@for_each_seed
@pytest.mark.parametrize("box", [(-2, -2, 4, 4), (-15, 17.5, 90, 5), (41, 17, 40, 40)])
def test_result_stays_valid_for_extreme_box_on_noise(name, box, seed):
    width = 61
    height = 37
    noise_images = np.random.default_rng(seed).integers(0, 256, (4, height, width, 3), np.uint8)
    images = [np.zeros((height, width, 3), np.uint8), *noise_images]
    for ordered_images in (images, images[::-1]):
        for result in track_images(create_visual_tracker(name, seed=seed), ordered_images, box):
            left, top, box_width, box_height = result.box
            assert 0 <= round(left + box_width / 2, 6) <= width
            assert 0 <= round(top + box_height / 2, 6) <= height
            assert min(box_width, box_height) > 0
            assert all(np.isfinite(contour).all() for contour in result.contours)
            assert 0 <= result.confidence <= 1


def test_memory_use_stays_at_declared_estimate(name):
    choice = choose_method("follower", name, pool=4)
    setup = Setup(View(SIZE, SHOULDER_WIDTH), 8)
    pool = choice.build(setup)
    images = [create_noisy_frame(render_plain_scene(index), index).image for index in range(30)]

    def run_trackers(trackers):
        for tracker in trackers:
            track_images(VisualTracker(tracker), images, (19, 32, 32, 32))
        return tracemalloc.get_traced_memory()

    tracemalloc.start()
    try:
        trackers = [pool.create_tracker() for _ in range(4)]
        first_pass_bytes, _ = run_trackers(trackers)
        second_pass_bytes, peak_bytes = run_trackers(trackers)
    finally:
        tracemalloc.stop()
    assert second_pass_bytes - first_pass_bytes < 50_000
    assert 0.4 < peak_bytes / MIB / choice.method.estimate_memory_mb(choice.options, setup) < 1.2
