"""A progress bar for a recording."""

import sys
from collections.abc import Iterable, Iterator

from transom.hal.camera.base import Capture


def show_progress(captures: Iterable[Capture], duration_s: float | None) -> Iterator[Capture]:
    """Yield `captures`, and show their time in a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from captures
        return
    from tqdm import tqdm

    with tqdm(total=round(duration_s or 0) or None, unit="s", leave=False) as progress_bar:
        for capture in captures:
            progress_bar.update(int(capture.t) - progress_bar.n)
            yield capture
