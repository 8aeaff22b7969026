"""Sends every method of the API each kind of array that a caller can pass."""

import numpy as np
import pytest

import transom
from tests.support.commands import build_config
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import add_sensor_noise, create_texture

pytestmark = pytest.mark.slow

WIDTH = 64
HEIGHT = 48
BOX = (10, 14, 20, 20)
FRAME_COUNT = 6
COLOUR_IMAGE = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
INVALID_IMAGES = [
    (None, TypeError),
    (COLOUR_IMAGE.tolist(), TypeError),
    *((COLOUR_IMAGE.astype(dtype), TypeError) for dtype in ("f4", "f8", "u2", "i1", "i8", "?", "O")),
    *(
        (np.zeros(shape, np.uint8), ValueError)
        for shape in [(), (0,), (WIDTH,), (0, 0), (0, 0, 3), (HEIGHT, 0, 3), (1, 1), (1, 1, 3), (1, WIDTH, 3)]
    ),
    *((np.zeros((HEIGHT, WIDTH, *tail), np.uint8), ValueError) for tail in [(0,), (2,), (4,), (3, 1)]),
    (np.zeros((3, HEIGHT, WIDTH), np.uint8), ValueError),
    (np.zeros((16, 400, 3), np.uint8), ValueError),
    (np.broadcast_to(np.uint8(0), (100_000, 100_000, 3)), ValueError),
]
INVALID_BOXES = [
    *((left, top, 20, 20) for left, top in [(-30, 10), (10, -30), (WIDTH, 10), (10, HEIGHT), (1e300, 0)]),
    *((10, 10, width, 20) for width in (0, -20, 0.3, 1e9, np.nan, np.inf)),
    (10, 10, 20),
    [BOX],
    (10, 10, 20, (20, 20)),
]


def create_runner(name):
    """Return a function that sends one image to a new instance of the method, and returns the result."""
    if name == "people-counter":
        counter = transom.PeopleCounter(build_config())
        times = iter(np.arange(1000) / 15)
        return lambda image: counter.process_frame(image, next(times))
    if name in transom.list_background_subtractors():
        subtractor = transom.create_background_subtractor(name, fps=10, working_width=WIDTH)
        return lambda image: subtractor.apply(image).tolist()
    tracker = transom.create_visual_tracker(name)
    results = []

    def track_image(image):
        results.append(tracker.update(image) if results else tracker.init(image, BOX))
        return results[-1].box, results[-1].confidence

    return track_image


for_each_method = pytest.mark.parametrize(
    "name", ["people-counter", *transom.list_background_subtractors(), *transom.list_visual_trackers()]
)


def render_grey_images(seed):
    floor = create_texture(seed, (WIDTH, HEIGHT), 6, (30, 90), planes=1)[..., 0]
    target = create_texture(seed + 1, (20, 20), 4, (140, 250), planes=1)[..., 0]
    images = []
    for index in range(FRAME_COUNT):
        image = floor.copy()
        image[14:34, 10 + 3 * index : 30 + 3 * index] = target
        images.append(add_sensor_noise(image, 1000 * seed + index))
    return images


def convert_to_colour(grey):
    return np.dstack([grey] * 3)


LAYOUTS = [
    lambda grey: grey,
    lambda grey: grey[..., None],
    lambda grey: np.repeat(grey, 2, axis=1)[:, ::2],
    lambda grey: np.asfortranarray(convert_to_colour(grey)),
    lambda grey: convert_to_colour(grey[::-1])[::-1, :, ::-1],
    lambda grey: np.broadcast_to(grey[..., None], (*grey.shape, 3)),
    lambda grey: np.frombuffer(convert_to_colour(grey).tobytes(), np.uint8).reshape(*grey.shape, 3),
]


@for_each_seed
@for_each_method
def test_grey_strided_and_rejected_images_leave_results_unchanged(name, seed):
    rng = np.random.default_rng(seed)
    images = render_grey_images(seed)
    run_reference = create_runner(name)
    expected = [run_reference(convert_to_colour(image)) for image in images]
    run_method = create_runner(name)
    results = []
    for image, layout_index in zip(images, rng.permutation(len(LAYOUTS)), strict=False):
        for invalid_image, error_type in INVALID_IMAGES:
            with pytest.raises(error_type, match="image"):
                run_method(invalid_image)
        results.append(run_method(LAYOUTS[layout_index](image)))
    assert results == expected
    with pytest.raises(ValueError, match="first frame's size, 64x48, got 48x64"):
        run_method(images[0].T)


@for_each_method
def test_method_neither_changes_nor_keeps_callers_array(name):
    images = [convert_to_colour(image) for image in render_grey_images(seed=0)]
    expected = list(map(create_runner(name), [image.copy() for image in images]))
    run_method = create_runner(name)
    for image, expected_result in zip(images, expected, strict=True):
        buffer = image.copy()
        assert run_method(buffer) == expected_result
        assert np.array_equal(buffer, image)
        buffer[:] = 0


@pytest.mark.parametrize("name", transom.list_background_subtractors())
@pytest.mark.parametrize("shape", [(16, 16), (17, 160), (160, 17)])
def test_mask_has_size_of_smallest_and_narrowest_images(name, shape):
    subtractor = transom.create_background_subtractor(name, fps=5, working_width=WIDTH)
    for image in np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8):
        mask = subtractor.apply(image)
        assert (mask.shape, mask.dtype) == (shape, np.uint8)
        assert set(np.unique(mask)) <= {0, 255}


@pytest.mark.parametrize("name", transom.list_visual_trackers())
def test_init_rejects_box_that_does_not_fit_image(name):
    tracker = transom.create_visual_tracker(name)
    for box in INVALID_BOXES:
        with pytest.raises(ValueError, match="box"):
            tracker.init(COLOUR_IMAGE, box)
    for box in (None, "1234", [1j] * 4):
        with pytest.raises(TypeError, match="box"):
            tracker.init(COLOUR_IMAGE, box)
    with pytest.raises(ValueError, match="before init"):
        tracker.update(COLOUR_IMAGE)
