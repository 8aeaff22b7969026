"""Writes the trials' clip, its settings and this machine's events. Three people walk in and two walk out.

Usage: python -m tests.systemd.write_clip OUTPUT_DIRECTORY [DETECTOR]
"""

import sys
from contextlib import closing
from pathlib import Path

from tests.support.commands import run_transom, write_config
from transom.tools.outputs import VideoOutput
from transom.tools.simulator import scripted

FPS = 15
DURATION_S = 14
# Each route is a list of (t, x, y).
ROUTES = [
    [(2, 0.3, 1.2), (5, 0.3, -0.2)],
    [(3, 0.7, -0.2), (6, 0.7, 1.2)],
    [(6, 0.5, 1.2), (9, 0.5, -0.2)],
    [(8, 0.25, -0.2), (11, 0.25, 1.2)],
    [(9, 0.7, 1.2), (12, 0.7, -0.2)],
]


def write_clip(output_directory, detector=None):
    scene = scripted(ROUTES, duration_s=DURATION_S)
    with closing(VideoOutput(output_directory / "clip.mp4", FPS)) as video:
        for index in range(DURATION_S * FPS):
            video.write_frame(index / FPS, scene.render(index / FPS))
    sections = {"detector": detector} if detector else {}
    config_path = write_config(output_directory, scene={"shoulder_width": scene.shoulder_width}, **sections)
    replay_arguments = ["replay", output_directory / "clip.mp4", "--config", config_path]
    run_transom(*replay_arguments, "--events", output_directory / "expected.jsonl").check_returncode()


if __name__ == "__main__":
    write_clip(Path(sys.argv[1]), *sys.argv[2:])
