"""The crossings that a change of settings gains and loses."""

from collections.abc import Sequence
from pathlib import Path

from transom.common.protocol.events import Crossing
from transom.tools.evaluation.acceptance import TOLERANCE_S
from transom.tools.evaluation.matching import match_crossings
from transom.tools.evaluation.video_time import format_video_time


def format_config_diff(
    current: Sequence[Crossing], other: Sequence[Crossing], other_config_path: Path
) -> str:
    """List the crossings that are in only one of `current` and `other`, in order of time."""
    unmatched = match_crossings(current, other, TOLERANCE_S, _compute_squared_distance)
    changes = [(crossing, "loses") for crossing in unmatched.missed]
    changes += [(crossing, "gains") for crossing in unmatched.extra]
    lines = [
        f"{format_video_time(crossing.t):>9}  {verb} {crossing.line} {crossing.dir} "
        f"at [{crossing.x:.2f}, {crossing.y:.2f}]"
        for crossing, verb in sorted(changes, key=lambda change: change[0].t)
    ]
    lost_count = len(unmatched.missed)
    lines.append(
        f"{other_config_path} gains {len(unmatched.extra)} crossings, loses {lost_count} "
        f"and keeps {len(current) - lost_count}."
    )
    return "\n".join(lines)


def _compute_squared_distance(first: Crossing, second: Crossing) -> float:
    """This cost tells apart two people who cross at the same time."""
    return (first.x - second.x) ** 2 + (first.y - second.y) ** 2
