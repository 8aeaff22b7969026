"""The images of each disagreement, with the disputed person highlighted."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2

from transom.algorithms.counting.line_crossing import Line
from transom.algorithms.types import Image
from transom.hal.camera.base import Capture
from transom.tools.drawing import Canvas
from transom.tools.evaluation.diagnosis import Diagnosis
from transom.tools.evaluation.video_time import format_video_time

IMAGE_OFFSETS_S = (-0.8, 0.0, 0.8)
"""Relative to the time of a disagreement."""
MAX_ILLUSTRATED_ERRORS = 200
HIGHLIGHT_COLOUR = (255, 64, 255)
RING_THICKNESS_PX = 4
JPEG_QUALITY = 80


class ImageRequest(NamedTuple):
    t: float
    diagnosis_index: int


def list_image_requests(diagnoses: Sequence[Diagnosis]) -> list[ImageRequest]:
    """Return the times at which `draw_error_images` needs a frame, in order."""
    return sorted(
        ImageRequest(diagnosis.miscount.t + offset_s, index)
        for index, diagnosis in enumerate(diagnoses[:MAX_ILLUSTRATED_ERRORS])
        for offset_s in IMAGE_OFFSETS_S
    )


def draw_error_images(
    diagnoses: Sequence[Diagnosis], captures: Iterable[Capture], lines: Sequence[Line]
) -> list[list[bytes]]:
    """Return the JPEG images of each of `diagnoses`. `captures` are in order of time."""
    images: list[list[bytes]] = [[] for _ in diagnoses]
    requests = deque(list_image_requests(diagnoses))
    capture = None
    for capture in captures:
        while requests and requests[0].t <= capture.t:
            index = requests.popleft().diagnosis_index
            images[index].append(_draw_image(diagnoses[index], capture.t, capture.image, lines))
        if not requests:
            break
    # A disagreement after the end of the recording gets the last frame.
    for _, index in requests:
        if capture and not images[index]:
            images[index].append(_draw_image(diagnoses[index], capture.t, capture.image, lines))
    return images


def _draw_image(diagnosis: Diagnosis, t: float, image: Image, lines: Sequence[Line]) -> bytes:
    height, width = image.shape[:2]
    aspect = height / width
    canvas = Canvas(image)
    for line in lines:
        if line.name == diagnosis.miscount.line:
            canvas.draw_line(line)
    if diagnosis.path:
        canvas.draw_polyline([(x, y * aspect) for _, x, y in diagnosis.path], HIGHLIGHT_COLOUR, thickness=1)
    position = diagnosis.locate_person(t)
    if position:
        x, y = position
        canvas.draw_circle((x, y * aspect), diagnosis.ring_radius, HIGHLIGHT_COLOUR, RING_THICKNESS_PX)
    canvas.draw_captions([format_video_time(t)])
    _, content = cv2.imencode(".jpg", canvas.image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return content.tobytes()
