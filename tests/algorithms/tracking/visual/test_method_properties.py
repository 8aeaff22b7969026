"""Each visual tracker's distinguishing property, on a scene where a baseline tracker is worse."""

import math

import cv2
import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import (
    DISC_MASK,
    FLOOR,
    IMAGE_SIZE,
    RED_TINT,
    TARGET_CENTRE,
    TARGET_SIDE,
    TARGET_TEXTURE,
    create_red_texture,
    draw_target,
    get_target_position,
    render_plain_scene,
    run_tracker,
)
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import create_texture

pytestmark = [pytest.mark.slow, for_each_seed]

TARGET_SIZE = (TARGET_SIDE, TARGET_SIDE)
ROWS, COLUMNS = np.indices(TARGET_SIZE, np.float32)
SQUARE_MASK = np.ones_like(DISC_MASK)
RED_FLOOR = create_red_texture(7, IMAGE_SIZE)


def blend_textures(first_seed, fraction):
    return (1 - fraction) * create_red_texture(first_seed) + fraction * create_red_texture(first_seed + 1)


def render_camouflage(index):
    return draw_target(RED_FLOOR, TARGET_TEXTURE, get_target_position(index))


def render_partial_occlusion(index):
    occluder = np.roll(create_texture(5, TARGET_SIZE, 4, (0, 255)), index, axis=0)
    texture = np.where((COLUMNS > 12)[..., None] & (index > 3), occluder, TARGET_TEXTURE)
    return draw_target(FLOOR, texture, get_target_position(index), SQUARE_MASK)


def render_random_texture(index):
    floor = create_texture(7, IMAGE_SIZE, 5, (40, 150), planes=1)
    return draw_target(floor, create_red_texture(index), get_target_position(index))


def render_brightness_step(index):
    return render_plain_scene(index) + 60 * (index > 5)


def render_gradual_texture_change(index):
    return draw_target(RED_FLOOR, blend_textures(index // 8, index % 8 / 8), get_target_position(index))


def render_partly_scrolling_texture(index):
    scrolling = np.roll(create_texture(5, TARGET_SIZE, 6, (0, 255), planes=1), index * (index > 8), axis=1)
    texture = np.where((ROWS > 12)[..., None], scrolling, TARGET_TEXTURE)
    return draw_target(FLOOR, texture, get_target_position(index))


def render_fine_texture_on_coarse_floor(index):
    floor = create_texture(7, IMAGE_SIZE, 16, (40, 220), planes=1)
    texture = create_texture(index, TARGET_SIZE, 3, (40, 220), planes=1)
    return draw_target(floor, texture, get_target_position(index))


def render_contrast_inversion(index):
    cells = np.random.default_rng(3).integers(0, 2, (4, 4))
    pattern = np.kron(cells, np.ones((8, 8)))[..., None] * np.ones(3)
    if index // 5 % 2 == 0:
        pattern = 1 - pattern
    return draw_target(FLOOR, 20 + 215 * pattern, get_target_position(index))


def render_rotation(index):
    return draw_target(RED_FLOOR, TARGET_TEXTURE, get_target_position(index), angle_radians=0.05 * index)


def render_articulated_motion(index):
    x, y = get_target_position(index)
    swing = 4 * math.sin(index / 1.5)
    shading = create_texture(index, TARGET_SIZE, 4, (0.6, 1.2), planes=1)
    image = draw_target(FLOOR, shading * (40, 40, 220), (x - swing, y - 8), scale=0.6)
    return draw_target(image, shading * (220, 90, 30), (x + swing, y + 8), scale=0.6)


def render_bending(index):
    shifts = 5 * math.sin(index / 5) * (abs(ROWS - TARGET_CENTRE) / 8 - 1)
    texture = cv2.remap(
        np.float32(TARGET_TEXTURE), COLUMNS + shifts, ROWS, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    return draw_target(FLOOR, texture, get_target_position(index))


def assert_more_accurate(name, baseline_name, scene, seed, **options):
    error = run_tracker(name, scene, seed, **options).errors_pixels.mean()
    baseline_error = run_tracker(baseline_name, scene, seed, **options).errors_pixels.mean()
    assert error < 5
    assert error < baseline_error / 1.5


@pytest.mark.parametrize(
    ("name", "scene", "baseline_name"),
    [
        ("template", render_camouflage, "mean-shift"),
        ("fragments", render_partial_occlusion, "mean-shift"),
        ("mean-shift", render_random_texture, "template"),
        ("covariance", render_brightness_step, "mean-shift"),
        ("klt", render_gradual_texture_change, "fragments"),
        ("wsl", render_partly_scrolling_texture, "template"),
        ("ensemble", render_fine_texture_on_coarse_floor, "mean-shift"),
        ("shape-match", render_contrast_inversion, "template"),
        ("regression", render_rotation, "template"),
        ("ivt", render_rotation, "template"),
        ("online-boost", render_gradual_texture_change, "fragments"),
        ("mil", render_camouflage, "mean-shift"),
        ("blocks", render_articulated_motion, "template"),
    ],
)
def test_tracker_is_more_accurate_than_baseline(name, scene, baseline_name, seed):
    assert_more_accurate(name, baseline_name, scene, seed)


def test_colour_particles_recover_target_after_jump(seed):
    def get_position(index):
        return 30 + 24 * (index // 8), 48

    def render_jumps(index):
        return draw_target(FLOOR, TARGET_TEXTURE, get_position(index))

    assert_more_accurate("colour-particles", "template", render_jumps, seed, get_position=get_position)


def test_active_appearance_estimates_deformation(seed):
    run = run_tracker("active-appearance", render_bending, seed, frame_count=9)
    top_shift, middle_shift, bottom_shift = run.tracker.landmark_offsets[:, 0].reshape(3, 3).mean(axis=1)
    assert middle_shift - (top_shift + bottom_shift) / 2 > 3
    assert run.errors_pixels.max() < 4


def test_active_appearance_is_as_confident_as_template_under_deformation(seed):
    run = run_tracker("active-appearance", render_bending, seed, frame_count=9)
    baseline = run_tracker("template", render_bending, seed, frame_count=9)
    assert run.confidences[-1] >= baseline.confidences[-1]


def test_manifold_recognises_initial_appearance_after_many_others(seed):
    position = (80, 48)

    def render_scene(index):
        texture = TARGET_TEXTURE if index >= 112 else blend_textures(2 + index // 16, index % 16 / 16)
        return draw_target(FLOOR, texture, position, SQUARE_MASK)

    def get_final_confidence(name):
        return run_tracker(
            name, render_scene, seed, frame_count=115, get_position=lambda _: position
        ).confidences[-1]

    assert get_final_confidence("manifold") > max(0.9, get_final_confidence("template") + 0.2)


def test_kalman_snake_contour_follows_narrowing_target(seed):
    def render_narrowing(index):
        mask = DISC_MASK & (abs(COLUMNS - TARGET_CENTRE) < 16 - index / 5)
        return draw_target(FLOOR, TARGET_TEXTURE, get_target_position(index), mask)

    run = run_tracker("kalman-snake", render_narrowing, seed)
    width, height = np.ptp(run.tracker.compute_contours()[0], axis=0)
    assert width < 0.7 * height
    assert run.errors_pixels.max() < 4


def test_condensation_ignores_edges_of_identical_neighbour(seed):
    position = (70, 44)
    uniform_texture = np.full_like(TARGET_TEXTURE, 200) * RED_TINT

    def get_neighbour_position(index):
        return 130 - 3 * index, 54

    def render_scene(index):
        image = draw_target(FLOOR, uniform_texture, position, scale=0.8)
        return draw_target(image, uniform_texture, get_neighbour_position(index))

    run = run_tracker(
        "condensation",
        render_scene,
        seed,
        get_position=lambda _: position,
        get_neighbour_position=get_neighbour_position,
    )
    baseline = run_tracker("kalman-snake", render_scene, seed, get_position=lambda _: position)
    assert run.errors_pixels.max() < min(8, baseline.errors_pixels.max() / 1.5)


@pytest.mark.parametrize(("frame_count", "expected_region_count"), [(2, 1), (19, 2), (40, 1)])
def test_level_set_follows_change_of_topology(frame_count, expected_region_count, seed):
    def render_split_target(index):
        gap_radius = 5 * math.sin(math.pi * min(index, 36) / 36)
        mask = DISC_MASK & (abs(COLUMNS - TARGET_CENTRE) >= gap_radius)
        return draw_target(FLOOR, TARGET_TEXTURE, get_target_position(index), mask)

    tracker = run_tracker("level-set", render_split_target, seed, frame_count=frame_count).tracker
    label_count, _ = cv2.connectedComponents((tracker.level_set > 0).view(np.uint8))
    assert label_count - 1 == expected_region_count


def test_covariance_follows_change_of_size_that_fragments_does_not(seed):
    def render_growth(index):
        return draw_target(FLOOR, TARGET_TEXTURE, get_target_position(index), scale=1 + index / 100)

    final_side = 1.39 * TARGET_SIDE
    assert run_tracker("covariance", render_growth, seed).tracker.box.width == pytest.approx(
        final_side, rel=0.1
    )
    assert run_tracker("fragments", render_growth, seed).tracker.box.width == pytest.approx(TARGET_SIDE)


def test_wsl_follows_coarse_pattern_under_changing_fine_texture_that_one_scale_loses(seed):
    coarse_pattern = create_texture(4, TARGET_SIZE, 6, (70, 180), planes=1)

    def render_scene(index):
        image = draw_target(FLOOR, coarse_pattern, get_target_position(index), SQUARE_MASK)
        rng = np.random.default_rng(index)
        rows, columns = np.indices(image.shape[:2])
        for angle in np.arange(4) * math.pi / 4:
            distances = columns * math.cos(angle) + rows * math.sin(angle)
            image = image + 20 * np.sin(math.tau * (distances / 5 + rng.random()))[..., None]
        return image

    error = run_tracker("wsl", render_scene, seed, frame_count=20, scales=2).errors_pixels.mean()
    baseline_error = run_tracker("wsl", render_scene, seed, frame_count=20, scales=1).errors_pixels.mean()
    assert error < min(3, baseline_error / 1.5)
