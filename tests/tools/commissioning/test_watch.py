import os
import pty
import subprocess

import pytest

from tests.support.commands import TRANSOM, build_settings
from tests.tools.commissioning.doorway import TIMEOUT_S
from transom.appliance.control.protocol import DetectionRecord, FrameMessage, TrackRecord
from transom.tools.commissioning.watch import WalkTest


def render_screen(terminal_size):
    """Render one crossing, a track below the line, and a track with a long ID outside the image."""
    walk_test = WalkTest(build_settings())
    walk_test.add_event({"type": "crossing", "line": "door", "dir": "in", "track": 7})
    tracks = [
        TrackRecord(7, 0, 0.5, 0.7, 0.1, (0, 0, 0)),
        TrackRecord(123456789012, 0, 1.2, -0.1, 0.1, (0, 0, 0)),
    ]
    return walk_test.render_screen(FrameMessage((640, 480), DetectionRecord(0), tracks, []), terminal_size)


@pytest.mark.slow
def test_watch_draws_screen_on_terminal(live_config):
    master_descriptor, terminal_descriptor = pty.openpty()
    command = [*TRANSOM, "watch", "--config", live_config, "--seconds", "0.001"]
    subprocess.run(command, stdout=terminal_descriptor, check=True, timeout=TIMEOUT_S)
    output = os.read(master_descriptor, 65536).decode()
    os.close(master_descriptor)
    os.close(terminal_descriptor)
    assert "Ctrl-C ends the test" in output
    assert output.rstrip().endswith("out")


@pytest.mark.parametrize(("column_count", "row_count"), [(80, 24), (200, 60), (20, 8)])
def test_screen_fits_terminal_with_totals_first(column_count, row_count):
    rows = render_screen((column_count, row_count))
    assert len(rows) < row_count
    assert max(map(len, rows)) <= column_count
    assert rows[0] == "door: 1 in, 0 out"


@pytest.mark.parametrize("terminal_size", [(80, 24), (200, 60)])
def test_map_shows_track_on_its_side_of_line(terminal_size):
    text = "\n".join(render_screen(terminal_size))
    assert text.index("inside") < text.index("====") < text.index("(7)")
