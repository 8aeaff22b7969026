import math

import numpy as np
import pytest
import yaml

from tests.support.commands import build_settings, write_config
from tests.tools.commissioning.doorway import create_looping_scene, write_frames
from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.view import View
from transom.appliance.settings.lines import LineSettings
from transom.tools.commissioning.auto_setup.line_finder import count_crossing_walks, suggest_line
from transom.tools.simulator import scripted

TRUE_SHOULDER_WIDTH = create_looping_scene().shoulder_width


@pytest.fixture
def run_calibrate(tmp_path, doorway_frames, run_command):
    def run(*options, clip_path=doorway_frames, **sections):
        return run_command(
            "calibrate", "--config", write_config(tmp_path, **sections), "--from", clip_path, *options
        )

    return run


def parse_draft(result):
    assert result.exit_status == 0, result.stderr
    return yaml.safe_load(result.stdout)


@pytest.mark.slow
def test_draft_corrects_only_shoulder_width_when_line_is_good(run_calibrate):
    ignore = [[[0, 0], [0.05, 0], [0, 0.05]]]
    draft = parse_draft(run_calibrate(scene={"shoulder_width": 0.5, "ignore": ignore}))
    assert draft == {
        "scene": {"shoulder_width": pytest.approx(TRUE_SHOULDER_WIDTH, rel=0.25), "ignore": ignore}
    }


@pytest.mark.slow
def test_line_parallel_to_traffic_is_rotated_with_its_options(run_calibrate):
    parallel_line = {"points": [[0.5, 0], [0.5, 1]], "inside": [0.8, 0.9], "one_way": "in"}
    result = run_calibrate("--height", 4, "--lens", 71, "--seconds", 60, lines={"gate": parallel_line})
    line = parse_draft(result)["lines"]["gate"]
    y = line["points"][0][1]
    assert line["points"] == [[0, y], [1, y]]
    assert 0.3 < y < 0.7
    assert line["inside"][1] > y
    assert line["one_way"] == "in"


@pytest.mark.slow
def test_empty_scene_is_rejected(run_calibrate, tmp_path):
    clip_path = write_frames(scripted([], size=(128, 96), duration_s=0.4), tmp_path)
    result = run_calibrate(clip_path=clip_path)
    assert result.exit_status == 1
    assert "fewer than 3" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("mapping", ["marks", "lens"])
def test_floor_mapping_gives_true_shoulder_width(run_calibrate, mapping):
    camera = create_looping_scene().camera
    corners_m = [(-1, -1, 0), (1.5, -1, 0), (1.5, 1, 0), (-1, 1, 0)]
    image_points = camera.project(corners_m) / camera.size
    options = {
        "marks": [
            f"--mark={x:.4f},{y:.4f}={x_m},{y_m}"
            for (x, y), (x_m, y_m, _) in zip(image_points, corners_m, strict=True)
        ],
        "lens": ["--lens", math.degrees(2 * math.atan(0.5 / 0.7))],
    }
    draft = parse_draft(run_calibrate("--height", 4, *options[mapping]))
    view = build_settings(**draft).scene.create_view(camera.size)
    assert view.centre_shoulder_width == pytest.approx(TRUE_SHOULDER_WIDTH, rel=0.04)


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--height", 3], "either --lens"),
        (["--lens", 90], "give --height"),
        (["--height", 300, "--lens", 90], "use metres"),
        (["--height", 3, "--mark", "0,0=0,0"], "at least 4"),
    ],
)
def test_invalid_mount_geometry_is_rejected(tmp_path, run_command, options, expected_error):
    result = run_command("calibrate", "--config", write_config(tmp_path), "--from", tmp_path, *options)
    assert result.exit_status != 0
    assert expected_error in result.stderr


@pytest.mark.parametrize("seed", range(20))
def test_suggested_line_is_crossed_by_traffic_in_any_direction(seed):
    rng = np.random.default_rng(seed)
    view = View((640, 480), 0.06)
    angle = rng.uniform(0, math.tau)
    centre = rng.uniform((0.25, 0.25), (0.75, 0.5))
    direction = np.array([math.cos(angle), math.sin(angle)])
    walks = [
        centre + rng.uniform(-0.05, 0.05, 2) + np.outer(np.linspace(-0.15, 0.15, 9) * sign, direction)
        for sign in rng.choice([-1, 1], 12)
    ]
    suggestion = suggest_line(walks, view, direction)
    line = LineSettings(suggestion.points, suggestion.inside)
    polyline = Polyline(view.from_fractions(line.points))
    assert count_crossing_walks(polyline, walks, view.centre_shoulder_width) == 12
    inside_distance = polyline.compute_signed_distance(view.from_fractions([line.inside])[0])
    assert inside_distance * polyline.compute_signed_distance(centre + direction) > 0
