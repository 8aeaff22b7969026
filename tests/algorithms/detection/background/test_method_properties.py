"""Each background model, on a scene that it is designed for and on which a baseline model fails.

A scene is a function from a frame index to the noise-free image and the person's mask.
"""

import math

import cv2
import numpy as np
import pytest

from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.algorithms.detection.background.base import YuvFrame
from transom.algorithms.features.colour import convert_to_yuv_planes
from transom.algorithms.geometry.view import View
from transom.algorithms.registry import Setup, choose_method

pytestmark = pytest.mark.slow

SEED = 70_000
WIDTH = 64
HEIGHT = 48
FPS = 15
FRAME_COUNT = 150
PERSON_ARRIVAL_INDEX = 132
PERSON_SIDE = 16
PERSON_LEFT = 8
PERSON_ROWS = slice(16, 32)
FLOOR = create_texture(SEED + 1, (WIDTH, HEIGHT), levels=(70, 150))
UNIFORM_FLOOR = np.full_like(FLOOR, 120)
CLOTHING = create_texture(SEED + 2, (PERSON_SIDE, PERSON_SIDE), levels=(170, 250))
COLUMNS = np.arange(WIDTH)[:, None]
IS_RIGHT_HALF = COLUMNS >= WIDTH // 2
LEFT_LAMP = np.exp(-((COLUMNS / 25) ** 2))
RIGHT_LAMP = np.exp(-(((COLUMNS - WIDTH) / 25) ** 2))


def create_rng(index):
    return np.random.default_rng(SEED + 1000 + index)


def create_changing_clothing(index):
    return create_texture(SEED + index, (PERSON_SIDE, PERSON_SIDE), levels=(150, 255))


def add_person(index, background, clothing=CLOTHING, pixels_per_frame=0):
    image = background.copy()
    person_mask = np.zeros((HEIGHT, WIDTH), bool)
    if index >= PERSON_ARRIVAL_INDEX:
        left = PERSON_LEFT + pixels_per_frame * (index - PERSON_ARRIVAL_INDEX)
        image[PERSON_ROWS, left : left + PERSON_SIDE] = clothing
        person_mask[PERSON_ROWS, left : left + PERSON_SIDE] = True
    return image, person_mask


def render_moved_furniture(index):
    is_changed = IS_RIGHT_HALF & (index > FRAME_COUNT - 5)
    return add_person(index, np.where(is_changed, 255 - FLOOR, FLOOR), create_changing_clothing(index))


def render_paused_person(index):
    return add_person(index, FLOOR, create_changing_clothing(min(index, FRAME_COUNT - 3)))


def render_gradual_brightening(index):
    return add_person(index, FLOOR / 3 + IS_RIGHT_HALF * 1.3 * index)


def render_noisy_right_half(index):
    return add_person(index, FLOOR + IS_RIGHT_HALF * create_rng(index).normal(0, 14, FLOOR.shape))


def render_bimodal_background(index):
    return add_person(index, UNIFORM_FLOOR + create_rng(index).choice([-70, 70]), clothing=120)


def render_low_contrast_person_in_luma_noise(index):
    luma_noise = create_rng(index).normal(0, 7, (HEIGHT, WIDTH, 1))
    return add_person(index, UNIFORM_FLOOR + luma_noise, clothing=(134, 120, 110))


def render_camera_shift(index):
    fine_floor = create_texture(SEED + 1, (WIDTH, HEIGHT), grain=2, levels=(40, 150))
    shift_pixels = 1 if index >= FRAME_COUNT - 3 else 0
    return add_person(index, np.roll(fine_floor, shift_pixels, axis=1))


def render_periodic_background(index):
    return add_person(index, UNIFORM_FLOOR + 30 * math.sin(math.tau * index / 8), clothing=120)


def render_return_to_known_lighting(index):
    is_lamp_on = 40 <= index <= FRAME_COUNT - 3
    return add_person(index, FLOOR * (1 + LEFT_LAMP / 2 if is_lamp_on else 0.4))


def render_impulse_noise_in_last_frame(index):
    noise_fraction = 0.15 if index == FRAME_COUNT - 1 else 0
    return add_person(index, FLOOR + 90 * (create_rng(index).random((HEIGHT, WIDTH, 1)) < noise_fraction))


def render_oscillating_strip(index):
    background = FLOOR.copy()
    background[:14] = np.roll(FLOOR[:14], index % 2, axis=1)
    return add_person(index, background, pixels_per_frame=2)


def render_translating_background(index):
    return add_person(index, np.roll(FLOOR, index, axis=0), pixels_per_frame=2)


def render_motion_against_escalator(index):
    escalator = np.zeros_like(FLOOR) + 120 + 14 * np.sin((COLUMNS - index) * math.tau / 12)
    clothing = 120 + 14 * np.sin((COLUMNS[:PERSON_SIDE] + index) * math.tau / 12)
    return add_person(index, escalator, clothing)


def render_randomly_dimmed_lamps(index):
    illumination = 0.4 + (
        LEFT_LAMP * create_rng(index).random() + RIGHT_LAMP * create_rng(index + 500).random()
    )
    background = FLOOR * illumination
    return add_person(
        index, background, background[PERSON_ROWS, PERSON_LEFT : PERSON_LEFT + PERSON_SIDE] + 35
    )


def render_unknown_lamp(index):
    lamp_gain = 0.6 if index >= FRAME_COUNT - 2 else 0
    return add_person(index, FLOOR * (1 + lamp_gain * RIGHT_LAMP), pixels_per_frame=1)


def render_new_mixture_of_known_lamps(index):
    right_fraction = 0.5 if index >= FRAME_COUNT - 2 else index // 30 % 2
    return add_person(index, FLOOR * (0.3 + (1 - right_fraction) * LEFT_LAMP + right_fraction * RIGHT_LAMP))


def render_blinking_lamp(index, period=16):
    is_lamp_on = (FRAME_COUNT - 1 - index) % period == 0
    return add_person(index, FLOOR + IS_RIGHT_HALF * 90 * is_lamp_on)


def render_lamp_out_of_step_with_window(index):
    return render_blinking_lamp(index, period=13)


def render_noise_along_one_colour_axis(index):
    """The person's luma and chroma are each within the noise, but their combination is not."""
    noise = create_rng(index).normal(0, 7, (HEIGHT, WIDTH, 1)) * (0, 0.6, 2)
    return add_person(index, UNIFORM_FLOOR + noise, clothing=(134, 138, 118))


def render_rotating_background(index):
    rotation = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 3 * index, 1)
    background = cv2.warpAffine(FLOOR, rotation, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
    return add_person(index, background, pixels_per_frame=2)


def render_sharp_new_shadow(index):
    is_shaded = IS_RIGHT_HALF & (index >= FRAME_COUNT - 2)
    return add_person(index, FLOOR * np.where(is_shaded, 0.6, 1))


def create_model(name, first_frame):
    choice = choose_method("detector", name)
    detector = choice.build(Setup(View((WIDTH, HEIGHT), 0.2), max_tracks=1))
    return type(detector.segmenter.model)(choice.options, first_frame)


def create_frame(index, image):
    return YuvFrame(index / FPS, convert_to_yuv_planes(add_sensor_noise(image, SEED + index)))


def compute_final_f_measure(name, render_scene):
    """Return the F-measure on the last frame. As in the segmenter, the person is not learned."""
    first_image, _ = render_scene(0)
    model = create_model(name, create_frame(0, first_image))
    rows = slice(0, HEIGHT)
    for index in range(1, FRAME_COUNT):
        image, person_mask = render_scene(index)
        frame = create_frame(index, image)
        foreground_mask = model.compute_scores(frame, rows) > 1
        is_near_person = cv2.dilate(person_mask.view(np.uint8), np.ones((5, 5), np.uint8))
        rates = np.where(is_near_person, 1e-5, max(1 / (index + 3), 0.012))
        model.update(frame, rates.astype(np.float32), rows)
    return 2 * np.count_nonzero(foreground_mask & person_mask) / (foreground_mask.sum() + person_mask.sum())


@pytest.mark.parametrize(
    ("name", "render_scene", "baseline_name"),
    [
        ("frame-difference", render_moved_furniture, "kalman-background"),
        ("motion-history", render_paused_person, "frame-difference"),
        ("kalman-background", render_gradual_brightening, "single-gaussian"),
        ("single-gaussian", render_noisy_right_half, "kalman-background"),
        ("gaussian-mixture", render_bimodal_background, "single-gaussian"),
        ("bayesian-layers", render_low_contrast_person_in_luma_noise, "gaussian-mixture"),
        ("kernel-density", render_camera_shift, "gaussian-mixture"),
        ("wave-back", render_periodic_background, "gaussian-mixture"),
        ("wallflower", render_return_to_known_lighting, "single-gaussian"),
        ("wave-back", render_blinking_lamp, "single-gaussian"),
        ("wave-back", render_lamp_out_of_step_with_window, "single-gaussian"),
        ("bayesian-layers", render_noise_along_one_colour_axis, "gaussian-mixture"),
        ("flow-layers", render_rotating_background, "salient-flow"),
        ("texture-background", render_sharp_new_shadow, "kernel-density"),
        ("hidden-markov", render_impulse_noise_in_last_frame, "single-gaussian"),
        ("salient-flow", render_oscillating_strip, "frame-difference"),
        ("flow-layers", render_translating_background, "salient-flow"),
        ("flow-density", render_motion_against_escalator, "kernel-density"),
        ("eigenbackground", render_randomly_dimmed_lamps, "single-gaussian"),
        ("intrinsic-images", render_unknown_lamp, "gaussian-mixture"),
        ("sparse-dictionary", render_new_mixture_of_known_lamps, "gaussian-mixture"),
        ("corner-background", render_unknown_lamp, "single-gaussian"),
    ],
)
def test_model_outperforms_baseline_on_its_target_scene(name, render_scene, baseline_name):
    f_measure = compute_final_f_measure(name, render_scene)
    assert f_measure > 0.6
    assert f_measure > compute_final_f_measure(baseline_name, render_scene) + 0.15


@pytest.mark.parametrize(("name", "has_ghost"), [("sparse-dictionary", False), ("eigenbackground", True)])
def test_dictionary_is_free_of_person_who_is_in_every_training_frame(name, has_ghost):
    frames = []
    for index in range(3 * FPS):
        image = FLOOR.copy()
        image[PERSON_ROWS, index : index + PERSON_SIDE // 2] = 250
        frames.append(create_frame(index, image))
    model = create_model(name, frames[0])
    rows = slice(0, HEIGHT)
    for frame in frames[1:]:
        model.compute_scores(frame, rows)
        model.update(frame, np.full((HEIGHT, WIDTH), 0.003, np.float32), rows)
    assert (model.compute_scores(create_frame(len(frames), FLOOR), rows) > 1).any() == has_ghost
