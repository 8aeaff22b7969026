import resource
from contextlib import closing, contextmanager

import cv2
import numpy as np
import pytest

from transom.common.errors import TransomError
from transom.tools.outputs import VideoOutput


@contextmanager
def limit_file_size(max_bytes):
    previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, previous_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)


def write_video(path, times):
    """Write one frame per time, with a grey level of 40 times its index."""
    with closing(VideoOutput(path, fps=10)) as video:
        for index, t in enumerate(times):
            video.write_frame(t, np.full((48, 64, 3), 40 * index, np.uint8))


def read_frame_indices(path):
    video = cv2.VideoCapture(str(path))
    indices = []
    while video.grab():
        _, image = video.retrieve()
        indices.append(round(image.mean() / 40))
    return indices


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "50%d: a.MOV"])
def test_video_repeats_and_drops_frames_to_keep_time(tmp_path, name):
    write_video(tmp_path / name, [0, 0.1, 0.12, 0.4])
    assert read_frame_indices(tmp_path / name) == [0, 1, 3, 3, 3]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_video_raises_when_only_its_last_byte_does_not_fit(tmp_path, name):
    path = tmp_path / name
    write_video(path, [0, 0.1, 0.2])
    with pytest.raises(TransomError, match="File too large"), limit_file_size(path.stat().st_size - 1):
        write_video(path, [0, 0.1, 0.2])


def test_video_raises_when_its_directory_is_missing(tmp_path):
    with pytest.raises(TransomError, match=r"absent/a\.mp4: .*No such file"):
        write_video(tmp_path / "absent" / "a.mp4", [0, 0.1, 0.2])
