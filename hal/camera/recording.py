"""Recordings: video files and directories of images."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from transom.hal.camera.base import CameraError, Capture, FrameRateLimiter
from transom.hal.camera.image_directory import ImageDirectory
from transom.hal.camera.opencv_logging import silence_opencv_log
from transom.hal.camera.time_ranges import DamageTracker
from transom.hal.camera.timestamps import TimestampSanitizer

if TYPE_CHECKING:
    from transom.hal.camera.video_decoder import DecodedFrame, VideoDecoder

MAX_FPS = 240.0
MAX_DURATION_DAYS = 31
MAX_DURATION_S = MAX_DURATION_DAYS * 86_400
# Shorter damage loses no more than the minimum frame rate, 4 fps, does.
MIN_DAMAGE_DURATION_S = 0.25

silence_opencv_log()


class Recording(Protocol):
    @property
    def duration_s(self) -> float | None:
        """The declared duration, if any."""

    def read_captures(self, fps: float) -> Iterator[Capture]:
        """Yield the frames from the start, at a mean rate of at most `fps`.

        Raises:
            CameraError: After the last readable frame, if the recording is damaged or truncated.
        """


def open_recording(
    path: Path, directory_fps: float, stream_fps: float | None = None
) -> "VideoFile | ImageDirectory":
    """Open a video file or a directory of images.

    Args:
        path: The file or directory.
        directory_fps: The frame rate of a directory.
        stream_fps: The frame rate of a raw video stream. Required unless the stream declares one.

    Raises:
        CameraError: `path` is not a readable recording.
    """
    if path.is_dir():
        return ImageDirectory(path, directory_fps)
    if not path.is_file():
        raise CameraError(f"{path}: no such file or directory")
    if path.stat().st_size == 0:
        raise CameraError(f"{path}: the file is empty")
    return VideoFile(path, stream_fps)


class VideoFile:
    """A video file. Its images have square pixels and the orientation of its rotation tag.

    Attributes:
        fps: The mean frame rate.
        duration_s: The declared duration, if any.
        stored_size: Width and height after rotation, but before the pixels are made square.
    """

    def __init__(self, path: Path, stream_fps: float | None = None) -> None:
        self._path = path
        with closing(self._open_decoder()) as decoder:
            first_frames = list(islice(decoder.decode_frames(), 2))
            if len(first_frames) < 2:
                raise CameraError(
                    f"{path}: has fewer than 2 decodable frames; give a video or a directory of images"
                )
            self._convert_frame(decoder, first_frames[0])
        self.fps = self._select_fps(decoder, first_frames, stream_fps)
        self.duration_s = decoder.duration_s
        self.stored_size = decoder.converter.stored_size

    def read_captures(self, fps: float) -> Iterator[Capture]:
        rate_limiter = FrameRateLimiter(fps)
        sanitizer = TimestampSanitizer(1 / self.fps)
        with closing(self._open_decoder()) as decoder:
            # Without timestamps, the duration of lost data is unknown, so all damage counts.
            damage = DamageTracker(MIN_DAMAGE_DURATION_S if decoder.has_timestamps else 0.0)
            for index, decoded in enumerate(decoder.decode_frames()):
                # The sanitizer advances by one frame period where a single timestamp is missing.
                t = (
                    sanitizer.sanitize(decoded.timestamp_s or 0.0)
                    if decoder.has_timestamps
                    else index / self.fps
                )
                if t > MAX_DURATION_S:
                    raise CameraError(
                        f"{self._path}: the timestamp of frame {index + 1} is more than "
                        f"{MAX_DURATION_DAYS} days after the start; the file is damaged, or must be split"
                    )
                damage.add_frame(
                    t, follows_error=decoded.follows_error, is_intact_keyframe=decoded.is_intact_keyframe
                )
                if rate_limiter.accept_frame(t):
                    yield Capture(t, self._convert_frame(decoder, decoded), arrival_time_s=t)
        self._raise_if_damaged(damage, is_truncated=decoder.is_truncated)

    def _open_decoder(self) -> "VideoDecoder":
        # Imported here, so that a service with a local camera does not load FFmpeg.
        from transom.hal.camera.video_decoder import VideoDecoder

        return VideoDecoder(self._path)

    def _convert_frame(self, decoder: "VideoDecoder", decoded: "DecodedFrame") -> NDArray[Any]:
        try:
            return decoder.converter.convert_frame(decoded.frame)
        except CameraError as error:
            raise CameraError(f"{self._path}: {error}") from None

    def _select_fps(
        self, decoder: "VideoDecoder", first_frames: list["DecodedFrame"], stream_fps: float | None
    ) -> float:
        if stream_fps and not decoder.has_timestamps:
            return stream_fps
        if decoder.fps and decoder.fps <= MAX_FPS:
            return decoder.fps
        first_s, second_s = (decoded.timestamp_s or 0.0 for decoded in first_frames)
        if second_s > first_s:
            return 1 / (second_s - first_s)
        if stream_fps:
            return stream_fps
        raise CameraError(
            f"{self._path}: the file stores no timestamps and no frame rate; give the rate at which it was "
            "recorded in `camera.folder_fps`, or with `transom replay --fps`"
        )

    def _raise_if_damaged(self, damage: DamageTracker, *, is_truncated: bool) -> None:
        problems = []
        if damage.ranges.range_count:
            problems.append(f"damaged for at least {damage.ranges}")
        if is_truncated or damage.is_in_damaged_range:
            is_duration_known = self.duration_s and self.duration_s > damage.last_intact_time_s + 1
            total = f" of {self.duration_s:.1f} s" if is_duration_known else ""
            problems.append(f"truncated or damaged after {damage.last_intact_time_s:.1f} s{total}")
        if problems:
            raise CameraError(f"{self._path}: {', and '.join(problems)}; counts can be too low")
