"""Replay of seeded simulated scenes must give the committed events.

After an intended change, run `python -m tests.e2e.test_expected_events` and review the difference.
"""

import json
import tempfile
from pathlib import Path

import cv2
import pytest

from tests.support.commands import run_transom, write_config
from transom.tools.simulator import doorway, trials

EXPECTED_DIRECTORY = Path(__file__).with_name("expected_events")
FPS = 15
ZONE = {"points": [[0.2, 0.1], [0.8, 0.1], [0.8, 0.45], [0.2, 0.45]], "min_stay_s": 0.3}
SCENES = {
    "doorway": lambda: doorway(11, duration_s=12, size=(240, 180), people_per_minute=40),
    "busy_site": lambda: trials.busy_site(3, duration_s=12),
}
# The renderer's floating-point rounding differs between processors and library versions, which moves a
# path's vertices and the first and last observation of a track. Counts must not depend on it.
COMPARED_TYPES = {"crossing", "zone_enter", "zone_exit", "occupancy"}
TOLERANCES = {"t": 0.25, "x": 0.02, "y": 0.02, "dwell_s": 0.5}
IGNORED_KEYS = {"track"}


def replay_scene(name, directory):
    """Return the events of `transom replay`, as JSON Lines."""
    scene = SCENES[name]()
    image_directory = directory / "frames"
    image_directory.mkdir()
    for index, capture in enumerate(scene.read_captures(FPS)):
        cv2.imwrite(str(image_directory / f"{index:04}.bmp"), capture.image)
    config_path = write_config(
        directory,
        camera={"folder_fps": FPS},
        scene={"shoulder_width": round(scene.shoulder_width, 3)},
        zones={"hall": ZONE},
        occupancy={"shop": {}},
    )
    result = run_transom("replay", image_directory, "--config", config_path, "--events", "-")
    assert result.returncode == 0, result.stderr
    return result.stdout


def select_compared_events(json_lines):
    events = [event for event in map(json.loads, json_lines.splitlines()) if event["type"] in COMPARED_TYPES]
    return [{key: event[key] for key in event.keys() - IGNORED_KEYS} for event in events]


def add_tolerances(event):
    return event | {key: pytest.approx(event[key], abs=TOLERANCES[key]) for key in event.keys() & TOLERANCES}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENES)
def test_replay_gives_expected_events(tmp_path, name):
    expected = select_compared_events((EXPECTED_DIRECTORY / f"{name}.jsonl").read_text())
    assert len(expected) > 5
    unmatched = select_compared_events(replay_scene(name, tmp_path))
    for event in map(add_tolerances, expected):
        assert event in unmatched
        unmatched.remove(event)
    assert unmatched == []


if __name__ == "__main__":
    for scene_name in SCENES:
        with tempfile.TemporaryDirectory() as temporary_directory:
            events_text = replay_scene(scene_name, Path(temporary_directory))
        (EXPECTED_DIRECTORY / f"{scene_name}.jsonl").write_text(events_text)
