import json
import re
from random import Random
from typing import NamedTuple

import msgspec
import pytest
import yaml

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice
from tests.support.commands import ROOT
from tests.support.floor_plans import ENTRANCE_PLAN, build_route, simulate_track_events
from transom.server.multicamera.plan import load_plan
from transom.tools.cli import main

ROUTES = [
    build_route(10, 0),
    build_route(15, -2),
    build_route(20, 0.2, -1),
    build_route(25, 2),
    build_route(30, -0.2),
]
EXPECTED_TOTALS = "door: 4 in, 1 out"


class CommandResult(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_site(tmp_path, monkeypatch, capsys):
    """Return a function that runs `transom site` in a directory with the plan and both recordings."""
    monkeypatch.chdir(tmp_path)
    plain_plan = json.loads(json.dumps(ENTRANCE_PLAN))
    (tmp_path / "site.yaml").write_text(yaml.safe_dump(plain_plan, default_flow_style=None))
    for camera in ENTRANCE_PLAN["cameras"]:
        write_recording(tmp_path, camera, ROUTES)

    def run_command(*arguments):
        status = main(["site", "--plan", "site.yaml", *arguments])
        return CommandResult(status, *capsys.readouterr())

    return run_command


def write_recording(directory, camera, routes):
    events = simulate_track_events(ENTRANCE_PLAN["cameras"][camera], routes)
    ignored_line = b'{"type":"crossing","t":1}\n'
    (directory / f"{camera}.jsonl").write_bytes(ignored_line + msgspec.json.Encoder().encode_lines(events))


def create_messages(camera, boot_time_s=NOON_S, clock_error_s=0, **identity):
    device = FakeDevice(name=camera, boot_time_s=boot_time_s, **identity)
    device.clock_error_s = clock_error_s
    return [
        device.send_event(event) for event in simulate_track_events(ENTRANCE_PLAN["cameras"][camera], ROUTES)
    ]


def read_records(run_site):
    result = run_site("left.jsonl", "right.jsonl", "--events", "-")
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_summary_goes_to_stderr_when_events_go_to_stdout(run_site):
    result = run_site("left.jsonl", "right.jsonl", "--events", "-")
    assert result.status == 0
    assert EXPECTED_TOTALS in result.stderr


def test_crossing_records_have_true_times_and_positions(run_site):
    crossings = [record for record in read_records(run_site) if record["type"] == "site_crossing"]
    assert [crossing["t"] for crossing in crossings] == pytest.approx([10, 15, 20, 25, 30], abs=0.1)
    assert [crossing["x_m"] for crossing in crossings] == pytest.approx([0, -2, 0.2, 2, -0.2], abs=0.1)


def test_records_have_the_documented_keys(run_site):
    assert {record["type"]: list(record) for record in read_records(run_site)} == {
        "site_crossing": ["type", "v", "t", "journey", "line", "dir", "x_m", "y_m"],
        "journey": ["type", "v", "t", "journey", "seconds", "cameras", "visit_s", "confidence"],
    }


def test_began_aligns_recording_that_started_later(run_site, tmp_path):
    write_recording(tmp_path, "right", [[(t - 7, x, y) for t, x, y in route] for route in ROUTES])
    assert EXPECTED_TOTALS not in run_site("left.jsonl", "right.jsonl").stdout
    assert EXPECTED_TOTALS in run_site("left.jsonl", "right.jsonl", "--began", "Right=7").stdout


def test_recording_is_read_with_byte_order_mark_and_crlf(run_site, tmp_path):
    text = (tmp_path / "left.jsonl").read_text()
    (tmp_path / "LEFT.txt").write_text("\n" + text + "\n", encoding="utf-8-sig", newline="\r\n")
    assert EXPECTED_TOTALS in run_site("LEFT.txt", "right.jsonl").stdout


def test_warning_names_camera_without_tracks(run_site, caplog):
    assert "door: 3 in, 1 out" in run_site("left.jsonl").stdout
    assert "right: no tracks" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([], "give either --db"),
        (["lefft.jsonl"], "name the file after its camera"),
        (["left.jsonl", "left.jsonl"], "of the same camera"),
        (["left.jsonl", "--began", "right=1"], "`right` has no recording"),
        (["left.jsonl", "--day", "2026-06-10"], "--day requires --db"),
        (["left.jsonl", "--events", "left.jsonl"], "already an input"),
        (["--db", "absent.db"], "no such file"),
    ],
)
def test_command_rejects_invalid_arguments(run_site, arguments, expected_message):
    result = run_site(*arguments)
    assert result.status != 0
    assert result.stdout == ""
    assert expected_message in result.stderr


@pytest.mark.parametrize(
    "line",
    [b"door: 3 in", b'{"type":"track_start","t":', b"\xff\xfe", b'{"a":' + b"[" * 10**5, b"[]"],
    ids=len,
)
def test_error_has_line_number_when_recording_is_corrupt(run_site, tmp_path, line):
    (tmp_path / "left.jsonl").write_bytes(b"\n" + line)
    assert "left.jsonl:2: not an event" in run_site("left.jsonl").stderr


@pytest.mark.parametrize(
    ("valid_text", "invalid_text", "expected_pattern"),
    [
        ("height_m: 4.0", "height_m: 400", r"site.yaml:\d+: cameras.left.height_m: is 400.*use metres"),
        ("facing: 0", "facin: 0", r"site.yaml:\d+: cameras.left.facin: unknown key.*facing"),
        ("facing: 0", "", r"site.yaml:2: cameras.left: give `lens` and `facing`"),
        ("inside: [0, 1]", "inside: [0, 0]", r"site.yaml:\d+: lines.door.inside: .*lies on the line"),
    ],
)
def test_error_has_line_and_key_when_plan_is_invalid(
    run_site, tmp_path, valid_text, invalid_text, expected_pattern
):
    path = tmp_path / "site.yaml"
    path.write_text(path.read_text().replace(valid_text, invalid_text))
    result = run_site("left.jsonl")
    assert result.status == 2
    assert re.search(expected_pattern, result.stderr)


def test_documented_plan_is_valid(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "site.md").read_text(), re.DOTALL)[1]
    (tmp_path / "site.yaml").write_text(example)
    assert list(load_plan(tmp_path / "site.yaml").cameras) == ["left", "right", "side-door"]


def test_warning_has_missing_count_when_backlog_is_pending(run_site, store, target, caplog):
    store_and_roll_up(store, *create_messages("left"), create_messages("right", NOON_S + 0.6)[-1])
    assert EXPECTED_TOTALS not in run_site("--db", target).stdout
    assert "right: 11 messages are missing" in caplog.text


def test_summary_after_backlog_equals_summary_without_backlog(run_site, store, target):
    left_messages = create_messages("left")
    right_messages = create_messages("right", NOON_S + 0.6)
    store_and_roll_up(store, *left_messages, right_messages[-1])
    late_messages = right_messages + left_messages[:5]
    Random(0).shuffle(late_messages)
    next_day_messages = create_messages("left", NOON_S + 86_400, epoch="e2")
    next_day_messages += create_messages("right", NOON_S + 86_400.6, epoch="e2")
    store_and_roll_up(store, *late_messages, *next_day_messages)

    backlog_summary = run_site("--db", target, "--day", "2026-06-10").stdout
    latest_summary = run_site("--db", target).stdout
    assert EXPECTED_TOTALS in latest_summary
    assert latest_summary.startswith("shop, 2026-06-11")
    assert backlog_summary == latest_summary.replace("06-11", "06-10")


def test_error_names_day_without_tracks(run_site, store, target):
    store_and_roll_up(store, *create_messages("left"))
    assert (
        "no tracks of these cameras for 2026-06-01" in run_site("--db", target, "--day", "2026-06-01").stderr
    )


def test_error_suggests_similar_site_when_site_is_unknown(run_site, store, target):
    store_and_roll_up(store, *create_messages("left", site="shops"))
    assert re.search("has no site `shop`.*shops", run_site("--db", target).stderr)


def test_warning_names_camera_with_unsynchronized_clock(run_site, store, target, caplog):
    store_and_roll_up(store, *create_messages("left"), *create_messages("right", clock_error_s=-300))
    run_site("--db", target)
    assert "right: the clock was not synchronized" in caplog.text
