"""The interface between the preview's server and the pages that it serves."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class Content(NamedTuple):
    """A response that is sent as it is, and not as JSON."""

    content_type: str
    data: bytes


Route = Callable[[bytes], object]
"""Handles an authorized POST request, on the request's own thread.

It takes the request's body, and returns a `Content` or any value that msgspec can encode as JSON.
`TransomError`, `ValueError` and `OSError` become status 400 with the error's message.
"""


class Page(NamedTuple):
    """One page of the preview.

    Attributes:
        title: The text of its link in the header.
        prefix: Its URL path, with a slash at both ends.
        static_directory: `index.html` and the other files under `prefix`. They need no session key, so they
            must contain nothing private.
        routes: By URL path relative to `prefix`.
    """

    title: str
    prefix: str
    static_directory: Path
    routes: Mapping[str, Route]
