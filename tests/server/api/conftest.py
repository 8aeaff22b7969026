import pytest
from argon2 import PasswordHasher, profiles

from tests.server.api.helpers import open_api
from transom.server.access import hashing


@pytest.fixture(autouse=True)
def use_fast_password_hash(monkeypatch):
    """The real parameters take 0.1 s for each hash. test_serve.py runs with them."""
    monkeypatch.setattr(hashing, "_password_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def api(migrated_sqlite_target):
    with open_api(migrated_sqlite_target) as running:
        yield running


@pytest.fixture
def api_on_each_database(target):
    with open_api(target) as running:
        yield running
