"""Supplies what libcamera's virtual pipeline lacks: a DMA heap and sensor modes."""

import mmap
import os
import sys
from contextlib import nullcontext
from unittest.mock import MagicMock

import libcamera

SIZE = (640, 480)
UNUSED_DEPENDENCIES = (
    "kms",
    "pykms",
    "prctl",
    "pidng",
    "pidng.camdefs",
    "pidng.core",
    "piexif",
    "simplejpeg",
)


class MemoryAllocator:
    """Allocates NV12 buffers of `SIZE` in ordinary shared memory."""

    needs_sync = False

    def __init__(self):
        self._mappings = {}

    def allocate(self, configuration, _use_case):
        self._mappings = dict(self._create_buffer() for _ in range(configuration.at(0).buffer_count))

    def buffers(self, _stream):
        return list(self._mappings)

    def sync(self, _allocator, buffer, _write):
        context = nullcontext(self._mappings[buffer])
        context.get_buffer = context.__enter__
        return context

    def acquire(self, _buffers):
        pass

    def release(self, _buffers):
        pass

    def close(self):
        pass

    def _create_buffer(self):
        luma_bytes = SIZE[0] * SIZE[1]
        descriptor = os.memfd_create("frame")
        os.ftruncate(descriptor, luma_bytes * 3 // 2)
        planes = []
        for offset, length in ((0, luma_bytes), (luma_bytes, luma_bytes // 2)):
            plane = libcamera.FrameBuffer.Plane()
            plane.fd = descriptor
            plane.offset = offset
            plane.length = length
            planes.append(plane)
        return libcamera.FrameBuffer(planes), mmap.mmap(descriptor, 0)


def import_picamera2():
    sys.modules.update({name: MagicMock() for name in UNUSED_DEPENDENCIES})
    import picamera2

    picamera2.picamera2.DmaAllocator = MemoryAllocator
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "NV12", "size": SIZE}]
    picamera2.Picamera2.sensor_modes = [
        {"size": SIZE, "bit_depth": 10, "fps": 30, "crop_limits": (0, 0, *SIZE)}
    ]
    return picamera2
