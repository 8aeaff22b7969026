import hashlib

import msgspec
import pytest

from tests.server.api.helpers import get_items, save_settings
from tests.support.fleet_states import build_signed_state
from transom.common.fleet.messages import DeviceReport
from transom.server.db.queries.fleet_states import save_report
from transom.server.fleet.release_store import ReleaseStore

BUNDLE = b"bundle"
RELEASE_URL = f"/api/v1/fleet/releases/{hashlib.sha256(BUNDLE).hexdigest()}"
REPORT = DeviceReport(1, "0.1.0", 2**41, "applied", "", {}, "digest", has_drift=False)


@pytest.fixture
def admin(api, tmp_path):
    api.app.state.release_store = ReleaseStore(tmp_path / "releases")
    return api.create_client()


def test_release_token_allows_only_its_download(api, admin):
    token = admin.put(RELEASE_URL, content=BUNDLE).json()["token"]
    assert admin.put(RELEASE_URL, content=BUNDLE).json()["token"] == token
    other_url = f"/api/v1/fleet/releases/{hashlib.sha256(b'other').hexdigest()}"
    admin.put(other_url, content=b"other")
    device = api.create_anonymous_client(headers={"Authorization": f"Bearer {token}"})
    assert device.get(RELEASE_URL).content == BUNDLE
    assert [device.get(url).status_code for url in (other_url, "/api/v1/devices")] == [401, 401]


def test_upload_with_another_hash_leaves_no_file(admin, tmp_path):
    assert admin.put(RELEASE_URL, content=b"truncated").status_code == 422
    assert not any((tmp_path / "releases").iterdir())


@pytest.mark.parametrize("site", ["+", "a/b", "a\0"])
def test_state_whose_name_is_not_a_topic_level_is_rejected(admin, site):
    response = admin.put("/api/v1/fleet/desired", content=msgspec.json.encode(build_signed_state(site=site)))
    assert response.status_code == 422


@pytest.mark.slow
def test_device_list_shows_sync_state(api_on_each_database):
    admin = api_on_each_database.create_client()
    save_settings(admin, doors={"front": ["door"]})
    assert get_items(admin, "devices")[0]["sync_state"] is None
    admin.put("/api/v1/fleet/desired", content=msgspec.json.encode(build_signed_state(serial=REPORT.serial)))
    for changes, expected_state in [
        ({"serial": 1}, "pending"),
        ({"outcome": "applying"}, "pending"),
        ({"outcome": "failed"}, "failed"),
        ({"has_drift": True}, "drift"),
        ({}, "in_sync"),
    ]:
        with api_on_each_database.open_transaction() as database:
            save_report(database, "shop", "front", msgspec.structs.replace(REPORT, **changes))
        assert get_items(admin, "devices")[0]["sync_state"] == expected_state
