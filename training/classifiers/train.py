"""Trains window classifiers and writes their model files, for `transom train`."""

import io
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path

from tqdm import tqdm

from transom.algorithms.detection.sliding_window.catalog import get_classifier
from transom.algorithms.detection.sliding_window.classifier import Classifier, Model
from transom.algorithms.geometry.affine import Size
from transom.algorithms.geometry.view import View
from transom.common.errors import TransomError
from transom.common.files import replace_file
from transom.hal.camera.base import Capture
from transom.training.classifiers.co_training import DEFAULT_LEARNERS, co_train, sample_unlabelled_windows
from transom.training.classifiers.crops import CropDirectories as CropDirectories
from transom.training.classifiers.crops import load_crop_examples
from transom.training.classifiers.examples import Examples
from transom.training.classifiers.rendering import render_examples

CO_TRAINING_SCENE_COUNT = 80
MIN_UNLABELLED_WINDOW_COUNT = 200
MODEL_FILE_MODE = 0o644
"""The service runs as another user."""


def train_classifier(
    name: str,
    output_path: Path,
    *,
    seed: int,
    scene_count: int,
    crop_directories: CropDirectories | None,
    fit_options: Mapping[str, object],
) -> Path:
    """Train the classifier `name`, write its model to `output_path`, and return that path.

    Args:
        scene_count: The number of scenes to render if `crop_directories` is None.
        fit_options: Keyword options of the classifier's `fit` function.

    Raises:
        TransomError: An argument is invalid, the examples are unusable, or scikit-learn is missing.
    """
    _require_scikit_learn()
    if output_path.suffix.lower() != ".npz" or output_path.is_dir():
        raise TransomError(f"{output_path}: the output must be a file name ending in .npz")
    classifier = get_classifier(name)
    if crop_directories is None:
        examples = _render_scenes(scene_count, seed)
    else:
        examples = load_crop_examples(crop_directories)
    plane_indices = range(examples.windows.shape[1])
    try:
        model = classifier.train(examples.windows, examples.is_person, plane_indices, seed, **fit_options)
    except ValueError as error:
        raise TransomError(f"cannot train {name} on these {len(examples.windows)} windows: {error}") from None
    _write_model(classifier, model, output_path)
    return output_path


def adapt_to_site(
    captures: Iterable[Capture], create_view: Callable[[Size], View], output_directory: Path, *, seed: int
) -> list[Path]:
    """Co-train `hog-svm` and `haar-boost` on unlabelled `captures`, and return the two model paths.

    `create_view` returns the site's view for an image size.

    Raises:
        TransomError: `output_directory` is a file, there is too little motion, or scikit-learn is missing.
    """
    _require_scikit_learn()
    if output_directory.is_file():
        raise TransomError(f"{output_directory}: the output must be a directory, but this is a file")
    windows = sample_unlabelled_windows(captures, create_view)
    if len(windows) < MIN_UNLABELLED_WINDOW_COUNT:
        raise TransomError(
            f"the recording has {len(windows)} windows with motion, and co-training needs at least "
            f"{MIN_UNLABELLED_WINDOW_COUNT}; record a few minutes of people passing"
        )
    models = co_train(DEFAULT_LEARNERS, _render_scenes(CO_TRAINING_SCENE_COUNT, seed), windows, seed)
    paths = []
    for learner, model in zip(DEFAULT_LEARNERS, models, strict=True):
        path = output_directory / f"{learner.classifier.name}.npz"
        _write_model(learner.classifier, model, path)
        paths.append(path)
    return paths


def _require_scikit_learn() -> None:
    if not find_spec("sklearn"):
        raise TransomError("training a classifier requires scikit-learn: pip install scikit-learn")


def _render_scenes(scene_count: int, seed: int) -> Examples:
    if scene_count < 1:
        raise TransomError(f"--scenes must be at least 1, got {scene_count}")
    scene_seeds = range(seed * scene_count, (seed + 1) * scene_count)
    return render_examples(tqdm(scene_seeds, "rendering", disable=None), seed)


def _write_model(classifier: Classifier, model: Model, path: Path) -> None:
    buffer = io.BytesIO()
    classifier.save_model(model, buffer)
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, buffer.getvalue())
    path.chmod(MODEL_FILE_MODE)
