"""Training `hidden-markov` on a scene in which a patch of sunlight is labelled as the shadow state."""

import cv2
import numpy as np
import pytest

from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.algorithms.detection.background.base import YuvFrame
from transom.algorithms.detection.background.hidden_markov import HiddenMarkov, HiddenMarkovOptions
from transom.algorithms.features.colour import convert_to_yuv_planes
from transom.algorithms.registry import InvalidOptionError
from transom.common.errors import TransomError
from transom.training.hidden_markov import train_hidden_markov

pytestmark = pytest.mark.slow

FPS = 10
FRAME_COUNT = 30
SUNLIGHT_RATIO = 1.5
FLOOR = create_texture(1, (64, 32), levels=(70, 130))


def render_frame(index):
    """Return the image and its labels. Each object covers a pixel for 4 frames."""
    image = FLOOR.copy()
    labels = np.zeros(FLOOR.shape[:2], np.uint8)
    columns = slice(max(2 * index - 8, 0), 2 * index)
    image[:16, columns] *= SUNLIGHT_RATIO
    labels[:16, columns] = 50
    image[16:, columns] = (30, 30, 220)
    labels[16:, columns] = 255
    return add_sensor_noise(image, index), labels


def write_frames(directory, label_count=FRAME_COUNT):
    paths = [directory / "images", directory / "labels"]
    for position, (path, count) in enumerate(zip(paths, (FRAME_COUNT, label_count), strict=True)):
        path.mkdir()
        for index in range(count):
            cv2.imwrite(str(path / f"{index:03}.png"), render_frame(index)[position])
    return paths


@pytest.fixture(scope="module")
def trained_options(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hidden_markov")
    train_hidden_markov(*write_frames(directory), directory / "model.json", FPS)
    return HiddenMarkovOptions(model=directory / "model.json")


def compute_final_mask(options):
    frames = [
        YuvFrame(index / FPS, convert_to_yuv_planes(render_frame(index)[0])) for index in range(FRAME_COUNT)
    ]
    model = HiddenMarkov(options, frames[0])
    return [model.compute_scores(frame, slice(None)) for frame in frames[1:]][-1] > 1


def test_training_recovers_scene_parameters(trained_options):
    parameters = trained_options.load_parameters()
    assert parameters.shadow_ratio == pytest.approx(SUNLIGHT_RATIO, abs=0.02)
    assert parameters.transitions_per_s[2][0] == pytest.approx(FPS / 4, rel=0.1)


def test_trained_model_ignores_sunlight_that_untrained_model_flags(trained_options):
    _, labels = render_frame(FRAME_COUNT - 1)
    trained_mask = compute_final_mask(trained_options)
    assert compute_final_mask(HiddenMarkovOptions())[labels == 50].mean() > 0.7
    assert trained_mask[labels == 50].mean() < 0.1
    assert trained_mask[labels == 255].mean() > 0.7


def test_training_rejects_labels_of_different_length(tmp_path):
    with pytest.raises(TransomError, match="frame count"):
        train_hidden_markov(*write_frames(tmp_path, label_count=5), tmp_path / "model.json", FPS)


@pytest.mark.parametrize("text", ["", "{}", '{"transitions_per_s": [[0, -1, 0], [0, 0, 0], [0, 0, 0]]}'])
def test_invalid_model_file_is_rejected(tmp_path, text):
    path = tmp_path / "model.json"
    path.write_text(text)
    with pytest.raises(InvalidOptionError, match="cannot load the model"):
        HiddenMarkovOptions(model=path).load_parameters()
