"""The format of detection recordings.

Release 0.1.0 wrote data/detections-0.1.0.jsonl with `transom record`, from a simulated scene in which one
person walks in and another walks out. Do not regenerate it.
"""

import json
from pathlib import Path

import msgspec
import pytest

from tests.support.commands import build_settings
from transom.appliance.control.protocol import DetectionRecord
from transom.common.protocol.events import Crossing
from transom.tools.replay.detections import DetectionsHeader, RecordedDetections
from transom.tools.replay.replay_input import ReplayInput

RELEASED_RECORDING_PATH = Path(__file__).with_name("data") / "detections-0.1.0.jsonl"


@pytest.mark.parametrize(
    ("struct", "expected_names"),
    [
        (DetectionsHeader, ["format", "v", "size", "fps"]),
        (DetectionRecord, ["t", "points", "boxes", "scores", "steps"]),
    ],
)
def test_encoded_field_names_are_unchanged(struct, expected_names):
    assert [field.encode_name for field in msgspec.structs.fields(struct)] == expected_names


def test_released_header_is_read():
    header = RecordedDetections(RELEASED_RECORDING_PATH).header
    assert header == DetectionsHeader("transom-detections", version=1, size=(192, 144), fps=10)


def test_every_value_of_the_released_recording_is_read():
    _, *records = map(json.loads, RELEASED_RECORDING_PATH.read_text().splitlines())
    assert len(records) == 50
    assert sum("steps" in record and "scores" in record for record in records) == 23
    recording = RecordedDetections(RELEASED_RECORDING_PATH)
    for record, capture in zip(records, recording.read_captures(15), strict=True):
        detections = recording.get_detections(capture.t)
        assert capture.t == record["t"]
        assert detections.points.tolist() == record.get("points", [])
        assert detections.boxes.tolist() == record.get("boxes", [])
        assert detections.scores.tolist() == record.get("scores", [])
        if "steps" in record:
            assert detections.velocities.tolist() == record["steps"]


def test_released_recording_replays_to_the_released_crossings():
    events = []
    ReplayInput(RELEASED_RECORDING_PATH).create_player(build_settings(), events.append).play()
    crossings = [event for event in events if isinstance(event, Crossing)]
    assert [crossing.dir for crossing in crossings] == ["in", "out"]
    assert [crossing.t for crossing in crossings] == pytest.approx([5.614, 7.628], abs=0.1)
