"""`transom watch`: a walk test in the terminal. It requests tracks and events, never images."""

import math
import shutil
import sys
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from transom.algorithms.types import Point
from transom.appliance.control.client import ServiceClient
from transom.appliance.control.protocol import FrameMessage
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings

EVENT_TEMPLATES = {
    "crossing": "{line}: {dir} (person {track})",
    "zone_enter": "{zone}: entered (person {track}), {count} there",
    "zone_exit": "{zone}: left after {dwell_s:.0f} s (person {track}), {count} there",
    "occupancy": "{area}: {count} present",
    "alert": "alert: {detail}",
}
RECENT_EVENT_COUNT = 5
MIN_MAP_COLUMNS = 8
MAX_MAP_COLUMNS = 72
MIN_MAP_ROWS = 2
BORDER_CHARACTERS = 2
CHARACTER_ASPECT = 2
"""A terminal character's height divided by its width."""
REDRAW_INTERVAL_S = 0.1

CURSOR_HOME = "\x1b[H"
ERASE_TO_LINE_END = "\x1b[K"
ERASE_TO_SCREEN_END = "\x1b[J"
BELL = "\a"


class _TextCanvas:
    """A grid of ASCII characters, addressed in fractions of its width and height."""

    def __init__(self, column_count: int, row_count: int) -> None:
        self._column_count = column_count
        self._row_count = row_count
        self._grid = np.full((row_count, column_count), ord(" "), np.uint8)

    def draw_polyline(self, points: Sequence[Point], character: str, *, is_closed: bool) -> None:
        cv2.polylines(self._grid, [self._to_cells(points)], is_closed, (ord(character),))

    def draw_text(self, text: str, centre: Point) -> None:
        text = text[-self._column_count :]
        centre_column, row = self._to_cells([centre])[0]
        column = min(max(centre_column - len(text) // 2, 0), self._column_count - len(text))
        self._grid[row, column : column + len(text)] = list(text.encode())

    def render_lines(self) -> list[str]:
        border = f"+{'-' * self._column_count}+"
        return [border, *(f"|{row.tobytes().decode()}|" for row in self._grid), border]

    def _to_cells(self, points: Sequence[Point]) -> NDArray[np.int32]:
        scale = (self._column_count - 1, self._row_count - 1)
        cells: NDArray[np.int32] = np.rint(np.clip(points, 0, 1) * scale).astype(np.int32)
        return cells


def render_map(settings: Settings, message: FrameMessage, max_columns: int, max_rows: int) -> list[str]:
    """Return the lines, zones and tracks of a frame as rows of text, with a border."""
    width, height = message.size
    aspect = height / width
    columns_for_height = int((max_rows - BORDER_CHARACTERS) * CHARACTER_ASPECT / aspect)
    column_count = min(max_columns - BORDER_CHARACTERS, MAX_MAP_COLUMNS, columns_for_height)
    column_count = max(column_count, MIN_MAP_COLUMNS)
    row_count = max(int(column_count * aspect / CHARACTER_ASPECT), MIN_MAP_ROWS)
    canvas = _TextCanvas(column_count, row_count)
    for zone in settings.zones.values():
        canvas.draw_polyline(zone.points, ".", is_closed=True)
    for line in settings.lines.values():
        canvas.draw_polyline(line.points, "=", is_closed=False)
        canvas.draw_text("inside", line.inside)
    for track in message.tracks:
        canvas.draw_text(f"({track.id})", (track.x, track.y / aspect))
    return canvas.render_lines()


class WalkTest:
    """The totals and recent events since the start of the command."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._totals: Counter[tuple[str, str]] = Counter()
        self._recent_events: deque[str] = deque(maxlen=RECENT_EVENT_COUNT)

    def add_event(self, event: Mapping[str, Any]) -> str | None:
        """Record `event` and return its text, or return None if events of its type are not shown."""
        if event["type"] not in EVENT_TEMPLATES:
            return None
        if event["type"] == "crossing":
            self._totals[event["line"], event["dir"]] += 1
        text = f"{time.strftime('%X')}  {EVENT_TEMPLATES[event['type']].format_map(event)}"
        if event.get("active") is False:
            text += " (cleared)"
        self._recent_events.append(text)
        return text

    def format_totals(self) -> list[str]:
        # A reload can add lines that the settings loaded at the start do not have.
        names = dict.fromkeys([*self._settings.lines, *(name for name, _ in self._totals)])
        return [f"{name}: {self._totals[name, 'in']} in, {self._totals[name, 'out']} out" for name in names]

    def render_screen(self, message: FrameMessage | None, terminal_size: tuple[int, int]) -> list[str]:
        """Return rows of text that fit `terminal_size`, which is (columns, rows), above the cursor's row."""
        column_count, row_count = terminal_size
        header = [" | ".join(self.format_totals()), "Walk through the camera's view. Ctrl-C ends the test."]
        if message is None:
            body = ["No frames: see `transom status`."]
        else:
            map_row_count = row_count - len(header) - RECENT_EVENT_COUNT - 1
            body = render_map(self._settings, message, column_count, map_row_count)
        rows = [*header, *body, *self._recent_events]
        return [row[:column_count] for row in rows[: row_count - 1]]


def run_walk_test(config_path: Path, duration_s: float, *, ring_bell: bool) -> None:
    """Show a live map on a terminal, or print one line per event to a pipe. Then print the totals."""
    walk_test = WalkTest(load_settings(config_path))
    is_terminal = sys.stdout.isatty()
    deadline_s = time.monotonic() + duration_s
    last_redraw_s = -math.inf
    frames = ServiceClient(config_path).stream_frames(image_purpose=None)
    with closing(frames), suppress(KeyboardInterrupt):
        for frame in frames:
            message = frame.message if frame else None
            for event in message.events if message else ():
                text = walk_test.add_event(event)
                if text and not is_terminal:
                    print(text, flush=True)
                if ring_bell and event["type"] == "crossing":
                    print(BELL, end="", file=sys.stderr, flush=True)
            if is_terminal and time.monotonic() - last_redraw_s >= REDRAW_INTERVAL_S:
                last_redraw_s = time.monotonic()
                _redraw_screen(walk_test.render_screen(message, shutil.get_terminal_size()))
            if time.monotonic() >= deadline_s:
                break
    print(*walk_test.format_totals(), sep="\n")


def _redraw_screen(rows: Sequence[str]) -> None:
    content = "".join(f"{row}{ERASE_TO_LINE_END}\n" for row in rows)
    print(f"{CURSOR_HOME}{content}{ERASE_TO_SCREEN_END}", end="", flush=True)
