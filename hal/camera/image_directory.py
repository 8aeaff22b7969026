"""A recording that is a directory of image files."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from transom.hal.camera.base import CameraError, Capture, FrameRateLimiter

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageDirectory:
    """The images in `directory`, in natural order of their names, captured at `fps`."""

    def __init__(self, directory: Path, fps: float) -> None:
        image_paths = [
            path
            for path in sorted(directory.iterdir())
            if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
        ]
        if not image_paths:
            raise CameraError(f"{directory}: the directory has no images (JPEG, PNG, BMP, TIFF, WebP or PNM)")
        self.fps = fps
        self.duration_s: float | None = len(image_paths) / fps
        self._image_paths = sorted(image_paths, key=_compute_natural_sort_key)

    def read_captures(self, fps: float) -> Iterator[Capture]:
        rate_limiter = FrameRateLimiter(fps)
        for index, path in enumerate(self._image_paths):
            t = index / self.fps
            if rate_limiter.accept_frame(t):
                content = np.fromfile(path, dtype=np.uint8)
                image = cv2.imdecode(content, cv2.IMREAD_COLOR) if content.size else None
                if image is None:
                    raise CameraError(f"{path}: not an image, or truncated")
                yield Capture(t, np.asarray(image, np.uint8), arrival_time_s=t)


def _compute_natural_sort_key(path: Path) -> list[str | int]:
    """Return a key that sorts `frame2` before `frame10`."""
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
