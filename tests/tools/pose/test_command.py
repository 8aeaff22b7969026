import json

import cv2
import numpy as np
import pytest

from tests.support.commands import run_transom, write_config
from tests.support.motion_capture import require_motion_directory
from tests.support.video_helpers import add_sensor_noise, create_texture
from transom.algorithms.pose.body import JOINT_NAMES
from transom.benchmarks.accuracy.trackers.poses import IMAGE_SIZE, LENS, load_test_clip
from transom.tools.pose.drawing import render_silhouette

pytestmark = [pytest.mark.footage, pytest.mark.slow]

FPS = 30
EMPTY_FRAME_COUNT = 10


def run_pose_command(images, config_path, *arguments):
    image_directory = config_path.parent / "images"
    image_directory.mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(image_directory / f"{index}.bmp"), image)
    motion_path = require_motion_directory() / "CMU-02/02_01.amc"
    return run_transom("pose", image_directory, "--config", config_path, "--motion", motion_path, *arguments)


def render_recording(true_joints):
    background = create_texture(0, IMAGE_SIZE, 30, (120, 200))
    for index in range(EMPTY_FRAME_COUNT + len(true_joints)):
        image = background.copy()
        if index >= EMPTY_FRAME_COUNT:
            image[render_silhouette(IMAGE_SIZE, LENS, true_joints[index - EMPTY_FRAME_COUNT]) > 0] = (
                30,
                40,
                90,
            )
        yield add_sensor_noise(image, index)


@pytest.fixture(scope="module")
def true_joints():
    return load_test_clip(require_motion_directory(), "02_02")


@pytest.fixture(scope="module")
def render_path(tmp_path_factory):
    return tmp_path_factory.mktemp("pose") / "pose.mp4"


@pytest.fixture(scope="module")
def walk_result(true_joints, render_path):
    scene = {"height_m": LENS.height_m, "lens": LENS.field_of_view_degrees, "tilt": LENS.tilt_degrees}
    config_path = write_config(render_path.parent, scene=scene, camera={"folder_fps": FPS})
    return run_pose_command(render_recording(true_joints), config_path, "--render", render_path)


def test_pose_prints_joints_near_ground_truth(walk_result, true_joints):
    errors_m = []
    for line in walk_result.stdout.splitlines():
        row = json.loads(line)
        joints = np.array([row[name] for name in JOINT_NAMES])
        expected_joints = true_joints[round(FPS * row["t"]) - EMPTY_FRAME_COUNT]
        errors_m.append(np.linalg.norm(joints - expected_joints, axis=1).mean())
    assert len(errors_m) > 60, walk_result.stderr
    assert np.median(errors_m) < 0.25


@pytest.mark.usefixtures("walk_result")
def test_pose_writes_rendered_video(render_path):
    assert render_path.stat().st_size > 10_000


def test_pose_reports_empty_recording_with_config_that_has_no_lines(tmp_path):
    config_path = tmp_path / "site.yaml"
    config_path.write_text("scene: {height_m: 2.5, lens: 70, tilt: 72}")
    result = run_pose_command([np.full((120, 160, 3), 128, np.uint8)] * 3, config_path)
    assert result.returncode == 1
    assert result.stdout == ""
    assert "no frame shows a whole person" in result.stderr
