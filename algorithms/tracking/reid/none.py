"""The method that disables re-identification."""

from transom.algorithms.interfaces import ReIdentifier
from transom.algorithms.registry import Method, Options

METHOD: Method[Options, ReIdentifier | None] = Method(
    name="none",
    role="recognition",
    summary="No re-identification.",
    source="",
    options=Options,
    build=lambda options, setup: None,
)
