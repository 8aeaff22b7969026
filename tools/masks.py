"""`transom masks`: runs one background model on a video, and writes its masks."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2

from transom.common.errors import TransomError
from transom.hal.camera.recording import MAX_FPS, open_recording
from transom.library.background_subtractor import create_background_subtractor
from transom.tools.method_arguments import convert_argument_errors
from transom.tools.outputs import FileOutput

DEFAULT_FPS = 30


def write_masks(
    video_path: Path, output_directory: Path, method_name: str, options: Mapping[str, Any]
) -> int:
    """Write one PNG file per frame into `output_directory`, and return their number.

    Args:
        video_path: A video file or a directory of images.
        output_directory: It is created if it does not exist.
        method_name: A background model.
        options: Keyword arguments of `create_background_subtractor`. `fps` defaults to the video's.

    Raises:
        TransomError: The method or an option is invalid, or `output_directory` is not empty.
    """
    if output_directory.exists() and any(output_directory.iterdir()):
        raise TransomError(f"{output_directory}: the directory is not empty; choose a new or an empty one")
    recording = open_recording(video_path, DEFAULT_FPS, stream_fps=DEFAULT_FPS)
    with convert_argument_errors():
        subtractor = create_background_subtractor(method_name, **{"fps": recording.fps, **options})
    output_directory.mkdir(parents=True, exist_ok=True)
    frame_number = 0
    for frame_number, capture in enumerate(recording.read_captures(MAX_FPS), 1):
        with convert_argument_errors(f"{video_path}: frame {frame_number}: "):
            mask = subtractor.apply(capture.image)
        with closing(FileOutput(output_directory / f"{frame_number:06}.png")) as output:
            output.write(cv2.imencode(".png", mask)[1].tobytes())
    return frame_number
