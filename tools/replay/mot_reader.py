"""Reads detections from MOTChallenge text, whose boxes are in pixels and whose first frame is 1."""

import configparser
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transom.algorithms.types import EMPTY_DETECTIONS, Detections, FloatArray
from transom.common.errors import TransomError
from transom.common.units import MIB
from transom.hal.camera.base import Capture, FrameRateLimiter
from transom.hal.camera.recording import MAX_FPS
from transom.tools.replay.detections import create_blank_image

COLUMN_NAMES = "frame, id, left, top, width, height, score"
COLUMN_COUNT = 7
FRAME_COLUMN = 0
ORIGIN_COLUMNS = slice(2, 4)
SIZE_COLUMNS = slice(4, 6)
SCORE_COLUMN = 6

MAX_FILE_BYTES = 256 * MIB
MAX_FRAME_NUMBER = 10_000_000
MAX_VALUE = 100_000
MAX_TITLE_ROWS = 5
MIN_SIDE_PIXELS = 16
MAX_SIDE_PIXELS = 8192
MIN_FPS = 0.1
MIN_SCORE = 1e-3
MAX_OUTSIDE_FRACTION = 0.1
# Two consecutive separators delimit an empty cell, so that later columns do not shift.
SEPARATOR_PATTERN = re.compile(r" *[,;|\t] *| +")
NON_COMMA_SEPARATOR_PATTERN = re.compile(r"[;\t]|\d +-?\d")
QUOTED_NUMBER_PATTERN = re.compile(r'"-?\d+,\d[\d.]*"')
GROUPED_NUMBER_PATTERN = re.compile(r'"-?[1-9]\d{0,2},\d{3}(?P<fraction>\.\d+)?"')
NUMBER_PATTERN = re.compile(r"[\d.eE+-]+")


class VideoInfo(NamedTuple):
    """The video that the pixels and frame numbers of MOTChallenge text refer to.

    Attributes:
        size: Width and height in stored pixels.
        fps: The frame rate before rate limiting.
        pixel_aspect_ratio: Width / height of one stored pixel.
    """

    size: tuple[int, int]
    fps: float
    pixel_aspect_ratio: float = 1.0

    @property
    def box_scale(self) -> FloatArray:
        """Stored pixels per image width, for (left, top, right, bottom)."""
        width = self.size[0]
        return np.array([width, width * self.pixel_aspect_ratio] * 2, dtype=float)

    def compute_frame_number(self, t: float) -> int:
        return round(t * self.fps) + 1


def is_mot_text(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".txt", ".csv"))


def read_mot_rows(path: Path) -> FloatArray:
    """Return the first seven columns as an (n, 7) array, sorted by frame. Empty boxes are dropped.

    Raises:
        TransomError: The file is invalid, too large or has no detections.
    """
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TransomError(f"{path}: cannot be decompressed ({error})") from None
    if len(content) > MAX_FILE_BYTES:
        raise TransomError(f"{path}: larger than {MAX_FILE_BYTES // MIB} MiB; split the sequence")
    lines = io.StringIO(content.decode(json.detect_encoding(content), errors="replace"), newline=None)
    rows = np.fromiter(chain.from_iterable(_parse_rows(lines, path)), np.float64).reshape(-1, COLUMN_COUNT)
    if not len(rows):
        raise TransomError(f"{path}: no detections; MOTChallenge text has rows of {COLUMN_NAMES}")
    sorted_rows: FloatArray = rows[np.argsort(rows[:, FRAME_COLUMN], kind="stable")]
    return sorted_rows


def _parse_rows(lines: Iterable[str], path: Path) -> Iterator[list[float]]:
    remaining_title_rows = MAX_TITLE_ROWS
    for line_number, line in enumerate(lines, start=1):
        location = f"{path}:{line_number}"
        cells = _split_cells(line, location)
        if not any(cells):
            continue
        if remaining_title_rows and not NUMBER_PATTERN.fullmatch(cells[0]):
            remaining_title_rows -= 1
            continue
        remaining_title_rows = 0
        try:
            row = [float(cell) for cell in cells]
            frame, _, left, top, width, height, score = row
        except ValueError:
            raise TransomError(
                f"{location}: expected seven numbers ({COLUMN_NAMES}), got {line.strip()[:80]!r}"
            ) from None
        if not (1 <= frame <= MAX_FRAME_NUMBER and frame.is_integer()):
            raise TransomError(f"{location}: frame is {frame:g}; use integers from 1 to {MAX_FRAME_NUMBER}")
        for value in (left, top, width, height, score):
            if not abs(value) < MAX_VALUE:
                raise TransomError(f"{location}: {value:g} is not a number below {MAX_VALUE}")
        if width > 0 and height > 0:
            yield row


def _replace_quoted_commas(cell: str, location: str) -> str:
    """Return a quoted number without its thousands separator, or with its decimal comma as a point."""
    match = GROUPED_NUMBER_PATTERN.fullmatch(cell)
    if match and not match["fraction"]:
        raise TransomError(
            f"{location}: the comma in {cell} can be a thousands separator or a decimal comma; "
            "save the numbers with a decimal point and no other separator"
        )
    return cell.replace(",", "" if match else ".")


def _split_cells(line: str, location: str) -> list[str]:
    line = QUOTED_NUMBER_PATTERN.sub(lambda match: _replace_quoted_commas(match[0], location), line)
    # A comma that is not the separator is a decimal point.
    if NON_COMMA_SEPARATOR_PATTERN.search(line):
        line = line.replace(",", ".")
    return SEPARATOR_PATTERN.split(line.replace('"', "").strip(), COLUMN_COUNT)[:COLUMN_COUNT]


def read_sequence_info(path: Path) -> VideoInfo | None:
    """Read the `seqinfo.ini` in the directory of `path` or in its parent. Return None if there is none."""
    for directory in path.absolute().parents[:2]:
        info_path = directory / "seqinfo.ini"
        if info_path.is_file():
            return _parse_sequence_info(info_path)
    return None


def _parse_sequence_info(path: Path) -> VideoInfo:
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read(path, encoding="utf-8-sig")
        width = parser.getint("Sequence", "imWidth")
        height = parser.getint("Sequence", "imHeight")
        fps = parser.getfloat("Sequence", "frameRate")
    except (configparser.Error, ValueError) as error:
        raise TransomError(f"{path}: {error}") from None
    if not MIN_SIDE_PIXELS <= min(width, height) <= max(width, height) <= MAX_SIDE_PIXELS:
        raise TransomError(
            f"{path}: imWidth is {width} and imHeight is {height}; "
            f"each must be from {MIN_SIDE_PIXELS} to {MAX_SIDE_PIXELS}"
        )
    if not MIN_FPS <= fps <= MAX_FPS:
        raise TransomError(f"{path}: frameRate is {fps:g}; it must be from {MIN_FPS} to {MAX_FPS:g}")
    return VideoInfo((width, height), fps)


def check_boxes_within_image(rows: FloatArray, size: tuple[int, int], path: Path) -> None:
    """Raise `TransomError` if `size` is too small for the boxes. A wrong size would move every line."""
    centres = rows[:, ORIGIN_COLUMNS] + rows[:, SIZE_COLUMNS] / 2
    outside_fraction = (centres > size).any(axis=1).mean()
    if outside_fraction > MAX_OUTSIDE_FRACTION:
        raise TransomError(
            f"{path}: {outside_fraction:.0%} of the boxes lie outside an image of {size[0]}x{size[1]}; "
            "give the size with --size, in camera.size, or in a seqinfo.ini beside the file"
        )


class MotDetections:
    """Detections indexed by time. It is also a `Recording` of blank images, for use without a video."""

    def __init__(self, rows: FloatArray, video_info: VideoInfo) -> None:
        self._video_info = video_info
        self._frame_numbers = rows[:, FRAME_COLUMN].astype(np.intp)
        origins = rows[:, ORIGIN_COLUMNS]
        boxes = np.hstack([origins, origins + rows[:, SIZE_COLUMNS]]) / video_info.box_scale
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        self._detections = Detections(centres, boxes, _normalize_scores(rows[:, SCORE_COLUMN]))
        self.duration_s: float | None = self._frame_numbers[-1] / video_info.fps

    def get_detections(self, t: float) -> Detections:
        """Return the detections of the frame nearest to `t`, in image widths."""
        frame_number = self._video_info.compute_frame_number(t)
        start, end = np.searchsorted(self._frame_numbers, (frame_number, frame_number + 1)).tolist()
        return self._detections.select(np.arange(start, end)) if end > start else EMPTY_DETECTIONS

    def read_captures(self, fps: float) -> Iterator[Capture]:
        image = create_blank_image(self._video_info.size)
        rate_limiter = FrameRateLimiter(fps)
        for index in range(self._frame_numbers[-1]):
            t = index / self._video_info.fps
            if rate_limiter.accept_frame(t):
                yield Capture(t, image, arrival_time_s=t)


def _normalize_scores(scores: FloatArray) -> FloatArray:
    # Some detectors output margins, which cannot be converted to probabilities.
    if scores.min() < 0 or scores.max() > 1:
        return np.ones(len(scores))
    # Squaring makes 0.7 the threshold that starts a track, which is conventional for these files.
    return np.maximum(scores**2, MIN_SCORE)
