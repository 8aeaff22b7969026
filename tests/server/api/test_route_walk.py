"""Requests every operation in /openapi.json with callers who must not see the site `library`."""

import hashlib
import json
import time
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import jsonschema
import msgspec
import pytest

from tests.server.alerts.simulated_fleet import SimulatedFleet
from tests.server.api.helpers import PASSWORD, get_items
from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice
from tests.server.server_process import ServerProcess
from tests.support.fleet_states import build_signed_state
from transom.benchmarks.performance.report import generate_shop_events
from transom.benchmarks.waiting import wait_until
from transom.common.protocol.events import ImageAccess
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore

pytestmark = pytest.mark.slow

FIRST_DAY = datetime.now(timezone.utc).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=2)
TOPICS = ["overview", "occupancy", "devices", "alerts"]
PUBLIC_OPERATIONS = {"check_health", "log_in", "create_first_admin"}
OWN_ACCOUNT_OPERATIONS = {"get_session", "log_out", "change_password", "get_openapi_document"}
QUERY_VALUES = {
    "topic": TOPICS,
    "kind": "transactions",
    "from": FIRST_DAY.date().isoformat(),
    "to": (FIRST_DAY + timedelta(days=3)).date().isoformat(),
}
LIBRARY_GRANT = {"role": "viewer", "sites": ["library"]}
JSON_BODIES = {
    "create_first_admin": {"token": "", "username": "eve", "password": PASSWORD},
    "log_in": {"username": "librarian", "password": ""},
    "change_password": {"current_password": "", "new_password": PASSWORD},
    "create_user": LIBRARY_GRANT | {"username": "eve", "password": PASSWORD},
    "update_user": LIBRARY_GRANT,
    "create_token": LIBRARY_GRANT,
    "replace_site_settings": {"capacity": 7},
    "correct_occupancy": {"inside": 3},
    "replace_desired_state": msgspec.to_builtins(build_signed_state(site="library")),
}
RELEASE_CONTENT = b"a release for the library"


class Operation(NamedTuple):
    method: str
    path: str
    definition: dict

    @property
    def name(self):
        return self.definition["operationId"]

    @property
    def query_parameters(self):
        return {entry["name"] for entry in self.definition.get("parameters", []) if entry["in"] == "query"}


class Result(NamedTuple):
    status: int
    text: str


def build_sales_file(day_index):
    return f"site,date,transactions\nlibrary,{FIRST_DAY.date() - timedelta(days=day_index)},5\n"


class RouteWalk:
    def __init__(self, server):
        self.server = server
        self.admin = server.create_client()
        self.document = self.admin.get("/openapi.json").json()
        self.operations = [
            Operation(method.upper(), path, definition)
            for path, methods in self.document["paths"].items()
            for method, definition in methods.items()
        ]
        server.create_user("librarian", role="viewer", sites=("library",))
        self.admin.post("/api/v1/tokens", json=LIBRARY_GRANT)
        alerts = get_items(self.admin, "alerts", site="library", device="unseen")
        wait_until(lambda: get_items(self.admin, "health-history", site="library"), 60)
        self.library_ids = {
            "user_id": server.create_user("assistant", role="viewer", sites=("library",)).id,
            "token_id": self.admin.post("/api/v1/tokens", json=LIBRARY_GRANT).json()["id"],
            "import_id": self._import_sales(),
            "alert_id": alerts[0]["id"],
            "sha256": hashlib.sha256(RELEASE_CONTENT).hexdigest(),
        }
        self.admin.put("/api/v1/fleet/desired", json=JSON_BODIES["replace_desired_state"])
        self.admin.put(f"/api/v1/fleet/releases/{self.library_ids['sha256']}", content=RELEASE_CONTENT)

    def send_request(self, client, operation, site="library", **query):
        """Address the library's resources. `site` is used only if the operation has that parameter."""
        values = QUERY_VALUES | query | ({"site": site} if site else {})
        options = {"params": {name: values[name] for name in operation.query_parameters & values.keys()}}
        if operation.name == "create_import":
            options["content"] = build_sales_file(day_index=1)
        elif operation.name == "upload_release":
            options["content"] = RELEASE_CONTENT
        elif "requestBody" in operation.definition:
            options["json"] = JSON_BODIES[operation.name]
        with client.stream(
            operation.method, operation.path.format(**self.library_ids), **options
        ) as response:
            if response.headers.get("Content-Type", "").startswith("text/event-stream"):
                return Result(response.status_code, _read_first_events(response))
            return Result(response.status_code, response.read().decode())

    def select_operations(self, excluded_names):
        return [operation for operation in self.operations if operation.name not in excluded_names]

    def _import_sales(self):
        response = self.admin.post("/api/v1/imports?kind=transactions", content=build_sales_file(0))
        assert response.status_code == 201, response.text
        return response.json()["id"]


def _read_first_events(response):
    data_lines = []
    for line in response.iter_lines():
        if line.startswith('data: {"sites"'):
            data_lines.append(line)
        if len(data_lines) == len(TOPICS):
            break
    return "\n".join(data_lines)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    directory = tmp_path_factory.mktemp("walk")
    target = str(directory / "counts.db")
    with open_database(target, write=True) as database:
        fleet = SimulatedFleet(MessageStore(database))
        fleet.configure_site(
            "library", region="library-region", doors={"front": ["door"], "unseen": ["door"]}
        )
        fleet.run_for(300)
        for site in ("library", "shop"):
            device = FakeDevice(site, epoch=site, boot_time_s=FIRST_DAY.timestamp())
            messages = [*map(device.send_event, generate_shop_events(24))]
            messages.append(device.send_event(ImageAccess(9, "a1", "snapshot", "pi", False, 1, None)))
            messages.append(device.send_health(time.time() - FIRST_DAY.timestamp()))
            store_and_roll_up(MessageStore(database), *messages, now_s=time.time())
    with ServerProcess(directory, "--db", target, "--releases", directory / "releases") as server:
        yield RouteWalk(server)


def test_document_has_routes_of_the_contract(walk):
    resources = ("sites", "devices", "occupancy", "alerts", "counts")
    assert {"/healthz", "/metrics", *(f"/api/v1/{name}" for name in resources)} <= walk.document[
        "paths"
    ].keys()


@pytest.mark.parametrize(
    "headers",
    [{}, {"Authorization": "Bearer wrong"}, {"Cookie": "transom_session=wrong"}],
    ids=["nothing", "wrong token", "wrong cookie"],
)
def test_every_operation_rejects_caller_without_login(walk, headers):
    client = walk.server.create_anonymous_client(headers=headers)
    statuses = {operation.name: walk.send_request(client, operation).status for operation in walk.operations}
    assert {name: status for name, status in statuses.items() if status != 401} == {"check_health": 200}


def test_every_read_returns_library_data_in_documented_form_to_admin(walk):
    """Without this, the other tests could pass on responses that are empty for everyone."""
    for operation in walk.select_operations(PUBLIC_OPERATIONS | OWN_ACCOUNT_OPERATIONS | {"get_sign"}):
        if operation.method == "GET":
            result = walk.send_request(walk.admin, operation)
            expected_text = "unseen" if operation.name == "get_site_settings" else "library"
            assert (result.status, expected_text in result.text) == (200, True), (operation.name, result.text)
            content = operation.definition["responses"]["200"]["content"].get("application/json")
            if content:
                schema = content["schema"] | {"components": walk.document["components"]}
                jsonschema.Draft202012Validator(schema).validate(json.loads(result.text))


@pytest.mark.parametrize("role", ["viewer", "admin", "sign"])
def test_every_operation_that_names_library_rejects_token_of_shop(walk, role):
    client = walk.server.create_client(role, ("shop",))
    for operation in walk.select_operations(PUBLIC_OPERATIONS | OWN_ACCOUNT_OPERATIONS):
        if operation.method != "GET" or "site" in operation.query_parameters:
            assert walk.send_request(client, operation).status in (403, 404), operation.name


@pytest.mark.parametrize("site", [None, "shop"])
@pytest.mark.parametrize("output_format", ["json", "csv"])
def test_no_read_mentions_library_to_admin_of_shop(walk, site, output_format):
    client = walk.server.create_client("admin", ("shop",))
    for operation in walk.operations:
        if operation.method == "GET" and (output_format == "json" or "format" in operation.query_parameters):
            result = walk.send_request(client, operation, site, format=output_format)
            assert result.status in (200, 403, 422), operation.name
            assert "library" not in result.text, operation.name
            assert "unseen" not in result.text, operation.name


@pytest.mark.parametrize("day", ["0001-01-01", "9999-12-31"])
def test_every_read_rejects_implausible_day(walk, day):
    for operation in walk.operations:
        if "from" in operation.query_parameters:
            result = walk.send_request(walk.admin, operation, **{"from": day, "to": day})
            assert result.status == 422, operation.name


def test_import_rejects_rows_of_another_site(walk):
    client = walk.server.create_client("admin", ("shop",))
    for path in ("/api/v1/imports?kind=transactions", "/api/v1/imports?kind=transactions&preview=true"):
        response = client.post(path, content=build_sales_file(day_index=2))
        assert response.status_code == 422
        assert "unknown site" in response.json()["detail"]


def test_sign_token_reads_only_the_sign(walk):
    client = walk.server.create_client("sign", ("library",))
    operations = walk.select_operations(PUBLIC_OPERATIONS)
    statuses = {operation.name: walk.send_request(client, operation).status for operation in operations}
    assert {name: status for name, status in statuses.items() if status != 403} == {"get_sign": 200}


def test_every_change_needs_admin_and_csrf_token_and_is_audited(walk):
    viewer = walk.server.create_client("viewer", ("library",))
    walk.server.create_user("manager")
    admin = walk.server.log_in("manager")
    admin_without_csrf_token = walk.server.create_anonymous_client(cookies=dict(admin.cookies))
    for operation in walk.select_operations(PUBLIC_OPERATIONS | OWN_ACCOUNT_OPERATIONS):
        if operation.method != "GET":
            last_entry = get_items(admin, "audit", limit=1)[0]
            assert walk.send_request(viewer, operation).status == 403, operation.name
            assert walk.send_request(admin_without_csrf_token, operation).status == 403, operation.name
            assert get_items(admin, "audit", limit=1) == [last_entry]
            result = walk.send_request(admin, operation)
            assert result.status in (200, 201, 204), (operation.name, result.text)
            new_entry = get_items(admin, "audit", limit=1)[0]
            assert (new_entry["id"] > last_entry["id"], new_entry["actor"]) == (True, "manager"), (
                operation.name
            )


@pytest.mark.parametrize("path", ["/", "/healthz", "/api/v1/sites", "/missing"])
def test_response_has_security_headers(walk, path):
    headers = walk.server.create_anonymous_client().get(path).headers
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")
