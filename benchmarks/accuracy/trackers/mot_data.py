"""Loads MOTChallenge sequences, and scores results on them with TrackEval."""

import contextlib
import gzip
import io
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transom.algorithms.types import Detections
from transom.tools.replay.mot_reader import MotDetections, VideoInfo, read_mot_rows, read_sequence_info

FIRST_SCORED_FRAMES = {"MOT17-02": 302, "MOT17-04": 527, "MOT17-09": 264, "MOT17-11": 452, "MOT20-01": 216}
"""The detector of these sequences was trained on the earlier frames."""
DEFAULT_VIDEO_INFO = VideoInfo((1920, 1080), 30)
"""For Venice-2, which has no seqinfo.ini."""
COUNT_NAMES = ("CLR_TP", "CLR_FN", "CLR_FP", "IDSW", "IDTP", "IDFN", "IDFP")
HEADINGS = ("Tracker", "MOTA", "IDF1", "Identity switches", "CPU ms per frame")


class MotSequence(NamedTuple):
    name: str
    video_info: VideoInfo
    detections_by_frame: list[Detections]
    ground_truth: bytes

    @property
    def benchmark_name(self) -> str:
        return self.name.partition("-")[0] if self.name.startswith("MOT") else "MOT15"

    @property
    def shoulder_width(self) -> float:
        """The median box width, in image widths. An installer also sets one value for the whole image."""
        boxes = np.vstack([detections.boxes for detections in self.detections_by_frame])
        return float(np.median(boxes[:, 2] - boxes[:, 0]))


def find_detections_path(directory: Path) -> Path | None:
    """Return the sequence's detection file, or None if it has none."""
    paths = [*directory.glob("det_sort_frcnn.txt"), *directory.glob("det_yolox*")]
    return paths[0] if paths else None


def load_sequence(detections_path: Path) -> MotSequence:
    """Load the scored frames of the sequence in the directory of `detections_path`."""
    directory = detections_path.parent
    video_info = read_sequence_info(detections_path) or DEFAULT_VIDEO_INFO
    if directory.name in FIRST_SCORED_FRAMES:
        first_index = FIRST_SCORED_FRAMES[directory.name] - 1
        ground_truth = gzip.decompress((directory / "gt_val_half.txt.gz").read_bytes())
    else:
        first_index = 0
        ground_truth = (directory / "gt.txt").read_bytes()
    frame_count = max(int(row.partition(b",")[0]) for row in ground_truth.split())
    source = MotDetections(read_mot_rows(detections_path), video_info)
    detections = [
        source.get_detections((first_index + index) / video_info.fps) for index in range(frame_count)
    ]
    return MotSequence(directory.name, video_info, detections, ground_truth)


def score_result(sequence: MotSequence, mot_text: bytes) -> Counter[str]:
    """Return TrackEval's COUNT_NAMES, after its handling of ignored regions and distractors."""
    import trackeval

    with tempfile.TemporaryDirectory() as directory, contextlib.redirect_stdout(io.StringIO()):
        Path(directory, "truth.txt").write_bytes(sequence.ground_truth)
        Path(directory, f"{sequence.name}.txt").write_bytes(mot_text)
        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "BENCHMARK": sequence.benchmark_name,
                "SEQ_INFO": {sequence.name: len(sequence.detections_by_frame)},
                "GT_LOC_FORMAT": f"{directory}/truth.txt",
                "TRACKERS_FOLDER": directory,
                "TRACKERS_TO_EVAL": [""],
                "TRACKER_SUB_FOLDER": "",
                "SKIP_SPLIT_FOL": True,
            }
        )
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("", sequence.name), "pedestrian")
        metrics = trackeval.metrics.CLEAR().eval_sequence(data) | trackeval.metrics.Identity().eval_sequence(
            data
        )
    return Counter({name: int(metrics[name]) for name in COUNT_NAMES})


def format_score_row(name: str, counts: Counter[str], frame_ms: float) -> list[str]:
    """Return a table row under HEADINGS."""
    mota = (counts["CLR_TP"] - counts["CLR_FP"] - counts["IDSW"]) / (counts["CLR_TP"] + counts["CLR_FN"])
    idf1 = 2 * counts["IDTP"] / (2 * counts["IDTP"] + counts["IDFN"] + counts["IDFP"])
    return [name, f"{100 * mota:.1f}", f"{100 * idf1:.1f}", str(counts["IDSW"]), f"{frame_ms:.2f}"]
