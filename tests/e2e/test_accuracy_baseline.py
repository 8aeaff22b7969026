"""No real clip may have more counting errors than its committed baseline.

After an improvement, run `python -m tests.e2e.test_accuracy_baseline` to lower the baseline.
"""

import json
from pathlib import Path

import msgspec
import pytest

from tests.support.commands import SHARED, load_footage
from transom.benchmarks.accuracy.robustness import UNCHANGED, score_variations
from transom.hal.camera.recording import VideoFile
from transom.tools.evaluation.labelled_clips import EVALUATION_FPS, LabelledClip

BASELINE_PATH = Path(__file__).with_name("accuracy_baseline.json")
BASELINE = json.loads(BASELINE_PATH.read_text())


def count_errors(name):
    """Return the number of missed and false crossings."""
    video_path, _ = load_footage(name)
    clip = msgspec.json.decode(video_path.with_name(f"{name}.json").read_bytes(), type=LabelledClip)
    errors = score_variations(clip, VideoFile(video_path).read_captures(EVALUATION_FPS), [UNCHANGED])[
        UNCHANGED
    ].errors
    return errors.missed + errors.false


@pytest.mark.footage
@pytest.mark.slow
@pytest.mark.parametrize("name", BASELINE)
def test_error_count_does_not_exceed_baseline(name):
    assert count_errors(name) <= BASELINE[name]


if __name__ == "__main__":
    names = sorted(path.stem for path in (SHARED / "footage").glob("*.json"))
    BASELINE_PATH.write_text(json.dumps({name: count_errors(name) for name in names}, indent=2) + "\n")
