"""`transom masks`."""

import cv2
import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import (
    FLOOR,
    create_noisy_frame,
    render_plain_scene,
)
from transom.tools.cli import main

pytestmark = pytest.mark.slow

FRAME_COUNT = 8


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    for index in range(FRAME_COUNT):
        image = render_plain_scene(index) if index > 3 else FLOOR
        cv2.imwrite(str(directory / f"{index}.bmp"), create_noisy_frame(image, index).image)
    return directory


def test_masks_writes_target_of_each_frame(image_directory, tmp_path):
    assert main(["masks", str(image_directory), str(tmp_path / "masks"), "--option", "shadows=False"]) == 0
    paths = sorted((tmp_path / "masks").iterdir())
    assert [path.name for path in paths] == [f"{number:06}.png" for number in range(1, FRAME_COUNT + 1)]
    mask = cv2.imread(str(paths[-1]), cv2.IMREAD_UNCHANGED) == 255
    expected = np.abs(render_plain_scene(FRAME_COUNT - 1) - FLOOR).max(axis=2) > 10
    assert (mask & expected).sum() > 0.8 * (mask | expected).sum()


def test_masks_does_not_write_into_directory_with_files(image_directory, capsys):
    assert main(["masks", str(image_directory), str(image_directory)]) == 1
    assert "not empty" in capsys.readouterr().err


def test_masks_creates_no_directory_for_invalid_option(image_directory, tmp_path, capsys):
    assert main(["masks", str(image_directory), str(tmp_path / "masks"), "--option", "components=0"]) == 1
    assert "components must be" in capsys.readouterr().err
    assert not (tmp_path / "masks").exists()
