"""Runs a million scripted tracks through the pipeline, to show that memory and frame time stay constant."""

import argparse
import time
from collections.abc import Iterator

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import CellMask, Detections, FloatArray, Frame
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import settings_from_dict
from transom.common.protocol.events import Crossing
from transom.hal.camera.base import Capture
from transom.hal.memory import read_memory_usage

FPS = 5
SHOULDER_WIDTH = 0.005
"""In image widths."""
WALKING_SPEED = 3 * SHOULDER_WIDTH
"""In image widths per second."""
WALK_DURATION_S = 1.6
LANE_PERIOD_S = 4.0
"""Each lane is empty for the rest of its period, so that the track ends."""
LANES_PER_LINE = 20
IMAGE_SIZE = (32, 32)
BLANK_IMAGE = np.zeros((*IMAGE_SIZE, 3), dtype=np.uint8)
REPORT_COUNT = 10


class LaneDetector:
    """A scripted detector of people in lanes, each of whom crosses one line and disappears."""

    def __init__(self, line_ys: list[float], view: View) -> None:
        self._view = view
        self._rng = np.random.default_rng(0)
        lane_xs = [(index + 0.5) / LANES_PER_LINE for index in range(LANES_PER_LINE)]
        self._lane_centres = np.array([(x, y) for x in lane_xs for y in line_ys])
        self._phases_s = self._rng.uniform(0, LANE_PERIOD_S, len(self._lane_centres))

    def detect_motion(self, frame: Frame) -> CellMask:
        return self._view.create_full_cell_mask()

    def detect(self, frame: Frame, cells: CellMask) -> Detections:
        ages_s = (frame.t - self._phases_s) % LANE_PERIOD_S
        is_present = (ages_s < WALK_DURATION_S) & (frame.t >= self._phases_s)
        displacements = np.outer(ages_s[is_present] - WALK_DURATION_S / 2, (0, WALKING_SPEED))
        points = self._lane_centres[is_present] + displacements
        points += self._rng.normal(0, SHOULDER_WIDTH / 20, points.shape)
        boxes = np.hstack([points - SHOULDER_WIDTH / 2, points + SHOULDER_WIDTH / 2])
        return Detections(points, boxes, np.ones(len(points)))

    def update_background(self, frame: Frame, occupied: FloatArray) -> Iterator[None]:
        return iter(())


class EnduranceRun:
    """A pipeline with `line_count` horizontal lines and an endless stream of people."""

    def __init__(self, line_count: int = 5, interval_s: int = 1) -> None:
        line_ys = [(index + 0.5) / line_count for index in range(line_count)]
        lines = {
            f"line-{index}": {"points": [[0, y], [1, y]], "inside": [0.5, 1]}
            for index, y in enumerate(line_ys)
        }
        settings = settings_from_dict(
            {
                "scene": {"shoulder_width": SHOULDER_WIDTH},
                "lines": lines,
                "counts": {"interval_s": interval_s},
            }
        )
        detector = LaneDetector(line_ys, settings.scene.create_view(IMAGE_SIZE))
        self.pipeline = create_pipeline(settings, IMAGE_SIZE, detector=detector)
        self.frame_count = 0
        self.crossing_count = 0

    def run_until(self, track_count: int) -> None:
        """Process frames until `track_count` tracks have been confirmed since the start."""
        while self.pipeline.tracker.next_id <= track_count:
            events = self.pipeline.process_frame(Capture(self.frame_count / FPS, BLANK_IMAGE, 0.0))
            self.crossing_count += sum(isinstance(event, Crossing) for event in events)
            self.frame_count += 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=1_000_000, help="the number of tracks to run")
    total_track_count = parser.parse_args().tracks
    run = EnduranceRun()
    print("   tracks  crossings  RSS MiB  CPU ms per frame")
    for report_number in range(1, REPORT_COUNT + 1):
        track_count = total_track_count * report_number // REPORT_COUNT
        start_frame_count = run.frame_count
        start_time_s = time.process_time()
        run.run_until(track_count)
        frame_ms = 1000 * (time.process_time() - start_time_s) / (run.frame_count - start_frame_count)
        rss_mb = read_memory_usage().rss_mb
        print(f"{track_count:9}{run.crossing_count:11}{rss_mb:9.2f}{frame_ms:18.3f}", flush=True)


if __name__ == "__main__":
    main()
