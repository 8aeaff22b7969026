from itertools import islice

import cv2
import numpy as np
import pytest

from tests.hal.video_files import read_times, write_test_video
from transom.hal.camera.base import CameraError
from transom.hal.camera.recording import open_recording


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_dropped_frames_leave_a_gap_without_error(tmp_path, name):
    options = ["-vf", "select='not(between(n,50,99))'", "-vsync", "passthrough"]
    times = read_times(write_test_video(tmp_path / name, *options))
    assert len(times) == 100
    assert times[49:51] == pytest.approx([1.96, 4.0], abs=0.002)


def test_timestamps_beyond_31_days_are_rejected(tmp_path):
    path = write_test_video(tmp_path / "a.avi", "-c:v", "mjpeg")
    content = bytearray(path.read_bytes())
    frame_period_offset = content.index(b"strh") + 28
    content[frame_period_offset : frame_period_offset + 4] = (2 * 10**9).to_bytes(4, "little")
    path.write_bytes(content)
    with pytest.raises(CameraError, match=r"frame 2 is .* 31 days"):
        read_times(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.ts", "a.h264", "a.webm", "a.mjpeg", "50%d of: Tür.MOV"])
def test_every_frame_has_its_time_in_other_containers(tmp_path, name):
    times = read_times(write_test_video(tmp_path / name), stream_fps=25)
    assert times == pytest.approx(np.arange(150) / 25, abs=0.05)


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ["-movflags", "faststart"]), ("a.mkv", []), ("a.avi", [])]
)
def test_truncated_file_raises_after_its_frames(tmp_path, name, options):
    path = write_test_video(tmp_path / name, *options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    captures = open_recording(path, 10).read_captures(240)
    assert len(list(islice(captures, 50))) == 50
    with pytest.raises(CameraError, match=r"truncated or damaged after \d\.\d s of 6"):
        list(captures)


def test_directory_yields_only_images_in_natural_order(tmp_path):
    for grey_level, name in enumerate(["Frame2.png", "frame10.PNG", "frame11.bmp", "frame100.png"]):
        cv2.imwrite(str(tmp_path / name), np.full((8, 8), grey_level, dtype=np.uint8))
    (tmp_path / "._frame1.png").write_text("macOS resource fork")
    (tmp_path / "notes.txt").write_text("not an image")
    frames = [
        (capture.t, capture.image[0, 0, 0]) for capture in open_recording(tmp_path, 10).read_captures(15)
    ]
    assert frames == [(0, 0), (0.1, 1), (0.2, 2), (0.3, 3)]
