"""Runs the commands of docs/terminal.md, with a file camera and shorter durations."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from typing import NamedTuple

import cv2
import numpy as np
import pytest
import yaml

from tests.support.commands import ROOT, run_transom
from tests.tools.commissioning.doorway import FPS, LOOP_DURATION_S, create_looping_scene, run_service
from transom.appliance.settings.load import load_settings
from transom.hal.camera.recording import open_recording

PAGE_TEXT = (ROOT / "docs/terminal.md").read_text()
EXTRA_ARGUMENTS = {
    "calibrate": ["--seconds", LOOP_DURATION_S],
    "apply": ["--trial", 0.5],
    "preview": ["--port", 0, "--minutes", 0.005],
    "watch": ["--seconds", 5],
    "record": ["--seconds", 2 * LOOP_DURATION_S],
    # 16 crossings cannot prove a higher accuracy, and those at the clip's ends may be truncated.
    "replay": ["--accuracy", 0.6],
}


class ClipCrossing(NamedTuple):
    t: float
    frame_index: int
    direction: str


def extract_code_blocks(markdown, language):
    return re.findall(rf"```{language}\n(.*?)```", markdown, re.DOTALL)


def read_thumbnails(path):
    """Return a recording's timestamps and its frames at 32x24."""
    captures = open_recording(path, FPS).read_captures(FPS)
    thumbnails = {capture.t: cv2.resize(capture.image, (32, 24)).astype(int) for capture in captures}
    return np.array(list(thumbnails)), np.array(list(thumbnails.values()))


def list_true_crossings(clip_path, loop_directory, line):
    """Return the scene's crossings, shifted to the position in the loop at which the clip starts."""
    timestamps, clip_frames = read_thumbnails(clip_path)
    _, loop_frames = read_thumbnails(loop_directory)
    frame_indices = np.rint(timestamps * FPS).astype(int)
    differences = [
        np.abs(loop_frames[(offset + frame_indices) % len(loop_frames)] - clip_frames).sum()
        for offset in range(len(loop_frames))
    ]
    start_t = np.argmin(differences) / FPS
    crossings = create_looping_scene().crossings(line.points, line.inside)
    rows = sorted(
        (loop_index * LOOP_DURATION_S + crossing.t - start_t, crossing.dir)
        for loop_index in range(3)
        for crossing in crossings
    )
    return [
        ClipCrossing(t, int(np.searchsorted(timestamps, t)), direction)
        for t, direction in rows
        if 0 < t < timestamps[-1]
    ]


def write_ground_truth(clip_path, loop_directory, line, output_path):
    crossings = list_true_crossings(clip_path, loop_directory, line)
    csv_lines = [f"{crossing.t:.1f},{crossing.direction}\n" for crossing in crossings]
    output_path.write_text("time,direction\n" + "".join(csv_lines))


def run_documented_commands(directory, config_path, doorway_frames, exit_stack):
    """Run the page's shell blocks in `directory`, and return each `transom` command's last output."""
    outputs = {}
    for line in "".join(extract_code_blocks(PAGE_TEXT, "sh")).splitlines():
        command_line, _, redirect_target = line.removeprefix("sudo ").partition(" > ")
        program, command, *arguments = shlex.split(command_line)
        if program == "systemctl":
            exit_stack.enter_context(run_service(config_path))
        if program == "install":
            (config_path.parent / "high-street.front-door.secret").write_text("sesame\n")
        if program != "transom":
            continue
        if command == "replay":
            door = load_settings(config_path).lines["door"]
            write_ground_truth(directory / "door.mkv", doorway_frames, door, directory / "tally.csv")
        arguments += EXTRA_ARGUMENTS.get(command, [])
        result = run_transom(command, *arguments, "--config", config_path, cwd=directory)
        assert result.returncode == 0, (command_line, result.stdout, result.stderr)
        outputs[command] = result.stdout
        if redirect_target:
            (directory / redirect_target).write_text(result.stdout)
    return outputs


@pytest.mark.slow
@pytest.mark.broker
def test_commands_lead_from_init_to_passed_acceptance(tmp_path, doorway_frames, broker):
    config_path = tmp_path / "etc/transom.yaml"
    identity = ["--site", "high-street", "--id", "front-door"]
    assert run_transom("init", *identity, "--camera", doorway_frames, "--config", config_path).returncode == 0
    broker_draft, _, _ = extract_code_blocks(PAGE_TEXT, "yaml")[0].partition("  ca_file")
    (tmp_path / "broker.yaml").write_text(re.sub(r"mqtts://\S+", broker.url, broker_draft))
    with ExitStack() as stack:
        outputs = run_documented_commands(tmp_path, config_path, doorway_frames, stack)
        subscribe = (
            f"mosquitto_sub -h 127.0.0.1 -p {broker.port} -t transom/high-street/front-door/state -C 1 -W 60"
        )
        state = json.loads(subprocess.check_output(subscribe.split()))

    assert state["lines"]["door"]["in"] >= 4
    assert "Passed" in outputs["replay"]
    assert "Passed" in (tmp_path / "report.html").read_text()
    assert re.search(r"door: (in|out) \(person \d+\)", outputs["watch"])
    assert cv2.imread(str(tmp_path / "plan.jpg")).shape == (480, 640, 3)
    settings = load_settings(config_path)
    assert settings.scene.shoulder_width == pytest.approx(create_looping_scene().shoulder_width, rel=0.3)
    assert settings.lines["door"].inside[1] > max(y for _, y in settings.lines["door"].points)
    assert "# How large people appear" in config_path.read_text()


def test_mqtt_section_equals_broker_page():
    broker_page = (ROOT / "docs/broker.md").read_text()
    expected = yaml.safe_load(extract_code_blocks(broker_page, "yaml")[0])["mqtt"]
    assert yaml.safe_load(extract_code_blocks(PAGE_TEXT, "yaml")[0])["mqtt"] == expected
