"""Video files as cameras, recorders and editors write them."""

import os
import random
import re
import struct
import subprocess
import sys

import numpy as np
import pytest

from tests.hal.video_files import DURATION_S, read_times, run_ffmpeg, write_test_video
from transom.hal.camera.base import CameraError
from transom.hal.camera.recording import VideoFile

pytestmark = pytest.mark.slow

FRAME_COUNT = DURATION_S * 25
H265 = ["-c:v", "libx265", "-preset", "ultrafast"]
ENCODINGS = {
    "h264.mp4": ["-movflags", "faststart"],
    "h264.mkv": [],
    "h264.ts": ["-c:v", "libx264"],
    "mpeg2.ts": [],
    "h265.mkv": H265,
    "h265.ts": H265,
    "mpeg4.avi": [],
    "mjpeg.avi": ["-c:v", "mjpeg"],
    "mpeg1.mpg": [],
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """A video with one keyframe per second for each of `ENCODINGS`, by name."""
    directory = tmp_path_factory.mktemp("videos")
    return {
        name: write_test_video(directory / name, "-g", 25, *options) for name, options in ENCODINGS.items()
    }


def read_first_image(path):
    return next(VideoFile(path).read_captures(25)).image


def write_display_matrix(source_path, path, a, b, c, d):
    """Copy an MP4 file, with the track matrix that maps (x, y) to (a x + c y, b x + d y)."""
    content = bytearray(source_path.read_bytes())
    matrix = [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *matrix)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("name", "ratio", "expected_width"),
    [
        ("a.mp4", "2", 192),
        ("a.mkv", "2", 192),
        ("a.ts", "4/3", 128),
        ("a.avi", "1/2", 48),
        ("a.h264", "2", 192),
    ],
)
def test_non_square_pixels_are_scaled_to_square(tmp_path, name, ratio, expected_width):
    path = write_test_video(tmp_path / name, "-vf", f"setsar={ratio}", "-c:v", "libx264")
    assert read_first_image(path).shape == (64, expected_width, 3)


def test_implausible_pixel_aspect_ratio_is_rejected(tmp_path):
    with pytest.raises(CameraError, match=r"a\.mp4: the pixel aspect ratio is 50"):
        VideoFile(write_test_video(tmp_path / "a.mp4", "-vf", "setsar=50"))


@pytest.mark.parametrize(
    "matrix",
    [
        (0, 1, -1, 0),
        (-1, 0, 0, -1),
        (0, -1, 1, 0),
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
    ],
)
def test_display_matrix_is_applied_as_ffmpeg_applies_it(videos, tmp_path, matrix):
    tagged_path = write_display_matrix(videos["h264.mp4"], tmp_path / "tagged.mp4", *matrix)
    run_ffmpeg("-i", tagged_path, "-frames:v", 2, "-c:v", "ffv1", tmp_path / "transformed.mkv")
    expected = read_first_image(tmp_path / "transformed.mkv")
    image = read_first_image(tagged_path)
    assert not np.array_equal(image, read_first_image(videos["h264.mp4"]))
    assert np.array_equal(image, expected)


def test_pixels_are_made_square_before_rotation(tmp_path):
    source_path = write_test_video(tmp_path / "a.mp4", "-vf", "setsar=2")
    assert read_first_image(write_display_matrix(source_path, tmp_path / "b.mp4", 0, 1, -1, 0)).shape == (
        192,
        64,
        3,
    )


def test_raw_stream_uses_the_rate_in_its_bitstream(tmp_path):
    assert read_times(write_test_video(tmp_path / "a.h264", fps=12)) == pytest.approx(np.arange(72) / 12)


@pytest.mark.parametrize("name", ["a.h264", "a.mjpeg"])
def test_stream_fps_sets_the_rate_of_a_raw_stream(tmp_path, name):
    times = read_times(write_test_video(tmp_path / name, fps=12), stream_fps=10)
    assert times == pytest.approx(np.arange(72) / 10)


def test_stream_fps_does_not_override_timestamps(videos):
    assert read_times(videos["h264.mp4"], stream_fps=10) == pytest.approx(np.arange(FRAME_COUNT) / 25)


def test_raw_mjpeg_without_a_rate_is_rejected(tmp_path):
    with pytest.raises(CameraError, match=r"no frame rate; .*--fps"):
        VideoFile(write_test_video(tmp_path / "a.mjpeg"))


def test_raw_h264_without_timing_information_is_rejected(tmp_path):
    content = write_test_video(tmp_path / "a.h264", "-profile:v", "baseline", "-refs", 1).read_bytes()
    # The same sequence parameter set without its optional VUI, as `raspivid` writes it.
    sps_without_vui = bytes.fromhex("6742c00ada1899")
    (tmp_path / "b.h264").write_bytes(
        re.sub(rb"(?<=\0\0\x01)\x67.*?(?=\0\0\0\x01)", sps_without_vui, content, flags=re.DOTALL)
    )
    assert len(read_times(tmp_path / "b.h264", stream_fps=12)) == FRAME_COUNT
    with pytest.raises(CameraError, match=r"no frame rate; .*--fps"):
        VideoFile(tmp_path / "b.h264")


@pytest.mark.parametrize(
    ("name", "input_options", "output_options", "expected_count"),
    [
        ("trimmed.mp4", ["-ss", 1.6], [], 110),
        ("second-hour.mkv", [], ["-output_ts_offset", 3600], FRAME_COUNT),
        ("second-hour.ts", [], ["-output_ts_offset", 3600], FRAME_COUNT),
        ("long-audio.mkv", ["-f", "lavfi", "-i", "sine=d=9"], ["-c:a", "aac"], FRAME_COUNT),
        ("long-audio.mp4", ["-f", "lavfi", "-i", "sine=d=9"], ["-c:a", "aac"], FRAME_COUNT),
        ("fragmented.mp4", [], ["-movflags", "frag_keyframe+empty_moov"], FRAME_COUNT),
        ("live.mkv", [], ["-live", 1], FRAME_COUNT),
        ("h264.avi", [], ["-bsf:v", "h264_mp4toannexb"], FRAME_COUNT),
        ("blu-ray.m2ts", [], [], FRAME_COUNT),
    ],
)
def test_intact_file_is_read_without_error(
    videos, tmp_path, name, input_options, output_options, expected_count
):
    run_ffmpeg(*input_options, "-i", videos["h264.mp4"], "-c:v", "copy", *output_options, tmp_path / name)
    times = read_times(tmp_path / name)
    assert times == pytest.approx(np.arange(expected_count) / 25, abs=0.1)


@pytest.mark.parametrize("name", ["h264.ts", "h265.ts"])
def test_transport_stream_that_starts_between_keyframes_is_not_damaged(videos, tmp_path, name):
    content = videos[name].read_bytes()
    (tmp_path / name).write_bytes(content[len(content) // 4 // 188 * 188 :])
    assert 90 <= len(read_times(tmp_path / name)) <= 115


@pytest.mark.parametrize("name", ["h264.ts", "mpeg2.ts"])
def test_concatenated_transport_streams_are_not_damaged(videos, tmp_path, name):
    (tmp_path / "both.ts").write_bytes(videos[name].read_bytes() * 2)
    assert read_times(tmp_path / "both.ts") == pytest.approx(np.arange(2 * FRAME_COUNT) / 25, abs=0.1)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.ts", "h265.ts"])
def test_error_gives_the_time_lost_in_the_middle(videos, tmp_path, name):
    content = bytearray(videos[name].read_bytes())
    start = len(content) * 2 // 5
    length = len(content) // 5
    content[start : start + length] = bytes(length)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CameraError) as error:
        read_times(tmp_path / name)
    start_s, end_s = map(
        float, re.search(r"damaged for .*\(([\d.]+) to ([\d.]+) s\)", str(error.value)).groups()
    )
    assert 1.5 <= start_s <= 2.7
    assert 3.5 <= end_s <= 5.1


@pytest.mark.parametrize("name", ENCODINGS)
def test_random_damage_raises(videos, tmp_path, name):
    rng = random.Random(name)
    content = videos[name].read_bytes()
    for _ in range(3):
        start = rng.randrange(len(content) // 10, len(content) * 7 // 10)
        length = len(content) // 6
        suffix = content[start + length :]
        for remainder in (bytes(length) + suffix, rng.randbytes(length) + suffix, suffix, b""):
            (tmp_path / name).write_bytes(content[:start] + remainder)
            with pytest.raises(CameraError, match=r"damaged|truncated"):
                read_times(tmp_path / name)


def test_data_missing_inside_an_asf_file_raises(tmp_path):
    path = write_test_video(tmp_path / "a.asf", "-c:v", "wmv2", fps=10, size="160x120")
    content = path.read_bytes()
    assert len(read_times(path)) == DURATION_S * 10
    for start in range(len(content) // 5, len(content) // 2, len(content) // 20):
        path.write_bytes(content[:start] + content[start + len(content) // 5 :])
        with pytest.raises(CameraError, match="damaged for"):
            read_times(path)


def test_file_name_and_metadata_need_not_be_utf_8(tmp_path):
    latin_1_text = os.fsdecode(b"T\xfcr")
    path = write_test_video(tmp_path / f"{latin_1_text}.avi", "-metadata", f"title={latin_1_text}")
    assert len(read_times(path)) == FRAME_COUNT


@pytest.mark.parametrize("pixel_format", ["bgr24", "gray", "yuv420p"])
def test_small_uncompressed_avi_is_read(tmp_path, pixel_format):
    path = write_test_video(tmp_path / "a.avi", "-c:v", "rawvideo", "-pix_fmt", pixel_format, size="48x48")
    images = [capture.image for capture in VideoFile(path).read_captures(25)]
    assert [image.shape for image in images] == [(48, 48, 3)] * FRAME_COUNT


def test_single_image_is_rejected(tmp_path):
    with pytest.raises(CameraError, match="fewer than 2 decodable frames"):
        VideoFile(write_test_video(tmp_path / "a.jpg", "-frames:v", 1))


def test_service_with_a_local_camera_does_not_import_pyav():
    script = """
import sys
from pathlib import Path
import transom.appliance.service.main_loop
from transom.appliance.service.camera_factory import open_camera
from transom.appliance.settings.camera import CameraSettings
from transom.hal.clock import BootClock
from transom.tools.cli import build_parser
build_parser()
open_camera(CameraSettings(source="usb", device=Path("/absent")), BootClock()).close()
print("av" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout == "False\n"
