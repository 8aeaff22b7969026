"""JPEG encoding."""

import cv2

from transom.algorithms.types import Image

DEFAULT_JPEG_QUALITY = 90


def encode_jpeg(image: Image, quality: int = DEFAULT_JPEG_QUALITY) -> bytes:
    _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return encoded.tobytes()
