import pytest

from tests.server.alerts.receivers import SmtpServer, Webhook
from tests.server.alerts.simulated_fleet import SimulatedFleet


@pytest.fixture
def fleet(sqlite_store):
    sqlite_store.database.execute("PRAGMA synchronous = OFF")
    return SimulatedFleet(sqlite_store)


@pytest.fixture
def portable_fleet(store):
    """A fleet on each type of database."""
    return SimulatedFleet(store)


@pytest.fixture
def smtp_server():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server
