"""The default detector on scenes that commonly cause counting errors. Training never used these scenes."""

from dataclasses import replace
from itertools import cycle, islice
from random import Random

import pytest

from tests.support.commands import build_settings, run_transom, write_config
from tests.support.scripted_detector import select_crossings
from tests.support.video_helpers import FPS, SIZE, collect_events, render_walkers
from transom.algorithms.detection.neural.centre_net import DEFAULT_MODEL_PATH
from transom.appliance.pipeline.factory import create_pipeline
from transom.hal.camera.base import Capture
from transom.tools.simulator import objects, scripted
from transom.tools.simulator.person_appearance import create_person
from transom.tools.simulator.sensor import Sensor
from transom.tools.simulator.trials import create_cycling_door, create_light_switch, create_sun_patch
from transom.tools.simulator.world import Actor

UPWARD_ROUTE = ((1, 0.42, 1.3), (4, 0.42, -0.3))

pytestmark = pytest.mark.slow
each_seed = pytest.mark.parametrize("seed", [71, 72])


def render_images(scene, start_s, end_s, fps=FPS):
    return [scene.render(index / fps) for index in range(round(start_s * fps), round(end_s * fps))]


def count_directions(images, **options):
    return sorted(crossing.dir for crossing in select_crossings(collect_events(images, **options)))


def collect_track_ids(images, fps):
    """Return the IDs of the confirmed tracks after each frame."""
    pipeline = create_pipeline(build_settings(), SIZE)
    track_ids = []
    for index, image in enumerate(images):
        pipeline.process_frame(Capture(index / fps, image, 0.0))
        track_ids.append(tuple(track.id for track in pipeline.tracks))
    return track_ids


@each_seed
@pytest.mark.parametrize(
    ("illumination", "sensor"),
    [
        (create_light_switch(1.7), Sensor()),
        (create_sun_patch(0.6), Sensor()),
        (None, Sensor(flicker=0.06, exposure_hunting=0.1)),
    ],
    ids=["light switch", "sun patch", "flicker and white balance"],
)
def test_lighting_change_is_not_counted(seed, illumination, sensor):
    scene = replace(scripted([], seed, SIZE), sensor=sensor)
    scene.world.illumination = illumination
    assert count_directions(render_images(scene, 0, 8)) == []


@each_seed
@pytest.mark.parametrize("slides", [False, True])
def test_hundred_door_cycles_are_not_counted(seed, slides):
    scene = scripted([], seed, SIZE)
    scene.world.actors.append(
        create_cycling_door(objects.create_door_leaf(Random(seed)), 4, 4, slides=slides)
    )
    assert count_directions(render_images(scene, 0, 4, 7.5) * 100, fps=7.5) == []


@each_seed
def test_seated_person_keeps_the_only_track_for_half_an_hour_beside_a_bag(seed):
    rng = Random(seed)
    scene = scripted([], seed, SIZE)
    fps = 4
    seated_person = create_person(rng, child_probability=0, seated=True)
    route = [(0.5, -0.5, -3), (3, -0.5, 0), (40, -0.5, 0), (42, -0.5, 3)]
    scene.world.actors.append(Actor(seated_person, route))
    scene.world.actors.append(Actor(objects.create_bag(rng), [(3, 0.7, 0.2), (99, 0.7, 0.2)]))
    seated_images = render_images(scene, 4, 14, fps)
    images = [
        *render_images(scene, 0, 4, fps),
        *islice(cycle(seated_images + seated_images[::-1]), 1800 * fps),
        *render_images(scene, 40, 50, fps),
    ]
    track_ids = collect_track_ids(images, fps)
    (ids_while_seated,) = set(track_ids[60 * fps : 1800 * fps])
    assert len(ids_while_seated) == 1
    assert track_ids[-1] == ()


@each_seed
@pytest.mark.parametrize(
    ("second_route", "expected"),
    [
        (((1, 0.56, 1.3), (4, 0.56, -0.3)), ["in", "in"]),
        (((1.45, 0.42, 1.3), (4.45, 0.42, -0.3)), ["in", "in"]),
        (((1, 0.56, -0.3), (4, 0.56, 1.3)), ["in", "out"]),
    ],
    ids=["abreast", "close behind", "passing"],
)
def test_two_adjacent_people_are_each_counted_once(seed, second_route, expected):
    assert count_directions(render_walkers(UPWARD_ROUTE, second_route, seed=seed)) == expected


@each_seed
def test_person_in_first_frame_is_counted(seed):
    assert count_directions(render_walkers(((0, 0.5, 0.75), (2, 0.5, -0.3)), seed=seed, duration_s=6)) == [
        "in"
    ]


@each_seed
def test_person_in_first_frame_leaves_no_track_behind(seed):
    images = render_walkers(((0, 0.5, 0.75), (2, 0.5, -0.3)), seed=seed, duration_s=6)
    assert collect_track_ids(images, FPS)[-1] == ()


def test_model_option_loads_a_copied_model(tmp_path):
    model_path = tmp_path / "own.tflite"
    model_path.write_bytes(DEFAULT_MODEL_PATH.read_bytes())
    detector = {"method": "centre-net", "model": str(model_path)}
    assert count_directions(render_walkers(UPWARD_ROUTE, seed=71), detector=detector) == ["in"]


@pytest.mark.parametrize("content", [None, b"", b"not a model" * 9], ids=["missing", "empty", "text"])
def test_check_rejects_unusable_model_file(tmp_path, content):
    if content is not None:
        (tmp_path / "own.tflite").write_bytes(content)
    config_path = write_config(tmp_path, detector={"method": "centre-net", "model": "own.tflite"})
    result = run_transom("check", "--config", config_path)
    assert result.returncode == 2
    assert "detector.model" in result.stderr
    assert "Traceback" not in result.stderr
