"""Finds the trainable classifiers. Every detector in this package defines one, as `CLASSIFIER`."""

import importlib
from typing import TYPE_CHECKING

from transom.algorithms.method_table import METHOD_MODULES

if TYPE_CHECKING:  # The command line lists the names before numpy may be imported.
    from transom.algorithms.detection.sliding_window.classifier import Classifier

_MODULE_PREFIX = "detection.sliding_window."


def list_classifier_names() -> list[str]:
    """Return the sorted method names, without importing the classifiers."""
    modules = METHOD_MODULES["detector"]
    return sorted(name for name, module in modules.items() if module.startswith(_MODULE_PREFIX))


def get_classifier(name: str) -> "Classifier":
    """Return the classifier of the detector `name`.

    Raises:
        LookupError: `name` is not a sliding-window detector.
    """
    names = list_classifier_names()
    if name not in names:
        raise LookupError(f"unknown classifier {name!r}; expected one of {', '.join(names)}")
    module = importlib.import_module(f"transom.algorithms.{METHOD_MODULES['detector'][name]}")
    classifier: Classifier = module.CLASSIFIER
    return classifier
