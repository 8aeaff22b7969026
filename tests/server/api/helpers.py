"""Creates logins and clients for a server, and runs the API in the test's process."""

import time
from contextlib import ExitStack, closing, contextmanager

from fastapi.testclient import TestClient

from transom.server.access import tokens, users
from transom.server.access.grants import Grant, Role
from transom.server.api.app import create_app
from transom.server.api.connection_pool import ConnectionPool
from transom.server.db.base import open_database
from transom.server.db.schema import write_transaction

PASSWORD = "correct horse battery"


class ServerAccess:
    """Subclasses set `target` and implement `create_anonymous_client`."""

    @contextmanager
    def open_transaction(self):
        with open_database(self.target, write=True) as database, write_transaction(database):
            yield database

    def create_token(self, role="viewer", sites=None):
        with self.open_transaction() as database:
            return tokens.create_token(database, "test", Grant(Role(role), sites), "test", time.time()).token

    def create_user(self, username, password=PASSWORD, role="admin", sites=None):
        with self.open_transaction() as database:
            return users.create_user(database, username, password, Grant(Role(role), sites), time.time())

    def create_client(self, role="admin", sites=None):
        """Return a client that sends a new bearer token."""
        client = self.create_anonymous_client()
        client.headers["Authorization"] = f"Bearer {self.create_token(role, sites)}"
        return client

    def log_in(self, username, password=PASSWORD):
        """Return a client that sends a session cookie and its CSRF token."""
        client = self.create_anonymous_client()
        response = client.post("/api/v1/login", json={"username": username, "password": password})
        assert response.status_code == 200, response.text
        client.headers["X-CSRF-Token"] = response.json()["csrf_token"]
        return client


class InProcessApi(ServerAccess):
    def __init__(self, target, pool, exit_stack):
        self.target = target
        self.app = create_app(pool)
        self._exit_stack = exit_stack

    def create_anonymous_client(self, **options):
        return self._exit_stack.enter_context(TestClient(self.app, follow_redirects=False, **options))


@contextmanager
def open_api(target):
    """Yield an API without background services. Its clients cannot read the live stream, which never ends."""
    open_database(target, write=True).close()
    with closing(ConnectionPool(target)) as pool, ExitStack() as exit_stack:
        yield InProcessApi(target, pool, exit_stack)


def get_items(client, path, **parameters):
    response = client.get(f"/api/v1/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()["items"]


def save_settings(client, site="shop", **fields):
    response = client.put("/api/v1/site-settings", params={"site": site}, json=fields)
    assert response.status_code == 200, response.text
