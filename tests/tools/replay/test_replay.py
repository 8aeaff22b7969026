"""`transom replay`, run through its command line."""

import json
import os
import resource
import subprocess
from pathlib import Path
from typing import NamedTuple

import cv2
import pytest

from tests.hal.video_files import run_ffmpeg
from tests.support.commands import DOOR, run_transom, write_config
from transom.tools.cli import main
from transom.tools.simulator import scripted

pytestmark = pytest.mark.slow

FPS = 15
ROUTES = [[(1, 0.3, 1.2), (3.5, 0.3, -0.2)], [(3, 0.7, -0.2), (5.5, 0.7, 1.2)]]


class Doorway(NamedTuple):
    video_path: Path
    config_path: Path
    true_crossings: list


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture(scope="module")
def doorway(tmp_path_factory):
    directory = tmp_path_factory.mktemp("doorway")
    scene = scripted(ROUTES, size=(192, 144))
    writer = cv2.VideoWriter(str(directory / "door.avi"), cv2.VideoWriter.fourcc(*"MJPG"), FPS, scene.size)
    for index in range(round(FPS * scene.duration_s)):
        writer.write(scene.render(index / FPS))
    writer.release()
    config_path = write_config(directory, scene={"shoulder_width": scene.shoulder_width})
    return Doorway(directory / "door.avi", config_path, scene.crossings(DOOR["points"], DOOR["inside"]))


@pytest.fixture(scope="module")
def repeated_runs(doorway):
    """The results of two separate processes that write their events to standard output."""
    arguments = ["replay", doorway.video_path, "--config", doorway.config_path, "--events", "-"]
    return [run_transom(*arguments) for _ in range(2)]


@pytest.fixture
def run_replay(doorway, capsys):
    def run_in_process(*options, video_path=doorway.video_path):
        status = main(["replay", str(video_path), "--config", str(doorway.config_path), *map(str, options)])
        return CommandResult(status, *capsys.readouterr())

    return run_in_process


@pytest.fixture
def ground_truth_path(doorway, tmp_path):
    """Ground truth with the first crossing, without the second, and with one that did not happen."""
    path = tmp_path / "truth.csv"
    path.write_text(f"time,direction\n{doorway.true_crossings[0].t:.1f},in\n6.5,in\n")
    return path


def parse_crossings(json_lines):
    return [event for event in map(json.loads, json_lines.splitlines()) if event.get("type") == "crossing"]


def test_events_are_identical_across_runs(repeated_runs):
    first, second = repeated_runs
    assert first.stdout == second.stdout


def test_events_have_the_true_crossings(doorway, repeated_runs):
    crossings = parse_crossings(repeated_runs[0].stdout)
    assert [crossing["dir"] for crossing in crossings] == ["in", "out"]
    true_times = [crossing.t for crossing in doorway.true_crossings]
    assert [crossing["t"] for crossing in crossings] == pytest.approx(true_times, abs=0.25)


def test_totals_go_to_stderr_when_events_use_stdout(repeated_runs):
    totals, performance = repeated_runs[0].stderr.splitlines()
    assert totals == "door: 1 in, 1 out"
    assert performance.startswith("98 frames in ")


@pytest.mark.usefixtures("repeated_runs")
def test_replay_creates_no_state(doorway):
    assert set(doorway.config_path.parent.iterdir()) == {doorway.video_path, doorway.config_path}


def test_stats_have_the_documented_keys(run_replay, tmp_path):
    result = run_replay("--stats", tmp_path / "stats.json")
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert (result.status, result.stdout) == (0, "door: 1 in, 1 out\n")
    assert {"video_s", "dropped_frames", "scheduler", "track_overflows", "zones", "alerts"} <= stats.keys()
    assert stats["lines"] == {"door": {"in": 1, "out": 1}}
    assert stats["frames"] == 98
    assert 0 < stats["frame_ms"]["mean"] <= stats["frame_ms"]["p99"] <= stats["frame_ms"]["max"]
    assert stats["peak_rss_mb"] > 20


def test_rendered_video_has_the_length_of_the_input(run_replay, tmp_path):
    assert run_replay("--render", tmp_path / "out.mp4").status == 0
    video = cv2.VideoCapture(str(tmp_path / "out.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 98
    assert video.get(cv2.CAP_PROP_FPS) == FPS


def test_large_slowdown_reports_dropped_frames(run_replay):
    result = run_replay("--slowdown", 20_000)
    assert result.status == 0
    assert "dropped" in result.stderr


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(None, "no such file"), (b"", "empty"), (b"lines:\n" * 999, "not a video")],
    ids=["missing", "empty", "text"],
)
def test_invalid_input_prints_one_line_and_preserves_outputs(run_replay, tmp_path, content, expected_message):
    if content is not None:
        (tmp_path / "clip.mp4").write_bytes(content)
    (tmp_path / "events").write_text("previous content")
    result = run_replay("--events", tmp_path / "events", video_path=tmp_path / "clip.mp4")
    assert (result.status, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert expected_message in result.stderr
    assert (tmp_path / "events").read_text() == "previous content"


def test_crossings_before_a_truncation_are_reported(run_replay, doorway, tmp_path):
    content = doorway.video_path.read_bytes()
    (tmp_path / "cut.avi").write_bytes(content[: len(content) * 55 // 100])
    result = run_replay("--events", "-", video_path=tmp_path / "cut.avi")
    assert result.status == 1
    assert [crossing["dir"] for crossing in parse_crossings(result.stdout)] == ["in"]
    assert "truncated" in result.stderr.splitlines()[-1]


def test_non_square_pixels_give_the_same_counts(run_replay, doorway, tmp_path):
    run_ffmpeg("-i", doorway.video_path, "-vf", "scale=96:144,setsar=2", "-crf", 12, tmp_path / "half.mp4")
    assert run_replay(video_path=tmp_path / "half.mp4").stdout == "door: 1 in, 1 out\n"


def test_fps_option_times_a_raw_stream(run_replay, doorway, tmp_path):
    run_ffmpeg("-i", doorway.video_path, "-c", "copy", tmp_path / "raw.mjpeg")
    assert "--fps" in run_replay(video_path=tmp_path / "raw.mjpeg").stderr
    result = run_replay("--fps", FPS, "--events", "-", video_path=tmp_path / "raw.mjpeg")
    true_times = [crossing.t for crossing in doorway.true_crossings]
    assert [crossing["t"] for crossing in parse_crossings(result.stdout)] == pytest.approx(
        true_times, abs=0.25
    )


def test_recording_at_1_fps_fails(run_replay, doorway, tmp_path):
    run_ffmpeg("-i", doorway.video_path, "-vf", "fps=1", tmp_path / "slow.mp4")
    result = run_replay(video_path=tmp_path / "slow.mp4")
    assert result.status == 1
    assert "frame rate is below 4 fps" in result.stderr


@pytest.mark.parametrize("option", ["--events", "--stats", "--render", "--mot"])
def test_output_never_overwrites_the_input(run_replay, doorway, option):
    content = doorway.video_path.read_bytes()
    assert run_replay(option, doorway.video_path).status == 1
    assert doorway.video_path.read_bytes() == content


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("--events", "out.jsonl"),
        ("--stats", "out.json"),
        ("--mot", "out.txt"),
        ("--report", "out.html"),
        ("--render", "out.mp4"),
        ("--render", "out.mkv"),
        ("--render", "out.avi"),
    ],
)
def test_write_failure_names_the_output(doorway, ground_truth_path, tmp_path, option, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    arguments = ["--config", doorway.config_path, "--truth", ground_truth_path, option, tmp_path / name]
    # The limit would also truncate the bytecode files that the process writes.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = run_transom(
        "replay", doorway.video_path, *arguments, preexec_fn=limit_file_size, env=environment
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith(f"{tmp_path / name}: ")
    assert "File too large" in last_line


def test_report_has_a_figure_for_each_error(run_replay, ground_truth_path, tmp_path):
    result = run_replay("--truth", ground_truth_path, "--report", tmp_path / "report.html")
    assert "missed: door in (row 3)" in result.stdout
    assert (tmp_path / "report.html").read_text().count("<figure") == 2


def test_report_has_no_image_if_images_are_forbidden(doorway, ground_truth_path, tmp_path):
    config = json.loads(doorway.config_path.read_text())
    config_path = write_config(tmp_path, **config, privacy={"forbid_images": True})
    arguments = ["--config", config_path, "--truth", ground_truth_path, "--report", tmp_path / "report.html"]
    main(["replay", str(doorway.video_path), *map(str, arguments)])
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<figure"), page.count("<img")) == (2, 0)


def test_exact_clicker_totals_agree(run_replay, tmp_path):
    (tmp_path / "clicker.csv").write_text("time,direction,count\n4,in,1\n4,out,0\n6.5,in,0\n6.5,out,1\n")
    result = run_replay("--truth", tmp_path / "clicker.csv", "--report", tmp_path / "report.html")
    assert result.status == 0
    assert "Totals agree" in result.stdout
    assert "door out, 0:04.0 to 0:06.5" in (tmp_path / "report.html").read_text()


def test_against_lists_crossings_that_other_settings_lose(run_replay, doorway, tmp_path):
    scene = json.loads(doorway.config_path.read_text())["scene"]
    half_line = {"door": DOOR | {"points": [[0, 0.5], [0.5, 0.5]]}}
    result = run_replay("--against", write_config(tmp_path, scene=scene, lines=half_line))
    assert "loses door out" in result.stdout
    assert result.stdout.endswith("gains 0 crossings, loses 1 and keeps 1.\n")


@pytest.mark.broker
def test_publish_sends_the_same_crossings(run_replay, broker):
    subscribe = ["mosquitto_sub", "-p", str(broker.port), "-c", "-i", "test", "-q", "1", "-t", "transom/#"]
    subprocess.run([*subscribe, "-E"], check=True, timeout=60)
    result = run_replay("--events", "-", "--publish", broker.url)
    assert result.status == 0
    message_count = len(result.stdout.splitlines()) + 2  # Also `clock` and `state`.
    subscriber = subprocess.run(
        [*subscribe, "-C", str(message_count)], capture_output=True, check=True, timeout=60
    )
    sent_crossings = parse_crossings(result.stdout)
    assert len(sent_crossings) == 2
    for sent, received in zip(sent_crossings, parse_crossings(subscriber.stdout), strict=True):
        assert sent.items() < received.items()
