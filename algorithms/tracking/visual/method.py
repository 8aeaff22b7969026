"""Builds the registry entry of a visual tracker."""

from typing import TypeVar

from transom.algorithms.interfaces import VisualTrackingStage
from transom.algorithms.registry import Method, Setup
from transom.algorithms.tracking.visual.base import VisualTracker
from transom.algorithms.tracking.visual.options import VisualTrackerOptions, compute_memory_factor
from transom.algorithms.tracking.visual.pool import VisualTrackerPool

OptionsT = TypeVar("OptionsT", bound=VisualTrackerOptions)


def define_visual_method(
    *,
    name: str,
    summary: str,
    source: str,
    options_class: type[OptionsT],
    tracker_class: type[VisualTracker],
    memory_per_target_kib: float,
    working_memory_mb: float,
) -> Method[OptionsT, VisualTrackingStage | None]:
    """Return a method that builds a pool of `tracker_class`.

    `working_memory_mb` is the temporary memory of one update, which all trackers of the pool share.
    Both memory figures are for the default options.
    """

    def build_pool(options: OptionsT, setup: Setup) -> VisualTrackerPool:
        return VisualTrackerPool(lambda: tracker_class(options), options.pool, setup.view)

    def estimate_memory_mb(options: OptionsT, setup: Setup) -> float:
        return compute_memory_factor(options) * (
            working_memory_mb + options.pool * memory_per_target_kib / 1024
        )

    return Method(
        name=name,
        role="follower",
        summary=summary,
        source=source,
        options=options_class,
        build=build_pool,
        estimate_memory_mb=estimate_memory_mb,
        uses_numba=True,
    )
