import mmap
import os

import pytest

from transom.hal.memory import read_memory_usage


def test_memory_usage_includes_touched_pages_and_retains_the_peak():
    before = read_memory_usage()
    with mmap.mmap(-1, 32 * 2**20, flags=mmap.MAP_PRIVATE) as pages:
        for offset in range(0, len(pages), mmap.PAGESIZE):
            pages[offset] = 1
        during = read_memory_usage(os.getpid())
    after = read_memory_usage()

    assert during.rss_mb - before.rss_mb == pytest.approx(32, abs=4)
    assert during.anonymous_mb - before.anonymous_mb == pytest.approx(32, abs=4)
    assert after.peak_rss_mb > after.rss_mb + 24
