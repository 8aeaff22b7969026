import re

import cv2
import pytest

from tests.support.commands import require_or_skip, run_transom
from transom.tools.local_broker import find_mosquitto

pytestmark = [pytest.mark.broker, pytest.mark.slow]


def parse_count_table(output):
    """Return (counted, true) for each direction."""
    rows = re.findall(r"^(?:in|out) +(\d+) +(\d+)$", output, re.MULTILINE)
    return [(int(counted), int(true)) for counted, true in rows]


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="module")
def demo_output(demo_directory):
    require_or_skip(find_mosquitto(), "Mosquitto")
    return run_transom("demo", "--seconds", 10, cwd=demo_directory).stdout


def test_demo_counts_match_ground_truth(demo_output):
    assert [counted - true for counted, true in parse_count_table(demo_output)] == [0, 0]


def test_demo_prints_each_crossing_received_from_broker(demo_output):
    true_count = sum(true for _, true in parse_count_table(demo_output))
    assert demo_output.count('front-door/events {"type":"crossing"') == true_count > 0


def test_demo_writes_every_frame_to_video(demo_output, demo_directory):
    assert cv2.VideoCapture(str(demo_directory / "transom-demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 150
