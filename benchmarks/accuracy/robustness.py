"""Counting accuracy on variations of labelled clips, and on simulated sites that training never used.

python -m transom.benchmarks.accuracy.robustness [FOOTAGE] [--sites N]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from transom.algorithms.types import Image, Point
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.tables import format_table
from transom.common.protocol.events import Crossing, Event
from transom.hal.camera.base import Capture, FrameRateLimiter
from transom.hal.camera.recording import MAX_FPS, VideoFile
from transom.tools.evaluation.labelled_clips import (
    EVALUATION_FPS,
    ErrorCounts,
    LabelledClip,
    compute_accuracy,
    label_scene,
    load_clips,
    sum_error_counts,
)
from transom.tools.simulator.trials import busy_site, empty_site


@dataclass(frozen=True)
class Variation:
    """A change to a clip or its settings that should not change the counts."""

    transform_image: Callable[[Image], Image] = lambda image: image
    transform_point: Callable[[float, float], Point] = lambda x, y: (x, y)
    swaps_axes: bool = False
    fps: float = EVALUATION_FPS
    shoulder_width_factor: float = 1.0
    blur_shoulders: float = 0.0
    """The length of a motion blur across the line, in shoulder widths. It blurs the background too."""

    def transform_labels(self, clip: LabelledClip) -> LabelledClip:
        size = clip.size[::-1] if self.swaps_axes else clip.size
        return replace(
            clip,
            size=size,
            line=(self.transform_point(*clip.line[0]), self.transform_point(*clip.line[1])),
            inside=self.transform_point(*clip.inside),
            shoulder_width=clip.shoulder_width * clip.size[0] / size[0],
        )


UNCHANGED = "as recorded"
VARIATIONS = {
    UNCHANGED: Variation(),
    "mirrored": Variation(lambda image: cv2.flip(image, 1), lambda x, y: (1 - x, y)),
    "turned 90 degrees": Variation(
        lambda image: cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), lambda x, y: (1 - y, x), swaps_axes=True
    ),
    "grey": Variation(lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)),
    "7 frames a second": Variation(fps=7),
    "5 frames a second": Variation(fps=5),
    "blurred as by a 60 ms exposure": Variation(blur_shoulders=0.18),
    "shoulders 25% too wide": Variation(shoulder_width_factor=1.25),
    "shoulders 25% too narrow": Variation(shoulder_width_factor=0.75),
}


def blur_across_line(image: Image, clip: LabelledClip, length_shoulders: float) -> Image:
    """Return `image` with a box blur along the image axis on which people cross the clip's line."""
    height, width = image.shape[:2]
    length_px = max(round(length_shoulders * clip.shoulder_width * width), 1)
    (start_x, start_y), (end_x, end_y) = clip.line
    is_line_horizontal = abs(end_x - start_x) * width >= abs(end_y - start_y) * height
    return cv2.blur(image, (1, length_px) if is_line_horizontal else (length_px, 1))


class VariationResult(NamedTuple):
    """`delays_s` has, for each count, the time from passing the line to the frame that publishes it."""

    errors: ErrorCounts
    delays_s: list[float]


class _VariationRun:
    """One pipeline with default settings, which counts one variation of a clip."""

    def __init__(self, clip: LabelledClip, variation: Variation) -> None:
        self._clip = variation.transform_labels(clip)
        self._variation = variation
        self._limiter = FrameRateLimiter(variation.fps)
        self._crossings: list[Crossing] = []
        self._delays_s: list[float] = []
        self._t = 0.0
        shoulder_width = self._clip.shoulder_width * variation.shoulder_width_factor
        config = replace(self._clip, shoulder_width=shoulder_width).build_config()
        self._pipeline = create_pipeline(settings_from_dict(config), self._clip.size)

    def process_frame(self, capture: Capture) -> None:
        if self._limiter.accept_frame(capture.t):
            image = self._variation.transform_image(capture.image)
            if self._variation.blur_shoulders:
                image = blur_across_line(image, self._clip, self._variation.blur_shoulders)
            self._t = capture.t
            self._record_crossings(self._pipeline.process_frame(capture._replace(image=image)))

    def finish(self) -> VariationResult:
        self._record_crossings(self._pipeline.finish())
        return VariationResult(self._clip.count_errors(self._crossings), self._delays_s)

    def _record_crossings(self, events: list[Event]) -> None:
        crossings = [event for event in events if isinstance(event, Crossing)]
        self._crossings += crossings
        self._delays_s += [self._t - crossing.t for crossing in crossings]


def score_variations(
    clip: LabelledClip, captures: Iterable[Capture], names: Iterable[str]
) -> dict[str, VariationResult]:
    """Return the result of each named variation, decoding `captures` once."""
    runs = {name: _VariationRun(clip, VARIATIONS[name]) for name in names}
    for capture in captures:
        for run in runs.values():
            run.process_frame(capture)
    return {name: run.finish() for name, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Count variations of labelled clips, and simulated sites.")
    parser.add_argument("footage", type=Path, nargs="?", help="a directory of clips with their .json labels")
    parser.add_argument(
        "--sites", type=int, default=30, help="simulated sites with people, and as many without"
    )
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    results = defaultdict(list)
    for clip in load_clips(arguments.footage) if arguments.footage else []:
        captures = VideoFile(arguments.footage / clip.clip).read_captures(MAX_FPS)
        for name, result in score_variations(clip, captures, VARIATIONS).items():
            results[clip.group, name].append(result)
    for seed in range(arguments.sites):
        for group, scene in (("simulated", busy_site(seed)), ("simulated empty", empty_site(seed))):
            results_by_name = score_variations(
                label_scene(scene, group), scene.read_captures(EVALUATION_FPS), [UNCHANGED]
            )
            results[group, UNCHANGED].append(results_by_name[UNCHANGED])
    rows = [[group, name, *_format_results(clip_results)] for (group, name), clip_results in results.items()]
    print(
        format_table(["Clips", "Variation", "Labelled", "Missed", "False", "Accuracy", "p95 delay, s"], rows)
    )


def _format_results(results: list[VariationResult]) -> list[str]:
    errors = [result.errors for result in results]
    delays_s = [delay_s for result in results for delay_s in result.delays_s]
    total = sum_error_counts(errors)
    accuracy = f"{compute_accuracy(errors):.3f}" if total.labelled else ""
    delay = f"{np.percentile(delays_s, 95):.2f}" if total.labelled and delays_s else ""
    return [*map(str, total), accuracy, delay]


if __name__ == "__main__":
    main()
