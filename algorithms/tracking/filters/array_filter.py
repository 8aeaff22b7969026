"""Base class of the motion filters that store their state in numpy arrays."""

import copy
from typing import TypeVar

import numpy as np

from transom.algorithms.types import IndexArray

FilterT = TypeVar("FilterT", bound="ArrayFilter")


class ArrayFilter:
    """A motion filter in which the first axis of every array attribute is the track slot."""

    def copy_slots(self: FilterT, slots: IndexArray) -> FilterT:
        """Return an independent filter whose slot `i` is a copy of `slots[i]`."""
        duplicate = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(duplicate, name, value[slots])
        return duplicate
