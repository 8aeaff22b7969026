"""Control of OpenCV's own log."""

import cv2

LOG_LEVEL_SILENT = 0


def silence_opencv_log() -> None:
    """Stop OpenCV from writing to standard error. Callers report each failure in one line instead."""
    # The function moved to `cv2.utils.logging` after OpenCV 4.11.
    getattr(cv2.utils, "logging", cv2).setLogLevel(LOG_LEVEL_SILENT)
