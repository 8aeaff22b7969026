"""`transom follow`."""

import cv2
import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import (
    create_noisy_frame,
    get_target_position,
    render_plain_scene,
)
from tests.support.commands import run_transom
from transom.tools.cli import main

pytestmark = pytest.mark.slow

FRAME_COUNT = 20


@pytest.fixture(scope="module")
def image_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    for index in range(FRAME_COUNT):
        cv2.imwrite(
            str(directory / f"{index}.bmp"), create_noisy_frame(render_plain_scene(index), index).image
        )
    return directory


@pytest.fixture(scope="module")
def render_path(tmp_path_factory):
    return tmp_path_factory.mktemp("render") / "tracked.mp4"


@pytest.fixture(scope="module")
def follow_result(image_directory, render_path):
    return run_transom(
        "follow",
        image_directory,
        "--box",
        "19, 32, 32, 32",
        "--method",
        "Mean Shift",
        "--render",
        render_path,
    )


def test_follow_prints_target_box_for_each_frame(follow_result):
    rows = np.loadtxt(follow_result.stdout.splitlines(), delimiter=",")
    left, top, width, height = rows[-1, 2:6]
    assert rows[:, 0].tolist() == list(range(1, FRAME_COUNT + 1))
    assert (left + width / 2, top + height / 2) == pytest.approx(get_target_position(FRAME_COUNT - 1), abs=3)


@pytest.mark.usefixtures("follow_result")
def test_follow_renders_every_frame(render_path):
    assert cv2.VideoCapture(str(render_path)).get(cv2.CAP_PROP_FRAME_COUNT) == FRAME_COUNT


@pytest.mark.parametrize(
    ("option", "expected_message"),
    [("particles=0", "at least 10"), ("partcles=50", "did you mean `particles`"), ("seed=x", "an integer")],
)
def test_follow_reports_invalid_option(image_directory, option, expected_message, capsys):
    assert (
        main(["follow", str(image_directory), "--box", "9,9,9,9", "--method", "ivt", "--option", option]) == 1
    )
    assert expected_message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("box", "method", "expected_message"),
    [
        ("0.2,0.3,0.1,0.1", "ivt", "between 4 and 256 pixels"),
        ("900,1,9,9", "ivt", "160x96"),
        ("1,2,3", "ivt", "four numbers"),
        ("9,9,9,9", "ivy", "`ivt`"),
    ],
)
def test_follow_reports_invalid_argument(image_directory, box, method, expected_message):
    result = run_transom("follow", image_directory, "--box", box, "--method", method)
    assert result.returncode > 0
    assert expected_message in result.stderr
    assert "Traceback" not in result.stderr
