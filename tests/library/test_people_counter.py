"""`transom.PeopleCounter`."""

import json

import cv2
import numpy as np
import pytest

from tests.support.commands import build_config, write_config
from tests.support.video_helpers import FPS, UPWARD_ROUTE, render_walkers
from transom import PeopleCounter
from transom.tools.cli import main

pytestmark = pytest.mark.slow

BLANK_IMAGE = np.zeros((48, 64), np.uint8)


def count_walker(counter, start_s=0.0):
    images = render_walkers(UPWARD_ROUTE)
    events = []
    for index, image in enumerate(images):
        events += counter.process_frame(image, start_s + index / FPS)
    return events + counter.finish()


def test_counter_gives_events_of_replay_at_reduced_frame_rate(tmp_path):
    config_path = write_config(tmp_path, camera={"fps": 10, "folder_fps": FPS})
    image_directory = tmp_path / "images"
    image_directory.mkdir()
    for index, image in enumerate(render_walkers(UPWARD_ROUTE)):
        cv2.imwrite(str(image_directory / f"{index}.bmp"), image)
    events_path = tmp_path / "events.jsonl"
    assert (
        main(["replay", str(image_directory), "--config", str(config_path), "--events", str(events_path)])
        == 0
    )
    events = count_walker(PeopleCounter(config_path))
    assert events == [json.loads(line) for line in events_path.read_text().splitlines()]
    assert [event["dir"] for event in events if event["type"] == "crossing"] == ["in"]


def test_counter_accepts_unix_time():
    start_s = 1.8e9
    events = count_walker(PeopleCounter(build_config()), start_s)
    crossing_times = [event["t"] - start_s for event in events if event["type"] == "crossing"]
    assert crossing_times == [pytest.approx(2.5, abs=0.3)]


@pytest.mark.parametrize("t", [5, 4.9, -1, np.nan, np.inf, 1e9, None, "6"])
def test_process_frame_rejects_invalid_time(t):
    counter = PeopleCounter(build_config())
    counter.process_frame(BLANK_IMAGE, 5)
    with pytest.raises(ValueError, match="t must be"):
        counter.process_frame(BLANK_IMAGE, t)


def test_finish_warns_if_time_was_in_milliseconds():
    counter = PeopleCounter(build_config())
    for index in range(3):
        counter.process_frame(BLANK_IMAGE, 67 * index)
    with pytest.warns(RuntimeWarning, match="t must be in seconds"):
        counter.finish()


def test_finished_counter_gives_no_events_and_rejects_frames():
    counter = PeopleCounter(build_config())
    counter.process_frame(BLANK_IMAGE, 0)
    counter.process_frame(BLANK_IMAGE, 0.1)
    assert counter.finish()
    assert counter.finish() == []
    with pytest.raises(ValueError, match="after finish"):
        counter.process_frame(BLANK_IMAGE, 1)


@pytest.mark.parametrize(
    ("config", "error_type", "expected_message"),
    [
        (build_config(scene={"shoulder_width": 40}), ValueError, "scene.shoulder_width"),
        ({}, ValueError, "empty"),
        ("missing.yaml", ValueError, "missing.yaml"),
        (None, TypeError, "path or a dictionary"),
    ],
)
def test_invalid_configuration_is_rejected(config, error_type, expected_message):
    with pytest.raises(error_type, match=expected_message):
        PeopleCounter(config)
