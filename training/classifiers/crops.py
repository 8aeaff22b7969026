"""Training examples from directories of image crops."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from transom.algorithms.features.hog import CELL_SIDE
from transom.algorithms.geometry.affine import Size, Windows
from transom.algorithms.types import Image
from transom.common.errors import TransomError
from transom.training.classifiers.examples import Examples

MIN_CROP_COUNT = 20
MAX_CROP_COUNT = 20_000
WINDOW_WIDTH_PIXELS = 32
MIN_ASPECT = 0.5
MAX_ASPECT = 3


class CropDirectories(NamedTuple):
    people: Path
    """Crops that are centred on a person's chest."""
    others: Path
    """Crops that are not."""


def load_crop_examples(directories: CropDirectories) -> Examples:
    """Load the crops as grey windows, all with the aspect ratio of the first person's crop.

    Raises:
        TransomError: A directory has too few or too many images, or an image is corrupt.
    """
    positive_paths = _list_images(directories.people)
    paths = positive_paths + _list_images(directories.others)
    height, width = _read_grey_image(paths[0]).shape[:2]
    aspect = min(max(height / width, MIN_ASPECT), MAX_ASPECT)
    window_height = CELL_SIDE * round(WINDOW_WIDTH_PIXELS * aspect / CELL_SIDE)
    windows = convert_crops_to_windows(map(_read_grey_image, paths), (WINDOW_WIDTH_PIXELS, window_height))
    is_person = np.arange(len(windows)) < len(positive_paths)
    return Examples(windows, is_person).add_mirrored_negatives()


def convert_crops_to_windows(crops: Iterable[Image], size: Size) -> Windows:
    """Resize grey `crops` to windows with one plane."""
    return np.array([[cv2.resize(crop, size, interpolation=cv2.INTER_AREA)] for crop in crops], np.float32)


def _list_images(directory: Path) -> list[Path]:
    paths = [
        path for path in sorted(directory.iterdir()) if path.is_file() and cv2.haveImageReader(str(path))
    ]
    if not MIN_CROP_COUNT <= len(paths) <= MAX_CROP_COUNT:
        raise TransomError(
            f"{directory}: must contain {MIN_CROP_COUNT} to {MAX_CROP_COUNT} images, found {len(paths)}"
        )
    return paths


def _read_grey_image(path: Path) -> Image:
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise TransomError(f"{path}: cannot decode the image; remove the file")
    return image
