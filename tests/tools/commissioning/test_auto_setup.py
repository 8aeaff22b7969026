import math

import numpy as np
import pytest

from tests.support.commands import build_settings
from transom.algorithms.geometry.scale_ramp import ScaleRamp
from transom.algorithms.geometry.view import View
from transom.benchmarks.accuracy.auto_setup import ClipResult, check_results
from transom.common.errors import TransomError
from transom.hal.camera.base import Capture
from transom.tools.commissioning.auto_setup.mount_check import check_image, check_motion, check_scale
from transom.tools.commissioning.auto_setup.moving_regions import find_moving_regions
from transom.tools.commissioning.auto_setup.observation import Walk
from transom.tools.commissioning.auto_setup.proposal import create_scene, propose_setup
from transom.tools.commissioning.auto_setup.scale_fit import fit_scale
from transom.tools.commissioning.auto_setup.scale_search import WidthMeasurement
from transom.tools.commissioning.frame_buffer import FrameBuffer
from transom.tools.evaluation.labelled_clips import ErrorCounts
from transom.tools.replay.progress import show_progress

SIZE = (192, 144)
VIEW = View(SIZE, 0.1)
SCREEN = np.s_[20:60, 130:180]
SCREEN_CENTRE = np.array([[155, 40]]) / SIZE[0]


def measure_widths(rng, positions, true_widths):
    """Add 7% of noise, and make a tenth of the people children."""
    widths = (
        true_widths
        * rng.lognormal(0, 0.07, len(positions))
        * rng.choice([1, 0.65], len(positions), p=[0.9, 0.1])
    )
    return [
        WidthMeasurement(tuple(position), width, 1) for position, width in zip(positions, widths, strict=True)
    ]


@pytest.mark.parametrize("seed", range(10))
def test_fit_recovers_ramp_in_any_direction(seed):
    rng = np.random.default_rng(seed)
    angle = rng.uniform(0, math.tau)
    positions = rng.uniform((0, 0), (1, VIEW.aspect), (400, 2))
    true_widths = 0.1 + 0.1 * (positions - (0.5, 0.375)) @ (math.cos(angle), math.sin(angle))
    scale_points = fit_scale(measure_widths(rng, positions, true_widths), VIEW)
    fitted_widths = create_scene(scale_points).create_view(SIZE).compute_shoulder_widths(positions)
    assert np.abs(np.log(fitted_widths / true_widths)).mean() < 0.04


@pytest.mark.parametrize("seed", range(10))
def test_fit_gives_one_width_for_level_view(seed):
    rng = np.random.default_rng(seed)
    positions = rng.uniform((0, 0), (1, VIEW.aspect), (100, 2))
    (scale_point,) = fit_scale(measure_widths(rng, positions, np.full(100, 0.1)), VIEW)
    assert scale_point.shoulder_width == pytest.approx(0.1, rel=0.05)


def buffer_frames(create_image, interval_s=0.3):
    return FrameBuffer((Capture(index * interval_s, create_image(index), 0) for index in range(20)), 60)


def draw_flashing_area(area):
    def create_image(index):
        image = np.full((*SIZE[::-1], 3), 120, np.uint8)
        image[area] = 60 + 120 * (index % 2)
        return image

    return buffer_frames(create_image)


def create_walk(x):
    return Walk(np.linspace(0, 1, 20), np.linspace((x, 0), (x, VIEW.aspect), 20), [])


def test_screen_beside_traffic_is_masked():
    regions = find_moving_regions(draw_flashing_area(SCREEN), [create_walk(0.3)], VIEW)
    masked_view = View(SIZE, 0.1, ignore_regions=regions.masks)
    assert masked_view.compute_ignore_mask(SCREEN_CENTRE).all()
    assert not masked_view.compute_ignore_mask(create_walk(0.6).positions).any()
    assert check_motion(regions) == []


def test_moving_area_in_traffic_is_reported_and_no_walk_is_masked():
    walk = create_walk(0.8)
    regions = find_moving_regions(draw_flashing_area(SCREEN), [walk], VIEW)
    assert not View(SIZE, 0.1, ignore_regions=regions.masks).compute_ignore_mask(walk.positions).any()
    assert "where people walk" in check_motion(regions)[0]


def test_flicker_is_reported_and_not_masked():
    regions = find_moving_regions(draw_flashing_area(np.s_[:]), [], VIEW)
    assert regions.masks == []
    assert "flicker" in check_motion(regions)[0]


def test_vibrating_edges_are_not_masked():
    tiles = np.kron(np.indices((9, 12)).sum(axis=0) % 2, np.ones((16, 16)))
    image = np.dstack([60 + 120 * tiles] * 3).astype(np.uint8)
    regions = find_moving_regions(buffer_frames(lambda index: np.roll(image, index % 2, axis=1)), [], VIEW)
    assert regions == ([], False, False)


@pytest.mark.parametrize(
    ("scale", "expected_problems"),
    [
        (0.1, []),
        (0.02, ["People are too small: shoulders span 6 pixels"]),
        (0.3, ["People are in view for only a step or two"]),
        (ScaleRamp((0.5, 0), 0.05, (0.5, 0.75), 0.15), ["The camera is tilted steeply: near people are 3.0"]),
    ],
)
def test_unsuitable_scale_is_explained(scale, expected_problems):
    problems = check_scale(View(SIZE, scale), create_walk(0.5).positions, image_width_px=320)
    assert len(problems) == len(expected_problems)
    assert all(map(str.startswith, problems, expected_problems))


def test_low_frame_rate_is_explained():
    image = np.full((*SIZE[::-1], 3), 120, np.uint8)
    assert check_image(buffer_frames(lambda _: image, interval_s=0.1)) == []
    assert "Only 2.1 frames" in check_image(buffer_frames(lambda _: image, interval_s=0.5))[0]


@pytest.mark.slow
def test_failure_in_darkness_names_the_cause():
    frames = buffer_frames(lambda _: np.full((*SIZE[::-1], 3), 10, np.uint8), interval_s=0.01)
    with pytest.raises(TransomError, match=r"Nobody was seen walking\. The image is too dark"):
        propose_setup(frames, build_settings(), show_progress)


@pytest.mark.parametrize(("missed_count", "is_goal_missed"), [(1, False), (3, True)])
def test_benchmark_fails_above_accuracy_loss_limit(missed_count, is_goal_missed):
    result = ClipResult(ErrorCounts(100, 0, 0), ErrorCounts(100, missed_count, 0))
    assert bool(check_results({"ordinary": [result]}).missed_goals) == is_goal_missed
