"""The method that disables visual tracking."""

from transom.algorithms.interfaces import VisualTrackingStage
from transom.algorithms.registry import Method, Options

METHOD: Method[Options, VisualTrackingStage | None] = Method(
    name="none",
    role="follower",
    summary="No visual tracking.",
    source="",
    options=Options,
    build=lambda options, setup: None,
)
