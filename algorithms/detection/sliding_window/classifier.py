"""Training, calibration and the model file format that all window classifiers share.

A model is a dictionary of arrays, stored as an .npz archive. Users keep the models that they train, so the
values of the `*_KEY` constants, here and in each classifier's module, must not change.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np
from numpy.typing import NDArray

from transom.algorithms.detection.sliding_window.linear import fit_logistic_regression
from transom.algorithms.geometry.affine import Windows
from transom.algorithms.registry import InvalidOptionError
from transom.algorithms.types import BoolArray, FloatArray

Model = dict[str, NDArray[Any]]

METHOD_KEY = "method"
FORMAT_VERSION_KEY = "format"
PLANE_INDICES_KEY = "planes"
"""The window planes that the model reads."""
WINDOW_SIZE_KEY = "size"
"""Width and height, in pixels."""
CALIBRATION_KEY = "odds"
"""The slope and intercept that convert a margin to log odds."""

FORMAT_VERSION = 1
MAX_MODEL_SIZE_MIB = 64
BATCH_SIZE = 128
CALIBRATION_STRIDE = 8
"""One training window in this many is held out for calibration."""
CALIBRATION_INVERSE_REGULARISATION = 100
"""Regularisation is weak, because otherwise a model trained on few crops gives no confident detection."""


@dataclass(frozen=True)
class Classifier:
    """A binary classifier of windows.

    Attributes:
        name: The method name of its detector.
        fit: Returns the classifier's own arrays, given the windows, their labels (True for a person), a
            random generator and its own keyword options.
        compute_margins: Returns one uncalibrated score for each window, higher for a person.
        required_keys: The keys that `fit` always returns.
    """

    name: str
    fit: Callable[..., Model]
    compute_margins: Callable[[Model, Windows], NDArray[Any]]
    required_keys: tuple[str, ...]

    def train(
        self,
        windows: Windows,
        is_person: BoolArray,
        plane_indices: Sequence[int],
        seed: int,
        **fit_options: Any,
    ) -> Model:
        """Fit and calibrate a model that reads only the planes `plane_indices` of each window."""
        rng = np.random.default_rng(seed)
        is_held_out = np.arange(len(is_person)) % CALIBRATION_STRIDE == CALIBRATION_STRIDE - 1
        training_windows = windows[:, plane_indices][~is_held_out]
        model = self.fit(training_windows, is_person[~is_held_out], rng, **fit_options)
        height, width = windows.shape[2:]
        model[PLANE_INDICES_KEY] = np.array(plane_indices)
        model[WINDOW_SIZE_KEY] = np.array([width, height])
        margins = self._compute_batched_margins(model, windows[is_held_out])
        model[CALIBRATION_KEY] = fit_logistic_regression(
            margins[:, None], is_person[is_held_out], CALIBRATION_INVERSE_REGULARISATION
        )
        return model

    def compute_log_odds(self, model: Model, windows: Windows) -> FloatArray:
        """Return the (count,) log odds that each window is centred on a person."""
        slope, intercept = model[CALIBRATION_KEY]
        log_odds: FloatArray = slope * self._compute_batched_margins(model, windows) + intercept
        return log_odds

    def save_model(self, model: Model, file: BinaryIO) -> None:
        arrays: dict[str, Any] = {METHOD_KEY: self.name, FORMAT_VERSION_KEY: FORMAT_VERSION, **model}
        np.savez_compressed(file, **arrays)

    def load_model(self, path: Path) -> Model:
        """Read a file written by `save_model`.

        Raises:
            InvalidOptionError: The file is unreadable, corrupt, too large or for another classifier.
        """
        try:
            return self._read_model(path)
        except Exception as error:  # zipfile, zlib and numpy raise many unrelated types for a corrupt file.
            reason = f"{path} is not a model from `transom train {self.name}`: {error}"
            raise InvalidOptionError(reason, "model") from None

    def _read_model(self, path: Path) -> Model:
        with ZipFile(path) as archive:
            size_mib = sum(entry.file_size for entry in archive.infolist()) / 2**20
        if size_mib > MAX_MODEL_SIZE_MIB:
            raise ValueError(f"its arrays take {size_mib:.1f} MiB; the limit is {MAX_MODEL_SIZE_MIB} MiB")
        with np.load(path) as arrays:
            model = dict(arrays)
        _require_keys(model, (METHOD_KEY, FORMAT_VERSION_KEY))
        method_name = str(model.pop(METHOD_KEY))
        if method_name != self.name:
            raise ValueError(f"it is for {method_name}")
        format_version = int(model.pop(FORMAT_VERSION_KEY))
        if format_version != FORMAT_VERSION:
            raise ValueError(f"its format version is {format_version}, expected {FORMAT_VERSION}")
        _require_keys(model, (*self.required_keys, PLANE_INDICES_KEY, WINDOW_SIZE_KEY, CALIBRATION_KEY))
        return model

    def _compute_batched_margins(self, model: Model, windows: Windows) -> FloatArray:
        margins = np.empty(len(windows))
        for start in range(0, len(windows), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            margins[batch] = self.compute_margins(model, windows[batch, model[PLANE_INDICES_KEY]])
        return margins


def _require_keys(model: Model, keys: Sequence[str]) -> None:
    missing_keys = [key for key in keys if key not in model]
    if missing_keys:
        raise ValueError(f"arrays are missing: {', '.join(missing_keys)}")
