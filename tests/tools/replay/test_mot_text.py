import gzip
import json
import re

import numpy as np
import pytest

from tests.hal.video_files import write_test_video
from tests.support.commands import write_config
from transom.common.errors import TransomError
from transom.tools.cli import main
from transom.tools.replay.mot_reader import read_mot_rows

CLEAN_TEXT = "1,-1,10.5,20,30,80,0.9,-1,-1,-1\n2,-1,12.5,20,30,80,0.8,-1,-1,-1\n"
EXPECTED_ROWS = [[1, -1, 10.5, 20, 30, 80, 0.9], [2, -1, 12.5, 20, 30, 80, 0.8]]
SEQUENCE_INFO = "[Sequence]\nframeRate=10\nimWidth=1000\nimHeight=800\n"


def read_content(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_mot_rows(path).tolist()


@pytest.fixture
def detections_path(tmp_path):
    """One person who walks up an image of 1000x800, and is missed on frames 20 to 24."""
    path = tmp_path / "det" / "det.txt"
    path.parent.mkdir()
    frames = [frame for frame in range(1, 41) if not 20 <= frame <= 24]
    path.write_text("".join(f"{frame},-1,800,{650 - 15 * frame},100,200,0.9\n" for frame in frames))
    return str(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN_TEXT.replace(",", " "),
        CLEAN_TEXT.replace(",", ", "),
        CLEAN_TEXT.replace(",", "\t").replace("\n", "\r\n\r\n"),
        CLEAN_TEXT.replace(",", ";").replace(".", ","),
        "Detections\nframe,id,left,top,width,height,score\n" + CLEAN_TEXT,
        "".join(reversed(CLEAN_TEXT.splitlines(keepends=True))),
        CLEAN_TEXT.replace(",", "   ").replace("\n", "\n,,,\n"),
        re.sub(r"(\d+)\.(\d)", r'"\1,\2"', CLEAN_TEXT),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN_TEXT),
        CLEAN_TEXT.encode("utf-16"),
        CLEAN_TEXT.encode("utf-8-sig"),
    ],
)
def test_rows_are_the_same_in_every_file_format(tmp_path, content):
    assert read_content(tmp_path / "det.txt", content) == EXPECTED_ROWS


def test_quoted_thousands_separator_does_not_split_a_cell(tmp_path):
    rows = read_content(tmp_path / "det.txt", '1,-1,"1,214.5",20,30,80,0.9\n')
    assert rows == [[1, -1, 1214.5, 20, 30, 80, 0.9]]


def test_gzip_file_is_decompressed(tmp_path):
    assert read_content(tmp_path / "det.txt.gz", gzip.compress(CLEAN_TEXT.encode())) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("3,-1,1,2,3", "seven numbers"),
        ("3,-1,,2,3,4,1,-1,-1,-1", "seven numbers"),
        (",7,1,2,3,4,1,1,1", "seven numbers"),
        ('3,-1,"1,214",2,3,4,1', "thousands separator or a decimal comma"),
        ("0,-1,1,2,3,4,1", "from 1"),
        ("3,-1,nan,2,3,4,1", "not a number"),
    ],
)
def test_invalid_row_raises_with_line_number(tmp_path, row, expected_message):
    with pytest.raises(TransomError, match=f"det.txt:3: .*{expected_message}"):
        read_content(tmp_path / "det.txt", CLEAN_TEXT + row)


@pytest.mark.parametrize("association", ["optimal", "mht"])
def test_mot_output_interpolates_missed_frames(tmp_path, capsys, detections_path, association):
    (tmp_path / "seqinfo.ini").write_text(SEQUENCE_INFO)
    config_path = write_config(tmp_path, tracker={"motion": "box-kalman", "association": association})
    assert main(["replay", detections_path, "--config", str(config_path), "--mot", "-"]) == 0
    stdout, stderr = capsys.readouterr()
    expected = [(frame, 1, 800, 650 - 15 * frame, 100, 200, 1, -1, -1, -1) for frame in range(1, 41)]
    assert np.loadtxt(stdout.splitlines(), delimiter=",") == pytest.approx(np.array(expected), abs=12)
    assert "door: 1 in, 0 out" in stderr


def test_replay_requests_the_size_instead_of_assuming_one(tmp_path, capsys):
    (tmp_path / "det.txt").write_text(CLEAN_TEXT)
    assert main(["replay", str(tmp_path / "det.txt"), "--config", str(write_config(tmp_path))]) == 1
    assert "--size WIDTHxHEIGHT" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("camera", "options"),
    [({"size": [1000, 800], "fps": 10}, []), ({"size": [640, 480]}, ["--size", "1000x800", "--fps", "10"])],
)
def test_stated_size_and_rate_set_the_crossing(tmp_path, capsys, detections_path, camera, options):
    config_path = write_config(tmp_path, camera=camera)
    assert main(["replay", detections_path, "--config", str(config_path), "--events", "-", *options]) == 0
    events = map(json.loads, capsys.readouterr().out.splitlines())
    (crossing,) = (event for event in events if event["type"] == "crossing")
    # The centre of the box, 750 - 15 * frame, is 400 at frame 23.3.
    assert (crossing["t"], crossing["x"]) == pytest.approx((2.23, 0.85), abs=0.1)


@pytest.mark.parametrize("options", [["--fps", "25"], ["--size", "640x480"]])
def test_replay_rejects_an_option_that_contradicts_the_input(tmp_path, capsys, detections_path, options):
    (tmp_path / "seqinfo.ini").write_text(SEQUENCE_INFO)
    assert main(["replay", detections_path, "--config", str(write_config(tmp_path)), *options]) == 1
    assert "the input stores" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(("rotate", "stored_size"), [(0, "500x800"), (90, "800x500")])
def test_boxes_for_a_video_with_non_square_pixels_are_in_stored_pixels(tmp_path, capsys, rotate, stored_size):
    video_path = write_test_video(
        tmp_path / "a.mp4", "-vf", "setsar=2", "-preset", "ultrafast", fps=5, size=stored_size
    )
    # After `rotate`, the stored image is 500x800, so the centre of the box crosses the line at frame 15.
    rows = "".join(f"{frame},-1,350,{650 - 20 * frame},50,100,0.9\n" for frame in range(1, 31))
    (tmp_path / "det.txt").write_text(rows)
    config_path = write_config(tmp_path, camera={"rotate": rotate}, scene={"shoulder_width": 0.2})
    options = ["--detections", tmp_path / "det.txt", "--events", "-", "--mot", tmp_path / "tracks.txt"]
    assert main(["replay", *map(str, [video_path, "--config", config_path, *options])]) == 0
    events = map(json.loads, capsys.readouterr().out.splitlines())
    (crossing,) = (event for event in events if event["type"] == "crossing")
    assert (crossing["t"], crossing["x"]) == pytest.approx((2.8, 0.75), abs=0.05)
    assert read_mot_rows(tmp_path / "tracks.txt")[-1, 2:6] == pytest.approx([350, 50, 50, 100], abs=3)


def test_replay_rejects_boxes_outside_the_configured_size(tmp_path, capsys, detections_path):
    config_path = write_config(tmp_path, camera={"size": [640, 480]})
    assert main(["replay", detections_path, "--config", str(config_path)]) == 1
    assert "100% of the boxes lie outside an image of 640x480" in capsys.readouterr().err
