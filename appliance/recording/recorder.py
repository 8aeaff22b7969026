"""The recorder process. Its argument is a `RecorderJob`, and it prints why the recording ended early."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from threading import Event

import msgspec
import numpy as np

from transom.appliance.control.client import ServiceClient, StreamedFrame
from transom.appliance.recording.clip_writer import MIN_FREE_DISK_MB, ClipWriter, has_free_space
from transom.appliance.recording.frame_index import IndexEntry, MotionDetector
from transom.appliance.recording.job import RecorderJob
from transom.appliance.recording.store import INDEX_FILE_NAME, VIDEO_FILE_NAME
from transom.common.errors import TransomError
from transom.common.files import create_private_file
from transom.common.protocol.events import TIME_DECIMALS

FRAME_TIMEOUT_S = 15.0
MAX_FRAME_OVERHEAD_BYTES = 256
"""The container's headers and the index entry of one frame."""


def write_recording(frames: Iterable[StreamedFrame], job: RecorderJob) -> None:
    """Write the video and its index, until `job.duration_s` or the end of `frames`.

    Raises:
        TransomError: The recording ended early. The files are valid up to that frame.
    """
    remaining_frames = iter(frames)
    first_frame = next(remaining_frames, None)
    if first_frame is None:
        return
    first_message = first_frame.message
    directory = Path(job.directory)
    motion_detector = MotionDetector()
    previous_t = 0.0
    with (
        create_private_file(directory / VIDEO_FILE_NAME) as video_file,
        create_private_file(directory / INDEX_FILE_NAME) as index_file,
        closing(ClipWriter(video_file, first_message.size, job.orientation, job.fps)) as writer,
    ):
        for message, pixels in chain([first_frame], remaining_frames):
            t = round(message.detections.t - first_message.detections.t, TIME_DECIMALS)
            if t >= job.duration_s:
                return
            if message.image_shape != first_message.image_shape or t < previous_t:
                raise TransomError("the camera settings changed")
            image = np.frombuffer(pixels, np.uint8).reshape(message.image_shape or (0, 0))
            jpeg = writer.encode_image(image)
            if video_file.tell() + index_file.tell() + len(jpeg) + MAX_FRAME_OVERHEAD_BYTES > job.max_bytes:
                raise TransomError("the recordings reached privacy.recordings_mb")
            if not has_free_space(directory):
                raise TransomError(f"under {MIN_FREE_DISK_MB} MB of the disk were free")
            writer.write_frame(t, jpeg)
            entry = IndexEntry(
                t, video_file.tell() - len(jpeg), len(jpeg), motion_detector.detect_motion(image)
            )
            index_file.write(msgspec.json.encode(entry) + b"\n")
            previous_t = t


def _receive_frames(stream: Iterable[StreamedFrame | None], stop_request: Event) -> Iterator[StreamedFrame]:
    last_frame_s = time.monotonic()
    for frame in stream:
        if stop_request.is_set():
            return
        if frame is not None:
            yield frame
            last_frame_s = time.monotonic()
        elif time.monotonic() - last_frame_s > FRAME_TIMEOUT_S:
            raise TransomError(f"the camera delivered no frame for {FRAME_TIMEOUT_S:g} s")


def main() -> None:
    stop_request = Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda *_: stop_request.set())
    job = msgspec.json.decode(sys.argv[1], type=RecorderJob)
    try:
        stream = ServiceClient(Path(job.config_path)).stream_frames(image_purpose="validation", user=job.user)
        with closing(stream):
            write_recording(_receive_frames(stream, stop_request), job)
    except (TransomError, OSError) as error:
        print(error)


if __name__ == "__main__":
    main()
