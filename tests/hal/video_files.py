"""Video files for tests, written by the `ffmpeg` program and not by the library under test."""

import shutil
import subprocess

from tests.support.commands import require_or_skip
from transom.hal.camera.recording import open_recording

DURATION_S = 6


def run_ffmpeg(*arguments):
    require_or_skip(shutil.which("ffmpeg"), "FFmpeg")
    subprocess.run(["ffmpeg", "-y", "-v", "error", *map(str, arguments)], check=True, capture_output=True)


def write_test_video(path, *options, fps=25, size="96x64"):
    """Write `DURATION_S` of a moving test pattern, with the output `options`, and return `path`."""
    source = f"testsrc2=size={size}:rate={fps}:duration={DURATION_S}"
    run_ffmpeg("-f", "lavfi", "-i", source, "-threads", 1, *options, f"file:{path}")
    return path


def read_times(path, stream_fps=None):
    """Return the time of every frame of the recording at `path`."""
    return [capture.t for capture in open_recording(path, 10, stream_fps).read_captures(240)]
