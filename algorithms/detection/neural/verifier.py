"""The second-stage network, which says whether the centre of a full-resolution crop is a person."""

from pathlib import Path

import numpy as np

from transom.algorithms.detection.neural.crops import (
    BESIDE_PERSON,
    CLASS_COUNT,
    CROP_SIZE_PX,
    OTHER_OBJECT,
    PERSON,
    encode_crop,
    extract_crop,
)
from transom.algorithms.detection.neural.network import load_model, run_model
from transom.algorithms.registry import Setup
from transom.algorithms.types import Image, Point


class Verifier:
    """One model file, which the option named `option` selected."""

    def __init__(self, setup: Setup, path: Path, option: str) -> None:
        self._backend = load_model(setup, path, option, (CROP_SIZE_PX, CROP_SIZE_PX, 3), (1, 1, CLASS_COUNT))

    def compute_log_odds(self, image: Image, centre_px: Point, shoulders_px: float) -> float:
        """Return the log odds that a person's chest is at `centre_px`."""
        input_tensor = encode_crop(extract_crop(image, centre_px, shoulders_px))
        logits = run_model(self._backend, input_tensor).ravel()
        return float(logits[PERSON] - np.logaddexp(logits[OTHER_OBJECT], logits[BESIDE_PERSON]))
