"""Labelled windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transom.algorithms.geometry.affine import Windows
from transom.algorithms.types import BoolArray, IndexArray


class Examples(NamedTuple):
    windows: Windows
    is_person: BoolArray
    """(count,): whether each window is centred on a person."""

    def select_subset(self, indices: slice | IndexArray) -> "Examples":
        return Examples(self.windows[indices], self.is_person[indices])

    def add_mirrored_negatives(self) -> "Examples":
        """Return a copy that also has each negative window mirrored. Negatives vary more than people do."""
        mirrored_windows = self.windows[~self.is_person][..., ::-1]
        return concatenate_examples(
            [self, Examples(mirrored_windows, np.zeros(len(mirrored_windows), np.bool_))]
        )


def concatenate_examples(batches: Sequence[Examples]) -> Examples:
    windows = np.concatenate([batch.windows for batch in batches])
    return Examples(windows, np.concatenate([batch.is_person for batch in batches]))
