"""The simulator's images must agree with its ground truth, which all other tests rely on."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest

from transom.tools.simulator import doorway, scripted
from transom.tools.simulator.camera import Camera
from transom.tools.simulator.random_scenes import create_random_camera
from transom.tools.simulator.trials import busy_site, empty_site

LINE = [(0, 0.5), (1, 0.5)]
INSIDE = (0.5, 0.2)
SMALL_SIZE = (160, 120)

pytestmark = pytest.mark.slow


def compute_foreground_mask(scene, t):
    """Return where the image at `t` differs from the empty scene at time 0."""
    return cv2.absdiff(scene.render(t), scene.render(0)).max(axis=2) > 12


def test_render_depends_only_on_seed_and_time():
    first = doorway(3, size=SMALL_SIZE)
    second = doorway(3, size=SMALL_SIZE)
    second.render(20)
    assert np.array_equal(first.render(9.5), second.render(9.5))
    assert not np.array_equal(first.render(9.5), doorway(4, size=SMALL_SIZE).render(9.5))


@pytest.mark.parametrize("seed", range(3))
def test_doorway_has_requested_traffic_after_empty_start(seed):
    scene = doorway(seed, duration_s=60, people_per_minute=20)
    crossings = scene.crossings(LINE, INSIDE)
    assert not scene.locate_people(1.9)
    assert len(crossings) == 20
    assert {crossing.dir for crossing in crossings} == {"in", "out"}


def test_crossings_follow_scripted_route():
    scene = scripted([[(1, 0.2, 0.9), (3, 0.6, 0.1), (5, 0.6, 0.9)]])
    forward, backward = scene.crossings(LINE, INSIDE)
    assert (forward.dir, backward.dir) == ("in", "out")
    assert [forward.t, forward.x, forward.y, backward.t] == pytest.approx([2, 0.4, 0.5, 4], abs=0.002)
    assert [crossing.dir for crossing in scene.crossings(LINE[::-1], INSIDE)] == ["in", "out"]
    assert [crossing.dir for crossing in scene.crossings([(0.5, 0.5), (1, 0.5)], INSIDE)] == ["out"]


@pytest.mark.parametrize("seed", range(4))
def test_render_matches_ground_truth_position_for_random_camera(seed):
    shop = scripted([[(1, 0.45, 0.55), (3, 0.55, 0.45)]], seed, SMALL_SIZE)
    scene = replace(shop, camera=create_random_camera(Random(seed), SMALL_SIZE, shoulders_px=20))
    (person,) = scene.locate_people(2.5)
    x = round(person.x * SMALL_SIZE[0])
    y = round(person.y * SMALL_SIZE[1])
    assert compute_foreground_mask(scene, 2.5)[y - 3 : y + 4, x - 3 : x + 4].mean() > 0.6
    assert scene.shoulder_width * SMALL_SIZE[0] == pytest.approx(20, rel=0.02)


@pytest.mark.parametrize("projection", [1, 0.5, 0.1])
def test_project_inverts_unproject(projection):
    camera = Camera(SMALL_SIZE, (1, -2, 4), 110, tilt=0.5, pan=0.3, roll=2, projection=projection)
    pixels = np.random.default_rng(0).uniform(0, SMALL_SIZE, (50, 2))
    positions = np.column_stack([camera.unproject(pixels, 1.3), np.full(50, 1.3)])
    assert np.allclose(camera.project(positions), pixels, atol=0.01)


def test_empty_site_has_motion_without_people():
    scene = empty_site(0)
    assert not scene.world.people
    assert any(compute_foreground_mask(scene, t).mean() > 0.005 for t in (3, 4, 5))


def test_busy_site_has_crossings():
    assert len(busy_site(0).crossings(LINE, INSIDE)) >= 5
