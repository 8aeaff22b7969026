"""Divides the devices of a rollout into stages."""

import math
import re
from collections.abc import Sequence
from typing import TypeVar

DEFAULT_STAGES = ("1", "10%", "50%")
STAGE_PATTERN = re.compile(r"(?P<number>[1-9]\d{0,5}) ?(?P<percent>%?)")

T = TypeVar("T")


def parse_stage(stage: str, device_count: int) -> int | None:
    """Return how many devices have the change after `stage`, such as `5` or `10%`, or None if invalid."""
    match = STAGE_PATTERN.fullmatch(stage)
    if match is None:
        return None
    number = int(match["number"])
    return math.ceil(device_count * number / 100) if match["percent"] else number


def split_into_stages(items: Sequence[T], stages: Sequence[str]) -> list[list[T]]:
    """Return `items` in order, in one list for each stage that adds any. A last stage has the rest."""
    end_indices = sorted(
        {min(parse_stage(stage, len(items)) or 0, len(items)) for stage in stages} | {len(items)}
    )
    start_indices = [0, *end_indices[:-1]]
    return [
        list(items[start:end]) for start, end in zip(start_indices, end_indices, strict=True) if start < end
    ]
