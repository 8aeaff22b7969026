"""Measures the CPU time per frame of every method through the Python API, beside OpenCV's counterparts."""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import transom
from transom.algorithms.method_table import METHOD_MODULES
from transom.algorithms.types import Image
from transom.benchmarks.tables import format_table, write_table
from transom.tools.simulator import scripted

SIZES = ((320, 240), (1920, 1080))
FPS = 15
ROUTE = ((0, 0.4, 0.8), (2, 0.45, 0.2))
"""Waypoints (t, x, y) of one person, who is in every frame."""
BOX_FRACTIONS = (0.33, 0.71, 0.14, 0.18)
WARM_UP_FRAME_COUNT = 4
TIMED_FRAME_COUNT = 20
CONFIG = {
    "scene": {"shoulder_width": 0.12},
    "lines": {"door": {"points": [[0, 0.5], [1, 0.5]], "inside": [0.5, 0.2]}},
}
CROWD_COLUMN_COUNT = 5
CROWD_ROW_COUNT = 4

FrameFunction = Callable[[Image], object]
MethodFactory = Callable[[Image], FrameFunction]
"""Creates a method from the first frame."""


def measure_frame_ms(create_method: MethodFactory, images: Sequence[Image]) -> float:
    """Return the mean CPU time of all threads for each frame after the warm-up."""
    process_frame = create_method(images[0])
    for image in images[1:WARM_UP_FRAME_COUNT]:
        process_frame(image)
    start_s = time.process_time()
    for image in images[WARM_UP_FRAME_COUNT:]:
        process_frame(image)
    return 1000 * (time.process_time() - start_s) / len(images[WARM_UP_FRAME_COUNT:])


def list_method_factories() -> Iterator[tuple[str, str, MethodFactory]]:
    """Yield the task, the name and the factory of each row."""
    background_names = transom.list_background_subtractors()
    for name in background_names:
        yield "Background", f"`{name}`", partial(_create_subtractor, name)
    yield "Background", "OpenCV's MOG2", lambda _: cv2.createBackgroundSubtractorMOG2().apply
    yield "Background", "OpenCV's KNN", lambda _: cv2.createBackgroundSubtractorKNN().apply
    for name in transom.list_visual_trackers():
        yield "One target", f"`{name}`", partial(_start_tracker, transom.create_visual_tracker(name))
    yield "One target", "OpenCV's TrackerMIL", lambda image: _start_tracker(cv2.TrackerMIL.create(), image)
    for name in sorted(METHOD_MODULES["detector"].keys() - background_names):
        yield "Counting", f"`{name}`", partial(_create_counter, name)
    for name in METHOD_MODULES["association"]:
        yield "20 boxes", f"`{name}`", partial(_create_multi_object_tracker, name)


def create_table() -> str:
    scene = scripted([ROUTE], seed=3, size=SIZES[0], duration_s=2)
    images = [scene.render(index / FPS) for index in range(WARM_UP_FRAME_COUNT + TIMED_FRAME_COUNT)]
    clips = [[cv2.resize(image, size) for image in images] for size in SIZES]
    rows = [
        [task, name, *(f"{measure_frame_ms(create_method, clip):.1f}" for clip in clips)]
        for task, name, create_method in list_method_factories()
    ]
    return format_table(["Task", "Method", *(f"{width}x{height}" for width, height in SIZES)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", type=Path, metavar="FILE.md", help="also write the table into this page")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    table = create_table()
    print(table)
    if arguments.page:
        write_table(arguments.page, "speed", table)


def _create_subtractor(name: str, first_image: Image) -> FrameFunction:
    subtractor = transom.create_background_subtractor(name, fps=FPS)
    subtractor.apply(first_image)
    return subtractor.apply


def _start_tracker(tracker: Any, first_image: Image) -> FrameFunction:
    height, width = first_image.shape[:2]
    tracker.init(first_image, np.multiply(BOX_FRACTIONS, (width, height) * 2).astype(int).tolist())
    update: FrameFunction = tracker.update
    return update


def _create_counter(detector_name: str, first_image: Image) -> FrameFunction:
    counter = transom.PeopleCounter(CONFIG | {"detector": detector_name})
    frame_indices = count(1)
    counter.process_frame(first_image, 0)
    return lambda image: counter.process_frame(image, next(frame_indices) / FPS)


def _create_multi_object_tracker(association_name: str, first_image: Image) -> FrameFunction:
    """Return a function that tracks a grid of boxes, which moves to the right. It ignores its image."""
    height, width = first_image.shape[:2]
    cells = np.indices((CROWD_COLUMN_COUNT, CROWD_ROW_COUNT)).reshape(2, -1).T
    origins = cells * (width / 8, height / 5)
    boxes = np.hstack([origins, np.add(origins, (width / 16, height / 4))])
    scores = np.full(len(boxes), 0.9)
    step = np.array([width / 200, 0] * 2)
    tracker = transom.MultiObjectTracker(fps=FPS, association=association_name)
    frame_indices = count()
    return lambda _: tracker.update(boxes + next(frame_indices) * step, scores)


if __name__ == "__main__":
    main()
