"""Writes Motion JPEG in Matroska (RFC 9559), with a timestamp for each frame.

OpenCV's writers support only a constant frame rate. A truncated file plays up to the truncation.
"""

import struct
from enum import Enum
from typing import BinaryIO

SIZE_FIELD_BYTES = 8
SIZE_FIELD_MARKER = 2**56
"""The length marker of an 8-byte EBML variable-size integer."""
UNKNOWN_SIZE = 2**56 - 1
VIDEO_TRACK_TYPE = 1
KEYFRAME_BLOCK_HEADER = bytes([0x81, 0, 0, 0x80])
"""Track number 1, a timestamp offset of 0 from the cluster, and the keyframe flag."""
DURATION_PLACEHOLDER = bytes(9)
"""A Void element with this content is as long as a Duration element."""


class ElementId(Enum):
    EBML = "1A45DFA3"
    DOC_TYPE = "4282"
    DOC_TYPE_VERSION = "4287"
    DOC_TYPE_READ_VERSION = "4285"
    SEGMENT = "18538067"
    INFO = "1549A966"
    MUXING_APP = "4D80"
    WRITING_APP = "5741"
    DURATION = "4489"
    VOID = "EC"
    TRACKS = "1654AE6B"
    TRACK_ENTRY = "AE"
    TRACK_NUMBER = "D7"
    TRACK_UID = "73C5"
    TRACK_TYPE = "83"
    CODEC_ID = "86"
    DEFAULT_DURATION = "23E383"
    VIDEO = "E0"
    PIXEL_WIDTH = "B0"
    PIXEL_HEIGHT = "BA"
    CLUSTER = "1F43B675"
    TIMESTAMP = "E7"
    SIMPLE_BLOCK = "A3"


class MatroskaWriter:
    """Writes one video track to `file`, which must be seekable and which the caller closes.

    Args:
        size: Width and height in pixels.
        fps: The nominal frame rate.
    """

    def __init__(self, file: BinaryIO, size: tuple[int, int], fps: float) -> None:
        self._file = file
        self._frame_period_s = 1 / fps
        self._duration_s = 0.0
        file.write(_encode_ebml_header())
        self._segment_offset = file.tell()
        self._write_segment_header(UNKNOWN_SIZE, _encode_element(ElementId.VOID, DURATION_PLACEHOLDER))
        file.write(_encode_tracks(size, fps))

    def write_frame(self, t: float, jpeg: bytes) -> None:
        """Append `jpeg` at `t` seconds, rounded to a millisecond."""
        timestamp = _encode_element(ElementId.TIMESTAMP, round(t * 1000))
        block = _encode_element(ElementId.SIMPLE_BLOCK, KEYFRAME_BLOCK_HEADER, jpeg)
        self._file.write(_encode_element(ElementId.CLUSTER, timestamp, block))
        self._duration_s = t + self._frame_period_s

    def close(self) -> None:
        """Overwrite the placeholders for the segment's size and duration."""
        content_offset = self._segment_offset + len(_encode_element_header(ElementId.SEGMENT, 0))
        segment_size = self._file.tell() - content_offset
        duration = _encode_element(ElementId.DURATION, struct.pack(">d", self._duration_s * 1000))
        self._file.seek(self._segment_offset)
        self._write_segment_header(segment_size, duration)

    def _write_segment_header(self, segment_size: int, duration_element: bytes) -> None:
        info = _encode_element(
            ElementId.INFO,
            _encode_element(ElementId.MUXING_APP, b"transom"),
            _encode_element(ElementId.WRITING_APP, b"transom"),
            duration_element,
        )
        self._file.write(_encode_element_header(ElementId.SEGMENT, segment_size) + info)


def _encode_ebml_header() -> bytes:
    return _encode_element(
        ElementId.EBML,
        _encode_element(ElementId.DOC_TYPE, b"matroska"),
        _encode_element(ElementId.DOC_TYPE_VERSION, 2),
        _encode_element(ElementId.DOC_TYPE_READ_VERSION, 2),
    )


def _encode_tracks(size: tuple[int, int], fps: float) -> bytes:
    width, height = size
    track_entry = _encode_element(
        ElementId.TRACK_ENTRY,
        _encode_element(ElementId.TRACK_NUMBER, 1),
        _encode_element(ElementId.TRACK_UID, 1),
        _encode_element(ElementId.TRACK_TYPE, VIDEO_TRACK_TYPE),
        _encode_element(ElementId.CODEC_ID, b"V_MJPEG"),
        _encode_element(ElementId.DEFAULT_DURATION, round(1e9 / fps)),
        _encode_element(
            ElementId.VIDEO,
            _encode_element(ElementId.PIXEL_WIDTH, width),
            _encode_element(ElementId.PIXEL_HEIGHT, height),
        ),
    )
    return _encode_element(ElementId.TRACKS, track_entry)


def _encode_element(element_id: ElementId, *parts: bytes | int) -> bytes:
    """Concatenate `parts` as the element's content. An integer is encoded as 8 big-endian bytes."""
    content = b"".join(part.to_bytes(8, "big") if isinstance(part, int) else part for part in parts)
    return _encode_element_header(element_id, len(content)) + content


def _encode_element_header(element_id: ElementId, content_size: int) -> bytes:
    size_field = (SIZE_FIELD_MARKER + content_size).to_bytes(SIZE_FIELD_BYTES, "big")
    return bytes.fromhex(element_id.value) + size_field
