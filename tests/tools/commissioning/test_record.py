import json
import shutil
from contextlib import closing
from types import SimpleNamespace

import cv2
import msgspec
import numpy as np
import pytest

from tests.support.commands import write_config
from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.frame_broadcaster import FrameSnapshot
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.recording.matroska import MatroskaWriter
from transom.appliance.settings.load import load_settings
from transom.hal.camera.recording import open_recording
from transom.tools.commissioning import record

HEADER = '{"format":"transom-detections","v":1,"size":[640,480],"fps":15}\n'


def select_crossings(events):
    return [event for event in events if event["type"] == "crossing"]


@pytest.mark.parametrize("is_closed", [True, False])
def test_clip_keeps_irregular_timestamps_even_if_not_closed(tmp_path, is_closed):
    timestamps = np.cumsum([0, *np.random.default_rng(0).choice([0.061, 0.072, 0.4, 40], 30)])
    with (tmp_path / "clip.mkv").open("wb") as file:
        writer = MatroskaWriter(file, (65, 33), 15)
        for index, t in enumerate(timestamps):
            writer.write_frame(
                t, cv2.imencode(".jpg", np.full((33, 65, 3), 8 * index, np.uint8))[1].tobytes()
            )
        if is_closed:
            writer.close()
    captures = list(open_recording(tmp_path / "clip.mkv", 15).read_captures(15))
    assert [capture.t for capture in captures] == pytest.approx(timestamps, abs=0.001)
    assert [capture.image.mean() for capture in captures] == pytest.approx(8 * np.arange(31), abs=3)


@pytest.mark.slow
@pytest.mark.parametrize("detector", ["centre-net", "gaussian-mixture"])
def test_recorded_detections_replay_to_same_crossings(
    tmp_path, doorway_frames, run_command, monkeypatch, detector
):
    config_path = write_config(tmp_path, detector=detector)
    pipeline = create_pipeline(load_settings(config_path), (256, 192))
    live_events = []

    def stream_frames(*_, **__):
        for capture in open_recording(doorway_frames, 15).read_captures(15):
            live_events.extend(pipeline.process_frame(capture))
            snapshot = FrameSnapshot.from_pipeline(capture, pipeline, include_image=False)
            yield StreamedFrame(snapshot.to_message([]), b"")
        live_events.extend(pipeline.finish())

    monkeypatch.setattr(record, "stream_service_frames", stream_frames)
    assert run_command("record", tmp_path / "people.jsonl", "--config", config_path).exit_status == 0
    result = run_command("replay", tmp_path / "people.jsonl", "--config", config_path, "--events", "-")

    expected = select_crossings(msgspec.to_builtins(live_events))
    replayed = select_crossings(map(json.loads, result.stdout.splitlines()))
    assert len(expected) >= 6
    assert [(event["dir"], event["track"], event["t"]) for event in replayed] == [
        (event["dir"], event["track"], pytest.approx(event["t"], abs=0.002)) for event in expected
    ]


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("", "not detections"),
        ('{"type":"crossing","t":1}\n', "not detections"),
        (HEADER.replace('"v":1', '"v":2'), "not detections"),
        (HEADER, "holds no frame"),
        (HEADER + '{"t":0}\n{"t":0.1,"poi', ":3: cut off"),
        (HEADER + '{"t":1}\n{"t":1}\n', "times must grow"),
        (HEADER + '{"t":0,"points":[[0.1,0.1]],"scores":[0.9]}\n', ":2: cut off or damaged"),
        (HEADER + '{"t":0,"points":[[320,240]],"boxes":[[0,0,1,1]],"scores":[0.9]}\n', "not pixels"),
    ],
)
def test_corrupt_detection_recording_is_rejected(tmp_path, run_command, content, expected_error):
    (tmp_path / "people.jsonl").write_text(content)
    result = run_command("replay", tmp_path / "people.jsonl", "--config", write_config(tmp_path))
    assert result.exit_status == 1
    assert expected_error in result.stderr


@pytest.mark.slow
def test_clip_is_private_file_in_native_orientation(live_config, doorway_frames, tmp_path, run_command):
    clip_path = tmp_path / "clip.mkv"
    assert run_command("record", clip_path, "--config", live_config, "--seconds", 1).exit_status == 0
    assert clip_path.stat().st_mode & 0o777 == 0o600
    with closing(open_recording(clip_path, 15).read_captures(15)) as captures:
        image = next(captures).image
    background = cv2.imread(str(doorway_frames / "0.bmp"))
    assert np.median(cv2.absdiff(image, background)) < 6
    assert np.median(cv2.absdiff(image, background[::-1, ::-1])) > 6


@pytest.mark.slow
def test_recording_stops_before_disk_is_full(live_config, tmp_path, run_command, monkeypatch):
    free_bytes = iter([10**9] * 5 + [10**8])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free_bytes)))
    result = run_command("record", tmp_path / "clip.mkv", "--config", live_config)
    assert result.exit_status == 1
    assert "are free" in result.stderr
    assert len(list(open_recording(tmp_path / "clip.mkv", 15).read_captures(100))) == 4


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        (["old.mkv"], "exists already"),
        (["a.mp4"], "end the name in .mkv"),
        (["a.mkv", "--seconds", 4000], "at most 3600 s"),
        (["a.mkv"], "not running"),
    ],
)
def test_rejected_recording_changes_no_file(tmp_path, run_command, monkeypatch, arguments, expected_error):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.mkv").write_text("original")
    assert expected_error in run_command("record", *arguments, "--config", write_config(tmp_path)).stderr
    assert [path.read_text() for path in tmp_path.glob("*.m*")] == ["original"]
