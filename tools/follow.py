"""`transom follow`: runs one visual tracker on one target, from its box in the first frame."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import cv2
import numpy as np

from transom.algorithms.tracking.visual.base import OCCLUSION_CONFIDENCE
from transom.algorithms.types import FloatArray, Image
from transom.hal.camera.recording import MAX_FPS, open_recording
from transom.library.visual_tracker import VisualTrackerResult, create_visual_tracker
from transom.tools.method_arguments import convert_argument_errors
from transom.tools.outputs import VideoOutput, check_output_paths
from transom.tools.replay.mot_writer import format_mot_row

DEFAULT_FPS = 30
TRACK_ID = 1
VISIBLE_COLOUR = (80, 255, 80)
OCCLUDED_COLOUR = (60, 60, 255)
CONTOUR_COLOUR = (0, 255, 255)


def follow_video(
    video_path: Path,
    box: Sequence[float],
    method_name: str,
    options: Mapping[str, object],
    render_path: Path | None,
) -> None:
    """Write the target's box in every frame to standard output, as MOTChallenge text.

    Args:
        video_path: A video file or a directory of images.
        box: Left, top, width and height in the first frame, in pixels.
        method_name: A method of the role `follower`.
        options: The method's options.
        render_path: Where to write a video with the box and the contours drawn, if anywhere.

    Raises:
        TransomError: The method or an option is invalid, or the box does not fit the first frame.
    """
    check_output_paths([video_path], [render_path])
    with convert_argument_errors():
        tracker = create_visual_tracker(method_name, **options)
    captures = open_recording(video_path, DEFAULT_FPS, stream_fps=DEFAULT_FPS).read_captures(MAX_FPS)
    with ExitStack() as stack:
        output = stack.enter_context(closing(VideoOutput(render_path, DEFAULT_FPS))) if render_path else None
        for frame_number, capture in enumerate(captures, 1):
            with convert_argument_errors(f"{video_path}: frame {frame_number}: "):
                result = (
                    tracker.update(capture.image) if frame_number > 1 else tracker.init(capture.image, box)
                )
            row = format_mot_row(frame_number, TRACK_ID, _compute_edges(result), result.confidence)
            sys.stdout.buffer.write(row)
            if output:
                output.write_frame(capture.t, _draw_result(capture.image, result))


def _compute_edges(result: VisualTrackerResult) -> FloatArray:
    left, top, width, height = result.box
    return np.array([left, top, left + width, top + height])


def _draw_result(image: Image, result: VisualTrackerResult) -> Image:
    colour = VISIBLE_COLOUR if result.confidence >= OCCLUSION_CONFIDENCE else OCCLUDED_COLOUR
    left, top, right, bottom = _compute_edges(result).astype(int).tolist()
    canvas = cv2.rectangle(image.copy(), (left, top), (right, bottom), colour, 2)
    polygons = [contour.astype(np.int32) for contour in result.contours]
    return cv2.polylines(canvas, polygons, isClosed=True, color=CONTOUR_COLOUR, thickness=2)
