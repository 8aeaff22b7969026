import pytest

from transom.appliance.storage import disk_reserve


@pytest.fixture(autouse=True)
def restore_numba_cache_dir(monkeypatch):
    """A service in this process sets NUMBA_CACHE_DIR, which other tests must not inherit."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", "")


@pytest.fixture(autouse=True)
def shrink_disk_reserve(monkeypatch):
    monkeypatch.setattr(disk_reserve, "RESERVE_BYTES", 65_536)
