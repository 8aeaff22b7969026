import time

import pytest

from tests.server.alerts.simulated_fleet import SimulatedFleet
from tests.server.api.helpers import get_items
from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore


@pytest.fixture
def api_store(api):
    with open_database(api.target, write=True) as database:
        yield MessageStore(database)


def test_first_acknowledgement_is_kept_and_audited_once(api, api_store):
    fleet = SimulatedFleet(api_store)
    fleet.kill_device(fleet.add_device())
    fleet.run_for(300)
    api.create_user("ana", sites=("shop",))
    client = api.log_in("ana")
    (alert,) = get_items(client, "alerts", state="open")
    path = f"/api/v1/alerts/{alert['id']}/acknowledge"
    assert client.post(path).json()["acknowledged_by"] == "ana"
    assert api.create_client().post(path).json()["acknowledged_by"] == "ana"
    assert [entry["action"] for entry in get_items(client, "audit")] == ["alert.acknowledge"]


def test_site_admin_sees_broker_outage_but_cannot_acknowledge_it(api, api_store):
    fleet = SimulatedFleet(api_store)
    fleet.add_device()
    fleet.run_for(60)
    fleet.is_broker_up = False
    fleet.run_for(300)
    client = api.create_client("admin", ("shop",))
    (alert,) = get_items(client, "alerts")
    assert (alert["kind"], alert["site"]) == ("broker_outage", None)
    assert client.post(f"/api/v1/alerts/{alert['id']}/acknowledge").status_code == 403


def test_occupancy_correction_reaches_sign(api, api_store):
    device = FakeDevice(boot_time_s=time.time() - 2)
    store_and_roll_up(api_store, device.send_crossing(0), device.send_health(1), now_s=time.time())
    assert api.create_client().put("/api/v1/occupancy?site=shop", json={"inside": 12}).json()["inside"] == 12
    assert api.create_client("sign", ("shop",)).get("/api/v1/sign").json()["inside"] == 12


def test_sign_of_unknown_site_gets_404(api):
    assert api.create_client("sign", ("shop",)).get("/api/v1/sign").status_code == 404
