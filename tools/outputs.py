"""Output files. Every failure to write one, such as a full disk, raises an error that names the file."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from transom.algorithms.types import Image
from transom.common.errors import TransomError

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import OutputContainer

STANDARD_OUTPUT = Path("-")
VIDEO_SUFFIXES = (".mp4", ".mkv", ".avi", ".mov")
# A longer gap between two frames is shortened to this.
MAX_FRAME_GAP_S = 60
# Constant quality: MPEG-4's quantizer ranges from 1 (best) to 31.
ENCODER_OPTIONS = {"qmin": "3", "qmax": "3", "threads": "1"}
# MPEG-4 limits the frame rate's numerator to 65535.
MAX_RATE_DENOMINATOR = 250


def check_output_paths(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """Raise `TransomError` if an output is the same file as an input or another output. Skips None."""
    used_paths = list(filter(None, inputs))
    for output in filter(None, outputs):
        if not output.is_char_device() and any(_is_same_file(output, path) for path in used_paths):
            raise TransomError(f"{output}: already an input or output of this command; choose another name")
        used_paths.append(output)


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


class FileOutput:
    """A binary file at `path`, or standard output if `path` is `-`. Call `close` afterwards."""

    def __init__(self, path: Path) -> None:
        self._is_standard_output = path == STANDARD_OUTPUT
        self._name = "standard output" if self._is_standard_output else str(path)
        self._file = sys.stdout.buffer if self._is_standard_output else path.open("wb")

    def write(self, content: bytes) -> None:
        with self._name_errors():
            self._file.write(content)

    def close(self) -> None:
        with self._name_errors():
            if self._is_standard_output:
                self._file.flush()
            else:
                self._file.close()

    @contextmanager
    def _name_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._name) from None


class VideoOutput:
    """An MPEG-4 video at `fps`. Call `close` afterwards.

    Frames are repeated or dropped so that the video keeps the recording's time, and the `t` of an event
    can be found in a video player.
    """

    def __init__(self, path: Path, fps: float) -> None:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise TransomError(f"{path}: the name of a video must end in one of {', '.join(VIDEO_SUFFIXES)}")
        self._path = path
        self._fps = fps
        self._container: OutputContainer | None = None
        self._stream: VideoStream | None = None
        self._next_frame_index = 0
        self._has_failed = False

    def write_frame(self, t: float, image: Image) -> None:
        """Write the BGR `image`, captured at `t`. The first image sets the size of the video."""
        import av  # Imported here, so that commands that write no video do not load FFmpeg.

        end_index = round(t * self._fps) + 1
        repeat_count = min(end_index - self._next_frame_index, round(MAX_FRAME_GAP_S * self._fps))
        self._next_frame_index = max(end_index, self._next_frame_index)
        with self._convert_errors():
            if self._container is None or self._stream is None:
                self._container, self._stream = self._open_video(image)
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame = frame.reformat(
                self._stream.codec_context.width, self._stream.codec_context.height, "yuv420p", threads=1
            )
            for _ in range(repeat_count):
                frame.pts = None  # The encoder then numbers the frame.
                self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        container = self._container
        self._container = None
        if container is None or self._stream is None:
            return
        with self._convert_errors(), container:
            if not self._has_failed:
                container.mux(self._stream.encode(None))

    def _open_video(self, image: Image) -> tuple["OutputContainer", "VideoStream"]:
        import av

        container = av.open(f"file:{self._path.absolute()}", "w")
        rate = Fraction(self._fps).limit_denominator(MAX_RATE_DENOMINATOR)
        stream = container.add_stream("mpeg4", rate=rate, options=ENCODER_OPTIONS)
        stream.codec_context.height, stream.codec_context.width = image.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p"
        return container, stream

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        import av

        try:
            yield
        except av.FFmpegError as error:
            self._has_failed = True
            raise TransomError(f"{self._path}: cannot write the video: {error.strerror}") from None
