"""Decoding with FFmpeg, through PyAV. Importing this module costs memory, so import it only to read video."""

import logging
from collections.abc import Mapping
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from transom.hal.camera.base import CameraError
from transom.hal.camera.source import Size

# More threads cost more CPU time and memory in total, and frame threads add latency.
THREAD_COUNT = 1
MAX_PIXEL_ASPECT_RATIO = 8.0
MAX_SIDE_PIXELS = 16384
ROWS_PER_MOVE = 32
# FFmpeg decodes text files as video.
TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}
# Before version 19, PyAV raises on metadata that is not UTF-8 unless it gets this argument.
_OPEN_ARGUMENTS: dict[str, Any] = {}
if int(av.__version__.partition(".")[0]) < 19:
    _OPEN_ARGUMENTS["metadata_errors"] = "replace"

# FFmpeg's messages can contain a URL with its password.
logging.getLogger("libav").propagate = False
logging.getLogger("libav").addHandler(logging.NullHandler())


def open_input(
    url: str,
    options: Mapping[str, str] | None = None,
    timeouts_s: tuple[float, float] | None = None,
    format_name: str | None = None,
) -> InputContainer:
    """Open `url` with demuxer `options` and an (open, read) pair of timeouts. Raises `av.FFmpegError`.

    Without `format_name`, FFmpeg probes every demuxer, which loads 1.2 MiB of their code.
    """
    container: InputContainer = av.open(
        url, "r", format_name, container_options=dict(options or {}), timeout=timeouts_s, **_OPEN_ARGUMENTS
    )
    return container


def select_video_stream(container: InputContainer) -> av.VideoStream | None:
    """Return the first video stream that has a decoder, ignoring cover art."""
    for stream in container.streams.video:
        is_cover_art = bool(stream.disposition & av.stream.Disposition.attached_pic)
        if stream.codec_context and stream.codec_context.name not in TEXT_CODECS and not is_cover_art:
            stream.codec_context.thread_count = THREAD_COUNT
            return stream
    return None


def decode_packet(packet: "av.Packet[av.VideoStream]") -> list[av.VideoFrame] | None:
    """Return the frames that `packet` completes, or None if the decoder rejects it."""
    try:
        return packet.decode()
    except av.FFmpegError:
        return None


class FrameConverter:
    """Converts the frames of `stream` to BGR images as a video player shows them.

    The width is scaled to make the pixels square, and the display matrix (the rotation tag) is applied.
    The first frame sets the size of all images.

    Attributes:
        stored_size: The size in stored pixels, in the orientation of the images. Valid after the first frame.
    """

    def __init__(self, stream: av.VideoStream) -> None:
        self.stored_size: Size = (0, 0)
        self._stream = stream
        self._reformatter = VideoReformatter()
        self._square_pixel_size: Size | None = None
        self._is_transposed = False
        self._flip_axes: tuple[int, ...] = ()

    def convert_frame(self, frame: av.VideoFrame) -> NDArray[Any]:
        """Return a contiguous (height, width, 3) uint8 image that the caller owns."""
        if self._square_pixel_size is None:
            self._square_pixel_size = self._read_geometry(frame)
        try:
            bgr_frame = self._reformatter.reformat(
                frame, format="bgr24", interpolation="BICUBIC", threads=THREAD_COUNT
            )
        except av.FFmpegError as error:
            raise CameraError(
                f"cannot convert the pixel format {frame.format.name}: {error.strerror}"
            ) from None
        image: NDArray[Any] = bgr_frame.to_ndarray()
        # A frame that needed no conversion belongs to the decoder.
        if bgr_frame is not frame:
            image = _remove_row_padding(image, bgr_frame)
        if (frame.width, frame.height) != self._square_pixel_size:
            image = cv2.resize(image, self._square_pixel_size)
        if self._is_transposed:
            image = cv2.transpose(image)
        for axis in self._flip_axes:
            image = cv2.flip(image, axis)
        return np.ascontiguousarray(image)

    def _read_geometry(self, frame: av.VideoFrame) -> Size:
        """Read the orientation, and return the size with square pixels before rotation."""
        ratio = float(self._stream.sample_aspect_ratio or self._stream.codec_context.sample_aspect_ratio or 1)
        if not 1 / MAX_PIXEL_ASPECT_RATIO <= ratio <= MAX_PIXEL_ASPECT_RATIO:
            raise CameraError(
                f"the pixel aspect ratio is {ratio:g}; it must be between 1:{MAX_PIXEL_ASPECT_RATIO:g} "
                f"and {MAX_PIXEL_ASPECT_RATIO:g}:1"
            )
        width = max(round(frame.width * ratio), 1)
        if max(width, frame.height) > MAX_SIDE_PIXELS:
            raise CameraError(f"the size is {width}x{frame.height}; the limit is {MAX_SIDE_PIXELS} per side")
        display_matrix = frame.side_data.get("DISPLAYMATRIX")
        if display_matrix is not None:
            self._set_orientation(np.frombuffer(bytes(display_matrix), np.int32).reshape(3, 3))
        self.stored_size = (frame.height, frame.width) if self._is_transposed else (frame.width, frame.height)
        return width, frame.height

    def _set_orientation(self, matrix: NDArray[np.int32]) -> None:
        """`matrix` maps the row vector (x, y, 1) of a stored pixel to its displayed position."""
        (x_to_x, x_to_y), (y_to_x, y_to_y) = matrix[:2, :2].tolist()
        self._is_transposed = abs(x_to_y) > abs(x_to_x)
        x_scale = y_to_x if self._is_transposed else x_to_x
        y_scale = x_to_y if self._is_transposed else y_to_y
        self._flip_axes = tuple(axis for axis, scale in enumerate((y_scale, x_scale)) if scale < 0)


def _remove_row_padding(image: NDArray[Any], frame: av.VideoFrame) -> NDArray[Any]:
    """Make `image`, a view of `frame`, contiguous within the frame's buffer, which saves a second image."""
    if image.flags.c_contiguous:
        return image
    contiguous = np.frombuffer(memoryview(frame.planes[0]), np.uint8, image.size).reshape(image.shape)
    for row in range(0, len(image), ROWS_PER_MOVE):
        contiguous[row : row + ROWS_PER_MOVE] = image[row : row + ROWS_PER_MOVE]
    return contiguous
