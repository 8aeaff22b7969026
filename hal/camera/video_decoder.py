"""Decodes a video file, and reports the timestamp and the integrity of each frame."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import av.logging

from transom.hal.camera import ffmpeg
from transom.hal.camera.base import CameraError
from transom.hal.camera.time_ranges import MAX_FRAME_INTERVAL_S

# The frame count in an AVI header includes dropped frames. Its frames have only decoding timestamps.
AVI_FORMAT = "avi"
MP4_SIGNATURE = b"ftyp"
MP4_HEADER_BYTES = 8
TRANSPORT_STREAM_FORMAT = "mpegts"
TRANSPORT_PACKET_SIZES = (188, 192, 204)
# These report damage only in the log. The other decoders flag the frame, and also log errors for valid files.
DECODERS_WITHOUT_ERROR_FLAGS = ("hevc", "mjpeg")
# Many webcams write a vendor segment that causes this message for every frame.
HARMLESS_JPEG_ERROR = "unable to decode APP fields"
# The ASF demuxer reports missing data only with this message, at the level INFO.
ASF_DATA_LOSS_MESSAGE = "freeing incomplete packet"
MAX_REORDERED_FRAMES = 16

LogRecord = tuple[int, str, str]
"""Level, source and message."""

# Some demuxers report data that they skip only in the log.
av.logging.set_level(av.logging.INFO)
av.logging.set_skip_repeated(False)


class DecodedFrame(NamedTuple):
    """One frame, in presentation order.

    Attributes:
        timestamp_s: Seconds since the start of the video stream, or None if the file stores none.
        follows_error: Whether this frame is corrupt, or data was lost since the previous frame.
        is_intact_keyframe: Whether this frame is correct regardless of earlier errors.
    """

    frame: av.VideoFrame
    timestamp_s: float | None
    follows_error: bool
    is_intact_keyframe: bool


class VideoDecoder:
    """One pass over the video file at `path`. Call `close` afterwards.

    Attributes:
        has_timestamps: False for a raw stream, such as H.264 or MJPEG without a container.
        fps: The mean frame rate that the file declares, or None.
        duration_s: The duration that the file declares, or None.
        is_truncated: Whether data is missing after the last frame. Valid once `decode_frames` has ended.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:  # Raises an OSError that names the file.
            format_name = "mp4" if file.read(MP4_HEADER_BYTES).endswith(MP4_SIGNATURE) else None
        invalid_file_error = CameraError(f"{path}: not a video, or truncated before its index was written")
        try:
            with av.logging.Capture() as log_records:
                self._container = ffmpeg.open_input(f"file:{path.absolute()}", format_name=format_name)
        except av.FFmpegError:
            raise invalid_file_error from None
        stream = ffmpeg.select_video_stream(self._container)
        if stream is None:
            self.close()
            raise invalid_file_error
        self._path = path
        self._stream = stream
        self._format_name = self._container.format.name
        self._time_base_s = float(stream.time_base or 0)
        self._start_timestamp = stream.start_time or 0
        # A stream that was cut from a longer one can start with packets whose reference frames are absent.
        # Errors before its first keyframe are not damage. A file with an index always starts with one.
        self._has_started = bool(stream.frames)
        self._has_had_error = self._has_demuxer_error(log_records)
        self._has_pending_error = False
        self._corrupt_packet_timestamps: deque[int | None] = deque(maxlen=MAX_REORDERED_FRAMES)
        self._previous_timestamp_s = 0.0
        self._last_packet_end_s = 0.0
        self.converter = ffmpeg.FrameConverter(stream)
        self.is_truncated = False

        is_image_sequence = self._format_name == "image2" or self._format_name.endswith("_pipe")
        is_raw = bool(self._container.format.flags & av.format.Flags.no_timestamps.value)
        self.has_timestamps = not (is_raw or is_image_sequence)
        self.duration_s: float | None = None
        if self.has_timestamps:
            self.fps = float(stream.average_rate or stream.guessed_rate or 0) or None
            container_duration_s = (self._container.duration or 0) / av.time_base
            self.duration_s = self._get_indexed_duration_s() or container_duration_s or None
        else:
            # The demuxer invents a rate for a raw stream. The codec's rate comes from the bitstream.
            self.fps = float(stream.codec_context.framerate or 0) or None

    def close(self) -> None:
        self._container.close()

    def decode_frames(self) -> Iterator[DecodedFrame]:
        """Yield every decodable frame, continuing after errors."""
        packets = self._container.demux(self._stream)
        while True:
            with av.logging.Capture() as log_records:
                try:
                    packet = next(packets)
                except StopIteration:
                    break
                except av.FFmpegError:
                    self.is_truncated = True
                    break
                frames = ffmpeg.decode_packet(packet)
            self._has_started = self._has_started or packet.is_keyframe
            self._update_end_time(packet)
            if log_records or frames is None or packet.is_corrupt:
                self._classify_errors(packet, log_records, is_rejected=frames is None)
            for frame in frames or ():
                yield self._describe_frame(frame)
        if self._has_pending_error or self._is_shorter_than_declared():
            self.is_truncated = True

    def _update_end_time(self, packet: "av.Packet[av.VideoStream]") -> None:
        start = packet.dts if self._format_name == AVI_FORMAT else packet.pts
        if start is not None:
            end_s = (start + (packet.duration or 0) - self._start_timestamp) * self._time_base_s
            self._last_packet_end_s = max(self._last_packet_end_s, end_s)

    def _classify_errors(
        self, packet: "av.Packet[av.VideoStream]", log_records: list[LogRecord], *, is_rejected: bool
    ) -> None:
        if self._has_demuxer_error(log_records):
            self._record_error()
            # PyAV ends every stream with an empty packet, which flushes the decoder.
            self.is_truncated = not packet.size
        if not self._has_started:
            return
        if is_rejected or packet.is_corrupt or _has_decoder_message(log_records, av.logging.ERROR):
            self._corrupt_packet_timestamps.append(packet.pts)
            self._record_error()
        elif _has_decoder_message(log_records, av.logging.WARNING):
            self._has_had_error = True

    def _record_error(self) -> None:
        self._has_pending_error = True
        self._has_had_error = True

    def _describe_frame(self, frame: av.VideoFrame) -> DecodedFrame:
        if self._has_started and frame.is_corrupt:
            self._record_error()
        timestamp_s = self._get_timestamp_s(frame)
        follows_error = self._has_pending_error
        self._has_pending_error = False
        if timestamp_s is not None:
            # FFmpeg reads ahead, so it can report an error long before the gap that the error causes.
            # In a file without errors, a gap is frames that the camera dropped.
            if self._has_had_error and timestamp_s - self._previous_timestamp_s > MAX_FRAME_INTERVAL_S:
                follows_error = True
            self._previous_timestamp_s = timestamp_s
        is_from_corrupt_packet = frame.pts is not None and frame.pts in self._corrupt_packet_timestamps
        if is_from_corrupt_packet:
            self._corrupt_packet_timestamps.remove(frame.pts)
        is_intact_keyframe = frame.key_frame and not frame.is_corrupt and not is_from_corrupt_packet
        return DecodedFrame(frame, timestamp_s, follows_error or is_from_corrupt_packet, is_intact_keyframe)

    def _has_demuxer_error(self, log_records: list[LogRecord]) -> bool:
        return any(
            level <= av.logging.ERROR or ASF_DATA_LOSS_MESSAGE in message
            for level, source, message in log_records
            if source == self._format_name
        )

    def _get_timestamp_s(self, frame: av.VideoFrame) -> float | None:
        timestamp = frame.dts if self._format_name == AVI_FORMAT else frame.pts
        if timestamp is None or not self.has_timestamps:
            return None
        return (timestamp - self._start_timestamp) * self._time_base_s

    def _get_indexed_duration_s(self) -> float | None:
        """Return the duration of the video stream, if the header lists its frames (MP4 and AVI)."""
        if not self._stream.frames:
            return None
        duration = self._stream.frames if self._format_name == AVI_FORMAT else self._stream.duration
        return (duration or 0) * self._time_base_s

    def _is_shorter_than_declared(self) -> bool:
        if self._format_name == TRANSPORT_STREAM_FORMAT:
            file_size = self._path.stat().st_size
            return all(file_size % packet_size for packet_size in TRANSPORT_PACKET_SIZES)
        indexed_duration_s = self._get_indexed_duration_s() or 0.0
        return self._last_packet_end_s < indexed_duration_s - MAX_FRAME_INTERVAL_S


def _has_decoder_message(log_records: list[LogRecord], max_level: int) -> bool:
    """Return whether a decoder logged damage at `max_level` or at a more severe, lower level."""
    return any(
        level <= max_level and source in DECODERS_WITHOUT_ERROR_FLAGS and HARMLESS_JPEG_ERROR not in message
        for level, source, message in log_records
    )
